"""preload_report_test.py LIBREPROSUM_PMPI MIXED_REDUCTIONS OTHER_TOOL NO_CALLBACKS LIBMPI:
what the preload library says on stderr."""

import subprocess
import sys
import unittest
from pathlib import Path

RANKS = Path(__file__).resolve().parents[2] / "scripts/ranks.sh"
PRELOAD, PROGRAM, OTHER_TOOL, NO_CALLBACKS, LIBMPI = sys.argv[1:6]
OWN = "MPI_Allreduce with the program's own operator on"
ESCAPES = {
    "MPI_Allreduce with MPI_PROD on MPI_DOUBLE: only MPI_SUM is converted": 1,
    "MPI_Allreduce with MPI_SUM on MPI_LONG_DOUBLE: the datatype is not": 2,
    f"{OWN} MPI_DOUBLE: only MPI_SUM": 1,
    f"{OWN} MPI_DOUBLE_INT: only MPI_SUM": 1,
    f"{OWN} a derived datatype: only MPI_SUM": 1,
    f"{OWN} MPI_BYTE: the bytes may be floating-point numbers": 1,
    "MPI_Reduce_local with MPI_SUM on MPI_DOUBLE: it is one addition": 1,
}


class Report(unittest.TestCase):
    def run_scenes(self, scenes, coverage="", libraries=(PRELOAD,)):
        variables = [f"LD_PRELOAD={':'.join(libraries)}", f"REPROSUM_CHECK_API_COVERAGE={coverage}"]
        command = [RANKS, "3", *variables, PROGRAM, *scenes.split()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stderr)
        if "no persistent collectives" in done.stdout:
            self.skipTest("this MPI has no persistent collectives")
        return done.stderr

    def test_it_is_silent_while_nothing_escapes(self):
        self.assertNotIn("reprosum", self.run_scenes("harmless accumulators non_blocking"))

    def test_by_default_one_rank_names_each_escape_of_a_collective_once(self):
        said = self.run_scenes("escapes escapes")
        for escape in ESCAPES:
            self.assertIn(f"reprosum: rank 0: not reproducible: {escape}", said)
            self.assertEqual(said.count(escape), 3 if "local" in escape else 1, escape)
        self.assertIn("reprosum: rank 0 converted 2/18 floating-point reductions", said)

    def test_an_escape_is_named_where_the_first_rank_has_no_part(self):
        said = self.run_scenes("elsewhere")
        self.assertIn("rank 1: not reproducible: MPI_Allreduce with MPI_PROD on MPI_FLOAT", said)
        self.assertIn("rank 2: not reproducible: MPI_Accumulate with MPI_SUM on MPI_DOUBLE", said)
        self.assertIn("rank 2 converted 0/2 ", said)
        self.assertEqual(said.count("not reproducible"), 2)

    def test_a_persistent_sum_is_named(self):
        self.assertRegex(self.run_scenes("persistent"), "MPIX?_Allreduce_init with MPI_SUM on")

    def test_the_full_report_counts_each_escape_on_each_rank(self):
        said = self.run_scenes("escapes harmless accumulators", coverage="1")
        self.assertRegex(said, r"converts (12|24)/\d+ of this MPI's reducing calls")
        self.assertIn("reprosum: rank 2 converted 2/10 floating-point reductions", said)
        for escape, count in ESCAPES.items():
            self.assertIn(f"reprosum: rank 2 passed through {count} x {escape}", said)

    def test_an_escape_inside_mpi_finalize_counts(self):
        self.assertIn("rank 1 converted 1/2 ", self.run_scenes("in_finalize", coverage="1"))

    def test_it_can_be_silenced(self):
        self.assertNotIn("reprosum", self.run_scenes("escapes", coverage="0"))

    def test_an_mpi_that_never_calls_back_keeps_its_non_blocking_sums(self):
        said = self.run_scenes("non_blocking harmless", libraries=(NO_CALLBACKS, PRELOAD))
        self.assertIn("MPI_Iallreduce with MPI_SUM on MPI_DOUBLE: this MPI offers no way", said)
        self.assertIn("rank 0 converted 1/2 ", said)

    def test_beside_another_tool_each_call_counts_once(self):
        for libraries, seen in [((OTHER_TOOL, PRELOAD), 8), ((PRELOAD, OTHER_TOOL), 7)]:
            said = self.run_scenes("escapes", coverage="1", libraries=libraries)
            self.assertEqual(said.count("converted 1/9 "), 3, said)
            self.assertEqual(said.count("the tool saw MPI_Allreduce"), 3 * seen)
            self.assertEqual(said.count("the tool saw MPI_Finalize"), 3)
            self.assertNotIn("MPI_Alltoallv", said)

    def test_it_says_when_it_is_loaded_after_mpi(self):
        said = self.run_scenes("non_blocking", libraries=(LIBMPI, PRELOAD))
        self.assertIn("MPI ended out of libreprosum_pmpi's sight", said)


unittest.main(argv=sys.argv[:1])
