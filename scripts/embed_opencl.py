"""Makes the installed OpenCL C texts from src/opencl and the arithmetic that it shares with C++.

It inlines the includes, drops comments, and gives private names a prefix, since C has no
namespaces. The texts are kept in the repository, so that the headers need no build step.
With --check it writes nothing, and fails if a text is out of date.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEXTS = {
    "src/opencl/accumulator.cl": "include/reprosum/accumulator.cl",
    "src/opencl/kernels.cl": "include/reprosum/backend/opencl/kernels.cl",
}
DECLARATIONS = [
    r"^REPROSUM_(?:FUNCTION|LANE_STEP) [\w ]+ (\w+)\(",
    r"^struct (\w+) \{",
    r"^typedef \w+ (\w+);",
]
# C++ reads the text as a raw string. OpenCL C, which has none, skips the two quoting lines.
FRAME = """\
// Generated from {source} by scripts/embed_opencl.py. Do not edit.
#ifdef REPROSUM_AS_STRING
"#if 1\\n" R"reprosum(
#endif
{text}
#ifdef REPROSUM_AS_STRING
)reprosum" "#endif\\n"
#endif
"""


def flattened(path: Path) -> str:
    return re.sub(
        r'^#include "(.*)"\n',
        lambda match: flattened(path.parent / match[1]),
        path.read_text(),
        flags=re.MULTILINE,
    )


def without_comments(text: str) -> str:
    text = re.sub(r"^ *//(?!/).*\n", "", text, flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" +// .*", "", text))


def private_names(text: str) -> set[str]:
    names = {name for form in DECLARATIONS for name in re.findall(form, text, re.MULTILINE)}
    for constants in re.findall(r"^enum \{(.*?)\}", text, re.MULTILINE):
        names.update(re.findall(r"(\w+) =", constants))
    return {name for name in names if not name.startswith("reprosum_")}


def main(only_checks: bool) -> int:
    texts = {source: without_comments(flattened(ROOT / source)) for source in TEXTS}
    names = private_names("\n".join(texts.values()))
    status = 0
    for source, text in texts.items():
        text = re.sub(
            r"///.*|\w+", lambda it: "reprosum_detail_" * (it[0] in names) + it[0], text
        ).strip()
        wanted = FRAME.format(source=source, text=text)
        target = ROOT / TEXTS[source]
        if not only_checks:
            target.write_text(wanted)
        elif target.read_text() != wanted:
            print(f"{TEXTS[source]} is out of date: run scripts/embed_opencl.py", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] == ["--check"]))
