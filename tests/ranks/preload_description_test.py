"""preload_description_test.py LIBREPROSUM_PMPI API_JSON LIBMPI: api.json and the wrappers."""

import copy
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PRELOAD, API, LIBMPI = sys.argv[1:4]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def exports(library):
    return {
        line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()
    }


def check(api):
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(api, file)
        file.flush()
        return run(sys.executable, ROOT / "src/pmpi/generate_wrappers.py", file.name, "--check")


class Description(unittest.TestCase):
    def setUp(self):
        self.api = json.loads(Path(API).read_text())

    def test_every_reducing_call_is_converted_or_listed(self):
        done = check(self.api)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_every_call_of_the_mpi_library_that_reduces_has_a_wrapper_under_both_names(self):
        names = r"P?MPIX?_(?!Op_|.*_f(08)?$)(?=[A-Z][a-z])(?i:.*(reduce|scan|accumulate|and_op).*)"
        wanted = {it for it in exports(LIBMPI) if re.fullmatch(names, it)}
        self.assertGreaterEqual(len(wanted), 36)
        of_some_mpis = r"P?MPI_Request_get_status|[op]?mpi_ireduce_scatter.*|P?MPI_IREDUCE_SCATTER"
        given = {it for it in exports(PRELOAD) if not re.fullmatch(of_some_mpis, it)}
        self.assertEqual(wanted | {"MPI_Finalize", "PMPI_Finalize"}, given)

    def test_an_entry_says_what_the_standard_does(self):
        entry = self.api["entries"]["mpi:mpi_ireduce"]
        self.assertEqual(entry["identity"]["name"], "MPI_Ireduce")
        self.assertEqual(
            (entry["execution"]["blocking"], entry["return"]["kind"]), (False, "ERROR_CODE")
        )
        self.assertEqual(
            " ".join(
                f"{p['kind']}:{p['direction']}{'!' * p['root_only']}" for p in entry["parameters"]
            ),
            "BUFFER:in BUFFER:out! COUNT:in DATATYPE:in OPERATION:in RANK:in COMMUNICATOR:in "
            "REQUEST:out",
        )
        self.assertEqual(
            self.api["entries"]["mpi:mpi_op_free"]["parameters"][0]["direction"], "inout"
        )

    def test_a_new_reducing_call_fails_the_check(self):
        entry = copy.deepcopy(self.api["entries"]["mpi:mpi_allreduce"])
        entry["identity"]["name"] = "MPI_Neighbor_allreduce"
        self.api["entries"]["mpi:mpi_neighbor_allreduce"] = entry
        done = check(self.api)
        self.assertEqual(done.returncode, 1)
        self.assertIn("nor listed with a reason: MPI_Neighbor_allreduce", done.stderr)

    def test_a_missing_field_is_named(self):
        for remove, message in [
            (lambda it: it["identity"].pop("name"), " lacks the field identity.name"),
            (lambda it: it.pop("execution"), " lacks the field execution.blocking"),
            (lambda it: it["return"].clear(), " lacks the field return.kind"),
            (lambda it: it["parameters"][2].pop("kind"), ": parameters[2] lacks the field kind"),
            (lambda it: it["parameters"].pop(5), " lacks an 'in' parameter of kind RANK"),
        ]:
            api = copy.deepcopy(self.api)
            remove(api["entries"]["mpi:mpi_reduce"])
            done = check(api)
            self.assertEqual(done.returncode, 1)
            self.assertIn("mpi:mpi_reduce" + message, done.stderr)


unittest.main(argv=sys.argv[:1])
