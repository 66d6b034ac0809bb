"""check_includes.py [FOLDER]: holds that the library's includes go one way.

FOLDER is include/reprosum by default. Prints each include that breaks a rule, and then fails.
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the lowest up; "." is the top-level headers. A file may include its own layer and those of
# the rows before, so layers that share a row do not include each other.
LAYERS = [
    ["core"],
    ["problem"],
    ["cpu", "device"],
    ["backend"],
    ["comm"],
    ["api"],
    ["."],
]
DEVICE_LAYERS = [["primitives"], ["kernels"], ["dispatch"]]

SUFFIXES = {".hpp", ".h", ".inc", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
# Headers of the C++ standard have neither a folder nor a suffix, and every vendor's has one.
STANDARD_HEADER = re.compile(r"[a-z_]+")


def includes(root: Path, file: Path) -> Iterator[tuple[int, str, Path | None]]:
    """Each include's line, its name as written, and the library's file that it names, if any."""
    for number, line in enumerate((root / file).read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            name = match[2]
            beside = Path(os.path.normpath(file.parent / name))
            if match[1] == '"' and (root / beside).is_file():
                yield number, name, beside
            elif name.startswith("reprosum/"):
                yield number, name, Path(os.path.normpath(name.removeprefix("reprosum/")))
            else:
                yield number, name, None


def layer_of(file: Path) -> str:
    return file.parts[0] if len(file.parts) > 1 else "."


def order_fault(layers: list[list[str]], file: Path, included: Path) -> str | None:
    rank = {layer: i for i, row in enumerate(layers) for layer in row}
    own, other = layer_of(file), layer_of(included)
    for layer, path in (own, file), (other, included):
        if layer not in rank:
            return f"{path.name} is in none of the layers {', '.join(rank)}"
    if own != other and rank[other] >= rank[own]:
        return f"{own}/ must not include {'a top-level header' if other == '.' else other + '/'}"
    if own == other == "device":
        return order_fault(DEVICE_LAYERS, file.relative_to(own), included.relative_to(own))
    return None


def faults(root: Path) -> Iterator[str]:
    files = sorted(it.relative_to(root) for it in root.rglob("*") if it.suffix in SUFFIXES)
    if not files:
        yield f"{root} has no headers"
    graph = graphlib.TopologicalSorter[Path]()
    for file in files:
        for number, name, included in includes(root, file):
            fault = None
            if included is not None and included.suffix in (".cl", ".def"):
                continue  # OpenCL C in a string, and the tables, which include nothing
            if included is not None:
                graph.add(file, included)
                fault = order_fault(LAYERS, file, included)
            elif layer_of(file) == "device" and not STANDARD_HEADER.fullmatch(name):
                fault = "device/ may include only this library and the C++ standard's headers"
            if fault:
                yield f"{root / file}:{number}: {name}: {fault}"
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        yield "a cycle of includes: " + " -> ".join(map(str, reversed(error.args[1])))


if __name__ == "__main__":
    library = Path(__file__).parent.parent / "include/reprosum"
    sys.exit("\n".join(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else library)) or 0)
