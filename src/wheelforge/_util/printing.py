"""Small pieces of text that several reports share."""

import shlex
from collections.abc import Sequence


def printable(text: object) -> str:
    """Spell out control characters and direction marks, which could rewrite what is around them."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in whole)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def indented(lines: Sequence[str], most: int) -> str:
    """At most `most` of the lines, each after a line break, and a count of the rest."""
    if len(lines) > most:
        lines = [*lines[:most], f"and {len(lines) - most:,} more"]
    return "".join(f"\n  {line}" for line in lines)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def venv_steps(name: str, arch: str, *, numpy_wheels: bool) -> list[str]:
    """Shell lines that make a virtual environment on a board. The last installs what is put after it."""
    venv = "~/" + shlex.quote(f"{name}-env")
    if numpy_wheels:
        lines = ["sudo apt install python3-venv  # on Debian or Ubuntu", f"python3 -m venv {venv}"]
    else:
        lines = [
            f"sudo apt install python3-venv python3-numpy  # PyPI has no NumPy wheel for {arch}",
            f"python3 -m venv --system-site-packages {venv}",
        ]
    return [*lines, f"{venv}/bin/pip install"]
