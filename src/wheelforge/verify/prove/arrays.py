"""Read a reference's .npz file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wheelforge._util.archive_guards import DAMAGE
from wheelforge.errors import WheelforgeError

Array = NDArray[Any]
_UNREADABLE = (*DAMAGE, ValueError, TypeError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class Arrays:
    inputs: list[Array]
    outputs: list[Array]
    tolerance: float | None

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            with np.lib.npyio.NpzFile(file.open("rb"), own_fid=True) as stored:
                arrays = {name: _plain(stored[name]) for name in stored}
            tolerance = float(arrays.pop("tolerance").item()) if "tolerance" in arrays else None
            if not 0 <= (tolerance or 0) < math.inf:
                raise ValueError(tolerance)
        except _UNREADABLE as error:
            raise _refused(file, "cannot be used") from error
        inputs, outputs = _take(arrays, "in"), _take(arrays, "out")
        if arrays:
            raise _refused(file, f"has an array named {min(arrays)!r}")
        return cls(inputs, outputs, tolerance)


def type_of(array: Array) -> str:
    return "string" if array.dtype.kind == "S" else array.dtype.name


def _plain(array: Array) -> Array:
    """The array with text as UTF-8 bytes, and numbers in the targets' byte order."""
    if array.dtype.kind == "U":
        return np.asarray(np.char.encode(array, "utf-8"))
    return array.astype(array.dtype.newbyteorder("<"), copy=False)


def _take(arrays: dict[str, Array], prefix: str) -> list[Array]:
    found: list[Array] = []
    while f"{prefix}{len(found)}" in arrays:
        found.append(arrays.pop(f"{prefix}{len(found)}"))
    return found


def _refused(file: Path, problem: str) -> WheelforgeError:
    return WheelforgeError(
        f"{file.name} {problem}. It must hold arrays named in0, in1, ... and out0, out1, ..., and may "
        "hold one number named tolerance. Write it with numpy.savez, and text as `array.astype(bytes)`."
    )
