"""Follow #include and import lines through the source in the current folder."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from build_files import REPOSITORIES

_INCLUDE = re.compile(r'^ *(?:#include|import(?: public)?) "([^"]+)"', re.MULTILINE)


@functools.cache
def includes(file: str) -> list[str]:
    """A header that protoc writes counts as its .proto file."""
    names = (name.replace(".pb.h", ".proto") for name in _INCLUDE.findall(Path(file).read_text("latin-1")))
    return [REPOSITORIES.get(name.partition("/")[0], "") + name for name in names]


def reached(files: Iterable[str]) -> set[str]:
    """`files` and all in the source that they include, directly or not."""
    found, pending = set(), list(files)
    while pending:
        if (file := pending.pop()) not in found and _exists(file):
            found.add(file)
            pending += includes(file)
    return found


@functools.cache
def _exists(file: str) -> bool:
    return Path(file).is_file()
