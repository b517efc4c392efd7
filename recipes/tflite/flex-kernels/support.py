"""Find the files that define what a kernel's file only declares. A slow test holds this to the symbols."""

from typing import Any


def with_helpers(chosen: set[str], index: dict[str, Any]) -> set[str]:
    found, pending = set(), list(chosen)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += _helpers(file, index)
    return found


def _helpers(file: str, index: dict[str, Any]) -> list[str]:
    """By upstream's habit, NAME.h is defined in NAME.cc or NAME_1.cc, and in any NAME_*.cc with no kernels.

    NAME_functor goes with NAME and NAME_ops.
    """
    stems = {name.removesuffix(".h") for name in index[file]["includes"]}
    stems |= {stem.removesuffix("_functor") for stem in stems if stem.endswith("_ops_functor")}
    stems |= {file.removesuffix(".cc"), file.removesuffix("_ops.cc") + "_functor"}
    prefixes = tuple(f"{stem}_" for stem in stems)
    return [
        other
        for other, entry in index.items()
        if other.removesuffix(".cc").removesuffix("_1") in stems
        or (other.startswith(prefixes) and not entry["kernels"] and not entry["definitions"])
    ]
