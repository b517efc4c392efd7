"""Runs as each Python of a build (3.8 or later) starts, so that what a build script asks is the target's."""

from __future__ import annotations

import builtins
import ctypes  # before `struct` is changed, which it checks itself against
import importlib.machinery
import io
import os
import re
import struct
import sys
import sysconfig
from collections.abc import Callable, Sequence
from typing import Any

_SYSTEM = re.compile(r"/+(usr/+(local/+)?)?(include|lib(32|64)?|share/+pkgconfig)(/|$)")


def as_target(machine: str, include: str, sysroot: str, target_python: str | None) -> None:
    _look_in(sysroot)
    from pathlib import Path  # only now, since up to 3.10 it keeps the functions that it finds

    variables = sysconfig.get_config_vars()
    version = sysconfig.get_python_version()
    # Build scripts take for granted that these are text.
    usual: dict[str, Any] = dict.fromkeys(["BASECFLAGS", "CPPFLAGS", "LDFLAGS", "LIBS", "OPT"], "")
    usual.update(VERSION=version, LDVERSION=version, LIBDIR=f"{sys.prefix}/lib", CONFINCLUDEPY=include)
    usual.update(GNULD="yes", MACHDEP="linux", HOST_GNU_TYPE=variables["MULTIARCH"])
    with Path(include, "pyconfig.h").open(encoding="utf-8") as stream:
        variables.update({**usual, **sysconfig.parse_config_h(stream), **variables})
    for scheme in vars(sysconfig)["_INSTALL_SCHEMES"].values():
        scheme["include"] = scheme["platinclude"] = include
    # A new list, so that this Python still imports its own modules.
    vars(importlib.machinery)["EXTENSION_SUFFIXES"] = [variables["EXT_SUFFIX"], ".abi3.so", ".so"]
    uname = os.uname_result((*os.uname()[:4], machine))
    os.uname = lambda: uname
    sys.implementation._multiarch = variables["MULTIARCH"]  # type: ignore[attr-defined]
    if variables["SIZEOF_VOID_P"] == 4:
        _as_32_bit()
    if target_python:
        _hand_over_on_import(target_python, variables["EXT_SUFFIX"])


class _Moved:
    """A function whose first argument, a path, leads into the sysroot if it names the system's libraries."""

    def __init__(self, function: Callable[..., Any], sysroot: str) -> None:
        self._function, self._sysroot = function, sysroot

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], (str, os.PathLike)):
            path = os.fsdecode(arguments[0])
            if _SYSTEM.match(path):
                arguments = (self._sysroot + path, *arguments[1:])
        return self._function(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_function"), name)


def _look_in(sysroot: str) -> None:
    """Have scripts that search /usr/include and /usr/lib themselves find the target's."""
    for name in ("access", "listdir", "lstat", "open", "readlink", "scandir", "stat"):
        moved = _Moved(getattr(os, name), sysroot)
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if getattr(os, name) in functions:
                functions.add(moved)
        vars(os)[name] = moved
    vars(builtins)["open"] = vars(io)["open"] = _Moved(io.open, sysroot)


def _hand_over_on_import(target_python: str, suffix: str) -> None:
    """Restart under QEMU any script that imports what was just built, as stub generators do."""
    from pathlib import Path

    class LastFinder:
        @staticmethod
        def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
            stem = name.rpartition(".")[2]
            files = [Path(folder, stem + suffix) for folder in path or sys.path]
            # The backend itself cannot start again, nor can a script that came on standard input.
            if Path(sys.argv[0]).name not in ("_in_process.py", "-", "") and any(map(os.path.exists, files)):
                arguments = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
                environment = {key: value for key, value in os.environ.items() if key[:8] != "_PYTHON_"}
                os.execve(target_python, [os.fsencode(target_python), *arguments], environment)

    sys.meta_path.append(LastFinder)


def _as_32_bit() -> None:
    calcsize, sizeof = struct.calcsize, ctypes.sizeof

    def target_calcsize(layout: str | bytes) -> int:
        return 4 if layout in ("P", "l", "L", "n", "N") else calcsize(layout)

    def target_sizeof(kind: Any) -> int:
        """Narrow only pointers: here c_long is the same class as c_int64."""
        return 4 if kind in (ctypes.c_void_p, ctypes.c_char_p) else sizeof(kind)

    vars(struct)["calcsize"], vars(ctypes)["sizeof"] = target_calcsize, target_sizeof
    sys.maxsize = 2**31 - 1
