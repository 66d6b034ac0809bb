"""Writes wrappers for each reducing call in an api.json, under its MPI_ and its PMPI_ name.

Usage: generate_wrappers.py API_JSON WRAPPERS_CPP
       generate_wrappers.py API_JSON --check    fails for a call that nobody has decided about
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# By name without MPI_, the I of a non-blocking form and the _c of a large-count one.
CONVERTED = {
    "allreduce": "allreduce",
    "reduce": "reduce",
    "reduce_scatter": "reduce_scatter",
    "reduce_scatter_block": "reduce_scatter",
    "scan": "scan",
    "exscan": "exscan",
}
LEFT_ALONE = {
    r"MPI_(Accumulate|Raccumulate|Get_accumulate|Rget_accumulate|Fetch_and_op)(_c)?": (
        "a one-sided call adds into a window, which has no room for a state"
    ),
    r"MPIX?_(Allreduce|Reduce|Reduce_scatter|Reduce_scatter_block|Scan|Exscan)_init(_c)?": (
        "a persistent collective reads its buffer at each start, out of this call's sight"
    ),
    r"MPIX_\w+_enqueue(_c)?": "it runs later in a GPU's stream, out of this call's sight",
    r"MPI_Reduce_local(_c)?": "it is one addition on one rank",
}
UNDECIDED = "this release does not know the call"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    direction: str
    root_only: bool
    pointer: bool
    c_type: str


@dataclass(frozen=True)
class Call:
    name: str
    blocking: bool
    parameters: list[Parameter]
    return_kind: str

    def find(self, kind: str, direction: str = "in") -> Parameter | None:
        return next(
            (p for p in self.parameters if (p.kind, p.direction) == (kind, direction)), None
        )

    def need(self, kind: str, direction: str = "in") -> Parameter:
        if found := self.find(kind, direction):
            return found
        raise ValueError(f"mpi:{self.name.lower()} lacks an '{direction}' parameter of kind {kind}")

    @property
    def reduces(self) -> bool:
        return bool(self.find("OPERATION")) and any(p.kind == "BUFFER" for p in self.parameters)

    @property
    def pattern(self) -> str | None:
        stem = self.name.lower().removeprefix("mpi_").removesuffix("_c")
        return CONVERTED.get(stem if self.blocking else stem[1:] * stem.startswith("i"))

    @property
    def reason(self) -> str:
        reasons = (why for names, why in LEFT_ALONE.items() if re.fullmatch(names, self.name))
        return next(reasons, UNDECIDED)


def field(owner: str, value: Any, path: str) -> Any:
    for step in path.split("."):
        if not isinstance(value, dict) or step not in value:
            raise ValueError(f"{owner} lacks the field {path}")
        value = value[step]
    return value


def read_calls(api: Any) -> list[Call]:
    field("the description", api, "schema_version")
    calls = []
    paths = ("name", "kind", "direction", "root_only", "pointer", "binding_type.c")
    for key, entry in field("the description", api, "entries").items():
        parameters = [
            Parameter(*(field(f"{key}: parameters[{i}]", it, path) for path in paths))
            for i, it in enumerate(field(key, entry, "parameters"))
        ]
        name, blocking = field(key, entry, "identity.name"), field(key, entry, "execution.blocking")
        calls.append(Call(name, blocking, parameters, field(key, entry, "return.kind")))
    return [call for call in calls if call.reduces]


def conversion(call: Call) -> str:
    counts, results = call.need("COUNT"), call.need("BUFFER", "out")
    is_per_rank = call.pattern == "reduce_scatter" and not counts.pointer
    fields = [
        f'"{call.name}"',
        f"collective::{call.pattern}",
        call.need("BUFFER").name,
        results.name,
        f"counts::{'for_each_rank' if is_per_rank else 'given'}({counts.name})",
        call.need("DATATYPE").name,
        call.need("OPERATION").name,
        call.need("RANK").name if results.root_only else "0",
        call.need("COMMUNICATOR").name,
        "nullptr" if call.blocking else call.need("REQUEST", "out").name,
    ]
    return f"if (const auto status = convert({{{', '.join(fields)}}})) return *status;"


def wrapper(call: Call) -> str:
    if call.return_kind != "ERROR_CODE":
        raise ValueError(f"mpi:{call.name.lower()} has the return.kind {call.return_kind}")
    if call.pattern:
        step = conversion(call)
    else:
        call.need("DATATYPE")
        # Of several, the last is the target's, and the only one that must be valid.
        datatype = [p.name for p in call.parameters if p.kind == "DATATYPE"][-1]
        op = call.need("OPERATION").name
        comm = call.find("COMMUNICATOR")
        arguments = f"{op}, {datatype}, {comm.name if comm else 'MPI_COMM_NULL'}"
        step = f'note_left_alone("{call.name}", "{call.reason}", {arguments});'
    declared = ", ".join(f"{p.c_type} {p.name}" for p in call.parameters)
    passed = ", ".join(p.name for p in call.parameters)
    return f"""EXPORTED int {call.name}({declared}) {{
  {step}
  const passing_through mark("{call.name}");
  return NEXT({call.name})({passed});
}}

EXPORTED int P{call.name}({declared}) {{
  if (!passing_through::has("{call.name}")) {{
    {step}
  }}
  return NEXT(P{call.name})({passed});
}}
"""


def source(calls: list[Call]) -> str:
    converted = sum(call.pattern is not None for call in calls)
    return "\n".join(
        [
            "// Generated from api.json by generate_wrappers.py.",
            '#include "pmpi.hpp"\n',
            "using namespace reprosum::pmpi;\n",
            f"const api_coverage reprosum::pmpi::of_api{{{converted}, {len(calls)}}};\n",
            *map(wrapper, calls),
        ]
    )


def main(api_path: str, target: str) -> None:
    calls = read_calls(json.loads(Path(api_path).read_text()))
    text = source(calls)
    if target != "--check":
        Path(target).write_text(text)
    elif names := [it.name for it in calls if not it.pattern and it.reason == UNDECIDED]:
        raise ValueError(f"neither converted nor listed with a reason: {', '.join(names)}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except ValueError as error:
        sys.exit(f"{sys.argv[1]}: {error}")
