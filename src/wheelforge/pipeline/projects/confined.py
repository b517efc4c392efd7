"""Runs a command that cannot write to the system's folders: a hook's `make install` would, for root.

The first argument is a folder to allow as well. Linux has had the means, Landlock, since 5.13.
"""

import ctypes
import os
import re
import struct
import sys
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
_WRITING = 0b1_1111_1111_0010  # to write a file, and to make or remove any kind of one
_NEWER = {2: 1 << 13, 3: 1 << 14}  # to move and to truncate, by the version that has them
_SYSTEM = re.compile(r"usr|etc|opt|var|boot|s?bin|lib\w*")


def confine(allowed: Path) -> None:
    libc = ctypes.CDLL(None)
    if (version := libc.syscall(_CREATE_RULESET, None, 0, 1)) < 1:
        return
    rights = _WRITING | sum(right for since, right in _NEWER.items() if version >= since)
    rules = libc.syscall(_CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    tops = [each for each in Path("/").iterdir() if not _SYSTEM.fullmatch(each.name)]
    for folder in filter(Path.is_dir, [allowed, Path("/var/tmp"), *tops]):
        libc.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, os.open(folder, os.O_PATH)), 0)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    libc.syscall(_RESTRICT_SELF, rules, 0)


if __name__ == "__main__":
    confine(Path(sys.argv[1]))
    os.execv(sys.argv[2], sys.argv[2:])
