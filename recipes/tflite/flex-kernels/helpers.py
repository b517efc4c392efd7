"""Find the files that define what a kernel's file only declares."""

from typing import Any


def with_helpers(chosen: set[str], index: dict[str, Any]) -> set[str]:
    found, pending = set(), list(chosen)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += _helpers(file, index)
    return found


def _helpers(file: str, index: dict[str, Any]) -> list[str]:
    """By upstream's habit, NAME.h is defined in NAME.cc, and in any NAME_*.cc that registers nothing."""
    stems = {name.removesuffix(".h") for name in index[file]["includes"]} | {file.removesuffix(".cc")}
    if "tile_ops.cc" in file:
        stems.add("tensorflow/core/kernels/tile_functor")
    return [
        other
        for other, entry in index.items()
        if other.removesuffix(".cc") in stems
        or (
            not entry["kernels"]
            and not entry["definitions"]
            and other.startswith(tuple(f"{stem}_" for stem in stems))
        )
    ]
