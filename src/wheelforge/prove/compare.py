"""Compare what the target computed with a model's reference."""

import contextlib
import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wheelforge.errors import WheelforgeError
from wheelforge.prove.cases import Case
from wheelforge.step import Facts

Array = NDArray[Any]
# The default tolerance, as a share of an output's largest value, for float and for quantized models.
# Kernels add in other orders, and round otherwise.
_SHARE = {False: 1e-3, True: 0.03}


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        with np.lib.npyio.NpzFile(file.open("rb"), own_fid=True) as arrays:
            yield arrays
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise WheelforgeError(
            f"{file.name} must hold arrays named in0, in1, ... and out0, out1, ..., and may hold one number "
            "named tolerance. Write it with numpy.savez, and text as `array.astype(bytes)`."
        ) from error


def load_arrays(file: Path, prefix: str) -> list[Array]:
    """The arrays named in0, in1, ... or out0, out1, ... Text is UTF-8 bytes."""
    with _opened(file) as arrays:
        found = [arrays[f"{prefix}{n}"] for n in range(sum(name.startswith(prefix) for name in arrays))]
        return [np.char.encode(array, "utf-8") if array.dtype.kind == "U" else array for array in found]


def load_tolerance(file: Path) -> float | None:
    with _opened(file) as arrays:
        if "tolerance" not in arrays:
            return None
        if not 0 <= (tolerance := float(arrays["tolerance"].item())) < math.inf:
            raise ValueError(tolerance)
        return tolerance


@dataclass(frozen=True)
class Reference:
    case: Case
    inputs: list[Array] | None
    outputs: list[Array]  # none where only a run is asked for

    @classmethod
    def of(cls, case: Case) -> Self:
        if not case.reference:
            return cls(case, None, [])
        if not (outputs := load_arrays(case.reference, "out")) and case.checked is None:
            raise WheelforgeError(f"{case.reference.name} has no array named out0. Add the expected outputs.")
        return cls(case, load_arrays(case.reference, "in"), outputs)

    def save_inputs(self, file: Path) -> str | None:
        if self.inputs is None:
            return None
        np.savez(file, *self.inputs)
        return str(file)

    def raw_inputs(self) -> bytes:
        return b"".join(map(_raw, self.inputs or []))

    def hold_raw(self, way: str, data: bytes) -> Facts:
        """Like `hold`, for the bytes of all the outputs, one after another."""
        if self.outputs and len(data) != (size := sum(len(_raw(array)) for array in self.outputs)):
            raise self._wrong(way, f"gave {len(data)} bytes of output, not {size}")
        stream = io.BytesIO(data)
        return self.hold(way, [_read_like(stream, array) for array in self.outputs])

    def hold(self, way: str, outputs: Sequence[Array]) -> Facts:
        run = {"model": self.case.file.name, "way": way}
        if not self.outputs:
            return run | {"error": None, "tolerance": None}
        found, expected = ([_form(array) for array in side] for side in (outputs, self.outputs))
        if found != expected:
            raise self._wrong(way, f"gave {', '.join(found) or 'no output'}, not {', '.join(expected)}")
        pairs = zip(outputs, self.outputs, strict=True)
        errors = [(_distance(array, wanted), self._tolerance(wanted)) for array, wanted in pairs]
        for error, tolerance in errors:
            if error > tolerance:
                raise self._wrong(
                    way, f"is {error:.3g} from the reference, over the tolerance of {tolerance:g}"
                )
        return run | dict(zip(("error", "tolerance"), max(errors), strict=True))

    def _tolerance(self, expected: Array) -> float:
        if self.case.tolerance is not None:
            return self.case.tolerance
        # Integers are right or wrong, unless they stand for quantized values.
        rounded = self.case.quantized and expected.dtype.kind in "iu" and expected.dtype.itemsize <= 2
        if rounded or expected.dtype.kind in "fc":
            values = np.abs(expected[np.isfinite(expected)].astype(complex))
            return _SHARE[self.case.quantized] * float(values.max(initial=0))
        return 0

    def _wrong(self, way: str, problem: str) -> WheelforgeError:
        advice = "Check the recipe's patches and flags."
        if self.case.reference and self.case.checked is not None:
            advice = f"Check {self.case.reference.name}; a number named tolerance in it sets the limit."
        return WheelforgeError(f"{self.case.file.name} ({way}) {problem}. {advice}")


def _form(array: Array) -> str:
    return f"{'string' if array.dtype.kind == 'S' else array.dtype}{list(array.shape)}"


def _raw(array: Array) -> bytes:
    if array.dtype.kind != "S":
        return array.tobytes()
    return b"".join(len(text).to_bytes(4, "little") + text for text in array.flat)


def _read_like(stream: io.BytesIO, like: Array) -> Array:
    if like.dtype.kind != "S":
        return np.frombuffer(stream.read(like.nbytes).ljust(like.nbytes), like.dtype).reshape(like.shape)
    texts = [stream.read(int.from_bytes(stream.read(4), "little")) for _ in range(like.size)]
    return np.array(texts, bytes).reshape(like.shape)


def _distance(found: Array, expected: Array) -> float:
    """The largest difference. Other text, or a NaN on one side alone, is infinitely far."""
    same = (found == expected) | ((found != found) & (expected != expected))
    if same.all():
        return 0.0
    if found.dtype.kind == "S":
        return math.inf
    largest = float(np.abs(found[~same].astype(complex) - expected[~same].astype(complex)).max())
    if found.dtype.kind in "iu":
        return max(largest, 1)  # floats cannot tell large integers apart
    return math.inf if math.isnan(largest) else largest
