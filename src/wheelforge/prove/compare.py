"""Compare what the target computed with a model's reference."""

import math
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wheelforge.errors import WheelforgeError
from wheelforge.recipe import Model
from wheelforge.step import Facts

Array = NDArray[Any]


def load_arrays(file: Path, prefix: str) -> list[Array]:
    """The arrays named in0, in1, ... or out0, out1, ..."""
    try:
        with np.lib.npyio.NpzFile(file.open("rb"), own_fid=True) as arrays:
            return [arrays[f"{prefix}{n}"] for n in range(sum(name.startswith(prefix) for name in arrays))]
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise WheelforgeError(
            f"{file.name} must hold arrays named in0, in1, ... and out0, out1, ... Write it with numpy.savez."
        ) from error


@dataclass(frozen=True)
class Reference:
    model: Model
    inputs: list[Array]
    outputs: list[Array]

    @classmethod
    def of(cls, model: Model) -> Self:
        if not (outputs := load_arrays(model.reference, "out")):
            raise WheelforgeError(
                f"{model.reference.name} has no array named out0. Add the expected outputs."
            )
        return cls(model, load_arrays(model.reference, "in"), outputs)

    def raw_inputs(self) -> bytes:
        return b"".join(array.tobytes() for array in self.inputs)

    def hold_raw(self, way: str, data: bytes) -> Facts:
        """Like `hold`, for the bytes of all the outputs, one after another."""
        if len(data) != (size := sum(array.nbytes for array in self.outputs)):
            raise self._wrong(way, f"gave {len(data)} bytes of output, not {size}")
        outputs = []
        for array in self.outputs:
            outputs.append(np.frombuffer(data, array.dtype, array.size).reshape(array.shape))
            data = data[array.nbytes :]
        return self.hold(way, outputs)

    def hold(self, way: str, outputs: Sequence[Array]) -> Facts:
        found, expected = (
            [f"{array.dtype}{list(array.shape)}" for array in side] for side in (outputs, self.outputs)
        )
        if found != expected:
            raise self._wrong(way, f"gave {', '.join(found) or 'no output'}, not {', '.join(expected)}")
        error = max(_distance(*pair) for pair in zip(outputs, self.outputs, strict=True))
        if error > self.model.tolerance:
            raise self._wrong(
                way, f"is {error:.3g} from the reference, over the tolerance of {self.model.tolerance:g}"
            )
        return {"model": self.model.file.name, "way": way, "error": error, "tolerance": self.model.tolerance}

    def _wrong(self, way: str, problem: str) -> WheelforgeError:
        return WheelforgeError(
            f"{self.model.file.name} ({way}) {problem}. Check the recipe's patches and flags."
        )


def _distance(found: Array, expected: Array) -> float:
    """The largest difference. A NaN on one side alone is infinitely far."""
    same = (found == expected) | ((found != found) & (expected != expected))
    largest = float(np.abs(found[~same].astype(float) - expected[~same].astype(float)).max(initial=0))
    return math.inf if math.isnan(largest) else largest
