"""preload_fortran_test.py LIBREPROSUM_PMPI PROGRAM: fortran_sums.F90, for one of MPI's bindings."""

import subprocess
import sys
import unittest
from pathlib import Path

RANKS = Path(__file__).resolve().parents[2] / "scripts/ranks.sh"
PRELOAD, PROGRAM = sys.argv[1:3]


def run(*variables):
    command = [RANKS, "3", *variables, PROGRAM]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


class Fortran(unittest.TestCase):
    def test_each_sum_is_right_and_counts_once(self):
        done = run(f"LD_PRELOAD={PRELOAD}")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        sums = int(done.stdout)
        self.assertGreater(sums, 40)
        self.assertIn(f"rank 0 converted {sums}/{sums + 1} floating-point reductions", done.stderr)
        self.assertEqual(done.stderr.count("MPI_Allreduce with MPI_PROD on MPI_DOUBLE_PREC"), 1)

    def test_plain_mpi_gives_other_bits(self):
        self.assertNotEqual(run().returncode, 0)


unittest.main(argv=sys.argv[:1])
