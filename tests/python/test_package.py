import copy
import doctest
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import assert_same, need, wide

import reprosum
from reprosum import Accumulator

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("options", [{}, {"method": "binned"}, {"bins": "float32", "folds": 4}])
def test_an_accumulator_equals_the_sum_however_it_is_filled_and_carried(options, rng):
    x = wide(rng, (40, 50), "float32")
    whole = Accumulator(**options).add(x)
    parts = Accumulator(**options).add(x.T[1::2]) + Accumulator(**options).add(x[1:, ::2])
    for value in x[0, ::2]:
        parts += Accumulator(**options).add(value)
    assert parts == whole != Accumulator(**options)
    assert parts.count() == x.size
    assert_same(parts.value("float32"), reprosum.sum(x, **options))
    assert parts.value().dtype == options.get("bins", "float64")
    twin = copy.copy(whole)
    assert pickle.loads(pickle.dumps(whole)) == Accumulator.from_bytes(whole.to_bytes()) == twin
    twin += twin
    assert (twin.count(), whole.count()) == (2 * x.size, x.size)


def test_saved_accumulators_open():
    saved = bytes.fromhex(
        "5253554d0101080319000300000000000000ffffffffffffffffcd0ce05ef8ff0300"
        "ffffffffffffffffcdccccccccff0300000000000000000026e3d5460000000028cb1408"
    )
    assert Accumulator(method="binned").add([0.1, -1e6, 3e-20]).to_bytes() == saved
    pickled = b"\x80\x03creprosum\nAccumulator\nq\x00)\x81q\x01CF" + saved + b"q\x02b."
    assert pickle.dumps(Accumulator.from_bytes(saved), 3) == pickled
    assert pickle.loads(pickled).value() == -999999.9


def test_an_accumulator_refuses_and_stays_as_it_was():
    held = Accumulator().add(1.0)
    with pytest.raises(ValueError, match="different methods"):
        held += Accumulator(folds=4)
    with pytest.raises(TypeError, match="positional"):
        Accumulator("exact")
    with pytest.raises(TypeError, match="real numbers"):
        held.add(1j)
    with pytest.raises(TypeError, match="unsupported operand"):
        held + 1.0
    with pytest.raises(ValueError, match="checksum"):
        Accumulator.from_bytes(held.to_bytes()[:-1] + b"?")
    with pytest.raises(ValueError, match="foreign"):
        Accumulator.from_bytes(b"not an accumulator at all")
    assert held == Accumulator().add(1.0)


@pytest.mark.parametrize("name", ["reprosum", *reprosum.__all__])
def test_each_docstring_has_an_example_that_runs(name):
    (examples, *_) = doctest.DocTestFinder(recurse=False).find(
        getattr(reprosum, name, reprosum), globs=dict(vars(reprosum))
    )
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried > 0 == failed


# With what their snippets need but do not import.
PAGES = {
    "README.md": [],
    "docs/aggregate.md": [],
    "docs/dask.md": [],
    "docs/frames.md": ["narwhals"],
    "docs/labels.md": ["dask.array"],
    "docs/python.md": [],
    "docs/ranks.md": ["torch"],
    "docs/torch.md": [],
    "docs/walkthrough.md": ["narwhals"],
}


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_snippets_run(page):
    for module in PAGES[page]:
        need(module)
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert snippets
    names = {}
    for snippet in snippets:
        for module in re.findall(r"^import ([\w.]+)", snippet, re.MULTILINE):
            need(module)
        exec(snippet, names)


def test_each_operation_of_the_c_library_has_its_name_here():
    names = reprosum._core.operations
    assert "variance" in names
    assert set(names) <= set(reprosum.__all__)
    assert reprosum.variance([1.0, 5.0]) == 4
    assert reprosum.stddev([1.0, 5.0]) == 2
    assert reprosum.dotc([1j], [1j]) == 1


def test_the_stubs_match_the_core():
    stubs = Path(reprosum.__file__).with_name("_core.pyi").read_text()
    declared = set(re.findall(r"^(?:def |class )?([A-Za-z]\w+)(?:\(|:)", stubs, re.MULTILINE))
    assert declared == {name for name in dir(reprosum._core) if name[0] != "_"}


def test_the_self_check_passes():
    done = subprocess.run(
        [sys.executable, "-m", "reprosum"], capture_output=True, text=True, check=True
    )
    lines = [line for line in done.stdout.splitlines() if "right bits" in line]
    assert len(lines) == len(reprosum._core.instruction_sets() + reprosum._core.cuda_devices())
    assert any("portable" in line and "numpy.sum" in line for line in lines)
