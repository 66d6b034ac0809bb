"""The linter of includes passes a sound tree, and names each kind of fault."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LINTER = Path(__file__).parents[2] / "scripts/check_includes.py"
SOUND = {
    "core/a.hpp": "<cstdint>",
    "core/b.inc": '"a.hpp"',
    "problem/a.hpp": '"../core/b.inc"',
    "cpu/a.hpp": "<immintrin.h>",
    "device/primitives/a.hpp": "<type_traits>",
    "device/kernels/a.hpp": '"../primitives/a.hpp"',
    "device/dispatch/a.hpp": "<reprosum/problem/a.hpp>",
    "backend/cuda/a.hpp": "<cuda_runtime.h>",
    "comm/a.hpp": '"../backend/cuda/a.hpp"',
    "api/a.hpp": '"../comm/a.hpp"',
    "top.hpp": '"api/a.hpp"',
}
FAULTS = [
    ("core/x.hpp", '"../problem/a.hpp"', "core/x.hpp:1: ../problem/a.hpp: core/ must not"),
    ("problem/x.inc", '"../cpu/a.hpp"', "problem/ must not include cpu/"),
    ("cpu/x.hpp", '"../device/kernels/a.hpp"', "cpu/ must not include device/"),
    ("device/kernels/x.hpp", "<reprosum/cpu/a.hpp>", "device/ must not include cpu/"),
    ("device/dispatch/x.hpp", '"../../backend/cuda/a.hpp"', "device/ must not include backend/"),
    ("backend/x.hpp", '"reprosum/comm/a.hpp"', "backend/ must not include comm/"),
    ("comm/x.hpp", '"../api/a.hpp"', "comm/ must not include api/"),
    ("api/x.hpp", '"../top.hpp"', "api/ must not include a top-level header"),
    ("device/primitives/x.hpp", '"../kernels/a.hpp"', "primitives/ must not include kernels/"),
    ("device/kernels/x.hpp", '"../dispatch/a.hpp"', "kernels/ must not include dispatch/"),
    ("device/kernels/x.hpp", "<cuda_fp16.h>", "device/ may include only"),
    ("device/kernels/x.hpp", "<cuda/atomic>", "device/ may include only"),
    ("misc/x.hpp", '"../core/a.hpp"', "x.hpp is in none of the layers"),
    ("core/a.hpp", '"b.inc"', "a cycle of includes: core/"),
]


def lint(tree):
    with tempfile.TemporaryDirectory() as root:
        for name, included in tree.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(f"#include {included}\n")
        run = subprocess.run([sys.executable, LINTER, root], capture_output=True, text=True)
        return run.returncode, run.stderr.splitlines()


class Includes(unittest.TestCase):
    def test_a_sound_tree_passes(self):
        self.assertEqual(lint(SOUND), (0, []))

    def test_an_empty_tree_fails(self):
        self.assertEqual(lint({})[0], 1)

    def test_each_fault_is_named(self):
        for name, included, message in FAULTS:
            with self.subTest(name=name, included=included):
                status, lines = lint(SOUND | {name: included})
                self.assertEqual((status, len(lines)), (1, 1), lines)
                self.assertIn(message, lines[0])


if __name__ == "__main__":
    unittest.main()
