"""Runs as each Python of a proof (3.8 or later) starts, so that the source tree never passes for the wheel.

pytest and `python -m` put the project's folder first on the path, and its packages may have a fallback.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder

_SITE = __file__.rpartition("/")[0]  # it holds only the wheels that were built
# Some wheels ship their tests by mistake. The standard library wins on a board too.
_LEFT_ALONE = {"test", "tests", *getattr(sys, "stdlib_module_names", ())}


class WheelFirst:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] in _LEFT_ALONE:
            return None
        spec = PathFinder.find_spec(name, ["/".join([_SITE, *parts[:-1]])])
        return spec if spec and spec.origin else None  # a namespace package has parts elsewhere


def install() -> None:
    sys.meta_path.insert(0, WheelFirst)
