"""Checks that each compiled snippet of the manual is quoted from an example, which tests run, and
that CI runs the README's commands."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def code_lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def is_quoted_from(snippet: list[str], example: list[str]) -> bool:
    """Whether the example has all of the snippet's lines, in order."""
    remaining = iter(example)
    return all(line in remaining for line in snippet)


def commands_that_ci_leaves_out() -> list[str]:
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    commands = [line.partition("#")[0].strip() for line in code_lines("".join(blocks))]
    ci_lines = code_lines((ROOT / ".ci/run").read_text())
    return [
        f"README.md: .ci/run does not run `{command}`"
        for command in commands
        if not any(f"{line} ".startswith(f"{command} ") for line in ci_lines)
    ]


def main() -> int:
    examples = [code_lines(path.read_text()) for path in (ROOT / "examples").glob("*.[cf]*")]
    strays = [
        f"{page.relative_to(ROOT)}: no example has this snippet:\n{snippet}"
        for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
        for snippet in re.findall(r"```(?:cpp|c|fortran)\n(.*?)```", page.read_text(), re.DOTALL)
        if not any(is_quoted_from(code_lines(snippet), example) for example in examples)
    ] + commands_that_ci_leaves_out()
    print("\n".join(strays), end="", file=sys.stderr)
    return 1 if strays else 0


if __name__ == "__main__":
    sys.exit(main())
