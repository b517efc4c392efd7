"""Runs as each Python of a build (3.8 or later) starts, so that what a build script asks is the target's."""

from __future__ import annotations

import ctypes  # before `struct` is changed, which it checks itself against
import importlib.machinery
import os
import struct
import sys
import sysconfig
from pathlib import Path
from typing import Any


def as_target(machine: str, include: str) -> None:
    variables = sysconfig.get_config_vars()
    with Path(include, "pyconfig.h").open(encoding="utf-8") as stream:
        for name, value in sysconfig.parse_config_h(stream).items():
            variables.setdefault(name, value)
    for scheme in vars(sysconfig)["_INSTALL_SCHEMES"].values():
        scheme["include"] = scheme["platinclude"] = include
    # A new list, so that this Python still imports its own modules.
    importlib.machinery.EXTENSION_SUFFIXES = [variables["EXT_SUFFIX"], ".abi3.so", ".so"]
    uname = os.uname_result((*os.uname()[:4], machine))
    os.uname = lambda: uname
    if variables["SIZEOF_VOID_P"] == 4:
        _as_32_bit()


def _as_32_bit() -> None:
    calcsize, sizeof = struct.calcsize, ctypes.sizeof

    def target_calcsize(layout: str | bytes) -> int:
        return 4 if layout in ("P", "l", "L", "n", "N") else calcsize(layout)

    def target_sizeof(kind: Any) -> int:
        """Just pointers: here c_long is the same class as c_int64."""
        return 4 if kind in (ctypes.c_void_p, ctypes.c_char_p) else sizeof(kind)

    vars(struct)["calcsize"], vars(ctypes)["sizeof"] = target_calcsize, target_sizeof
    sys.maxsize = 2**31 - 1
