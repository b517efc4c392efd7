"""The bare root's `sitecustomize`. `find_library` would ask this machine's ldconfig, and not the root."""

from __future__ import annotations

import ctypes.util

LIBRARIES: list[str] = []  # a line that is added to the copy names the root's


def find_library(name: str) -> str | None:
    return min((each for each in LIBRARIES if each.startswith(f"lib{name}.so")), key=len, default=None)


ctypes.util.find_library = find_library
