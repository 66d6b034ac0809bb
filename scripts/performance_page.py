"""Rewrites the tables and the chart of docs/performance.md from the benchmark's JSON.

Usage: performance_page.py FILE.json... A row in a later file replaces the same row in an earlier.
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"
DATA = ["uniform", "spread", "rising", "nan"]
TYPES = ["double", "float", "float-float_bins"]
PLAIN = ["sum", "sum-peer", "cumsum"]
LARGE = 10**8


@dataclass(frozen=True)
class Row:
    where: str
    operation: str
    types: str
    data: str
    n: int
    seconds: float
    baseline_seconds: float
    baseline: str
    target: float

    @property
    def ratio(self) -> float:
        return self.baseline_seconds / self.seconds

    @property
    def kind(self) -> str:
        if self.operation not in PLAIN:
            return "operations"
        return "latency" if self.n < LARGE else "throughput"

    def cell(self) -> str:
        if self.n < LARGE:
            figures = f"{self.seconds * 1e6:.1f} / {self.baseline_seconds * 1e6:.1f}"
        else:
            speeds = (self.n / seconds / 1e9 for seconds in (self.seconds, self.baseline_seconds))
            figures = " / ".join(f"{float(f'{speed:.3g}'):g}" for speed in speeds)
        return (
            f"{figures} = {'**' * (miss := self.ratio < self.target)}{self.ratio:.2f}{'**' * miss}"
        )


def read_rows(paths: list[str]) -> list[Row]:
    rows = {}
    for path in paths:
        for run in json.loads(Path(path).read_text())["benchmarks"]:
            if "ratio" in run:
                where, operation, types, data, n = run["name"].split("/")[:5]
                figures = run["seconds"], run["baseline_seconds"], run["label"], run["target"]
                rows[where, operation, types, data, n] = Row(
                    where, operation, types, data, int(n), *figures
                )
    return list(rows.values())


def target_of(row: Row) -> str:
    return f"{row.target:.2f}" if row.target else "none"


def table(lines: list[list[str]]) -> str:
    header, *body = lines
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *body])


def throughput_table(rows: list[Row]) -> str:
    lines: dict[tuple[str, str, int], list[str]] = {}
    for row in rows:
        start = [row.operation, row.types, f"10^{len(str(row.n)) - 1}", target_of(row)]
        line = lines.setdefault((row.operation, row.types, row.n), start + [""] * len(DATA))
        line[len(start) + DATA.index(row.data)] = row.cell()
    return table([["operation", "types", "n", "target", *DATA], *lines.values()])


def latency_table(rows: list[Row]) -> str:
    sizes = sorted({row.n for row in rows})
    lines: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        line = lines.setdefault(
            (row.operation, row.types), [row.operation, row.types] + [""] * len(sizes)
        )
        line[2 + sizes.index(row.n)] = row.cell()
    return table([["operation", "types", *(f"n = {n}" for n in sizes)], *lines.values()])


def operations_table(rows: list[Row]) -> str:
    lines: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        start = [row.operation, row.data, row.baseline, target_of(row)]
        line = lines.setdefault((row.operation, row.data), [*start, "", ""])
        line[len(start) + (row.types not in ("double", "float64", "half"))] = row.cell()
    return table([["operation", "data", "baseline", "target", "double", "float"], *lines.values()])


def fill_section(page: str, rows: list[Row]) -> str:
    """Fills each `<!-- WHERE KIND -->` that has rows."""

    def fill(match: re.Match[str]) -> str:
        where, kind = match.group(1, 2)
        own = [row for row in rows if row.where == where and row.kind == kind]
        if not own:
            return match.group(0)
        if kind == "operations":
            return f"<!-- {where} {kind} -->\n{operations_table(own)}"
        own.sort(key=lambda row: (PLAIN.index(row.operation), TYPES.index(row.types)))
        body = latency_table(own) if kind == "latency" else throughput_table(own)
        return f"<!-- {where} {kind} -->\n{body}"

    return re.sub(r"<!-- (\S+) (throughput|latency|operations) -->\n(?:\|.*\n)*", fill, page)


def draw_chart(rows: list[Row]) -> None:
    places = {"cuda": "H100", "16xavx512": "16 x AVX-512", "1xavx2": "1 x AVX2"}
    ratios = {
        (row.where, row.operation, row.types): row.ratio
        for row in rows
        if row.n == LARGE and row.data == "uniform"
    }
    groups = [(where, operation) for where in places for operation in ("sum", "cumsum")]
    if not all((where, operation, TYPES[0]) in ratios for where, operation in groups):
        print("The chart stays as it is: it needs sums and cumsums from", ", ".join(places))
        return
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "reprosum"})
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    for offset, types in enumerate(TYPES):
        heights = [ratios[where, operation, types] for where, operation in groups]
        positions = [i + (offset - 1) * 0.28 for i in range(len(groups))]
        bars = axes.bar(positions, heights, 0.26, label=types.replace("-float_", ", float "))
        axes.bar_label(bars, fmt="%.2f", fontsize=8)
    axes.axhline(1, color="black", linewidth=0.8, zorder=0)
    axes.set_xticks(range(len(groups)), [f"{op}\n{places[where]}" for where, op in groups])
    axes.set_ylabel("speed over the ordinary baseline")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=3, loc="upper left")
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None})


def main(paths: list[str]) -> None:
    rows = read_rows(paths)
    page = DOCS / "performance.md"
    page.write_text(fill_section(page.read_text(), rows))
    draw_chart(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
