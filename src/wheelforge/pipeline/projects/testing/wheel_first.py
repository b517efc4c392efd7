"""Runs as each Python of a proof (3.8 or later) starts, so that the source tree never passes for the wheel.

pytest and `python -m` put the project's folder first on the path, and its packages may have a fallback.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

_SITE = __file__.rpartition("/")[0]  # it holds only the wheels that were built
# Some wheels ship their tests by mistake. The standard library wins on a board too.
_LEFT_ALONE = {"test", "tests", *getattr(sys, "stdlib_module_names", ())}


class WheelFirst:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] in _LEFT_ALONE:
            return None
        usual = PathFinder.find_spec(name, path)
        if usual and (usual.origin or "").startswith(f"{_SITE}/"):  # a package may steer within the wheel
            return usual
        spec = PathFinder.find_spec(name, ["/".join([_SITE, *parts[:-1]])])
        return spec if spec and spec.origin else None  # a namespace package has parts elsewhere


def install() -> None:
    sys.meta_path.insert(0, WheelFirst)
