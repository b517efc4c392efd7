"""Compare what the target computed with a model's reference."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from wheelforge.errors import WheelforgeError
from wheelforge.verify.prove.arrays import Array, Arrays, type_of
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.results import Run

_MASKED = 1e8  # values from here on stand for infinity, and say nothing of the others' size


@dataclass(frozen=True)
class Reference:
    case: Case
    inputs: list[Array] | None
    outputs: list[Array]  # none where only a run is asked for

    @classmethod
    def of(cls, case: Case) -> Self:
        if not case.reference:
            return cls(case, None, [])
        arrays = Arrays.load(case.reference)
        if not arrays.outputs and case.checked is None:
            raise WheelforgeError(f"{case.reference.name} has no array named out0. Add the expected outputs.")
        return cls(case, arrays.inputs, arrays.outputs)

    def save_inputs(self, file: Path) -> str | None:
        if self.inputs is None:
            return None
        np.savez(file, *self.inputs)
        return str(file)

    def raw_inputs(self) -> bytes:
        return b"".join(map(_raw, self.inputs or []))

    def hold_raw(self, way: str, data: bytes) -> Run:
        """Like `hold`, for the bytes of all the outputs, one after another."""
        stream = io.BytesIO(data)
        try:
            outputs = [_read_like(stream, array) for array in self.outputs]
        except ValueError as error:
            raise self._wrong(way, f"gave too few bytes of output, {len(data)}") from error
        if outputs and stream.read(1):
            raise self._wrong(way, f"gave too many bytes of output, {len(data)}")
        return self.hold(way, outputs)

    def hold(self, way: str, outputs: Sequence[Array]) -> Run:
        if not self.outputs:
            return Run(model=self.case.name, way=way, error=None, tolerance=None)
        found, expected = (
            [f"{type_of(array)}{list(array.shape)}" for array in side] for side in (outputs, self.outputs)
        )
        if found != expected:
            raise self._wrong(way, f"gave {', '.join(found) or 'no output'}, not {', '.join(expected)}")
        # With a zero in front, since all the outputs may be empty.
        errors = np.concatenate([[0], *map(_distances, outputs, self.outputs)])
        limits = np.concatenate([[self.case.tolerance or 0], *map(self._limits, range(len(outputs)))])
        over = errors > limits
        worst = np.argmax(np.where(over, errors, 0) if over.any() else errors)
        error, limit = float(errors[worst]), float(limits[worst])
        if error > limit:
            raise self._wrong(way, f"is {error:.3g} from the reference, over the tolerance of {limit:.3g}")
        return Run(model=self.case.name, way=way, error=error, tolerance=limit)

    def _limits(self, number: int) -> Array:
        """The error allowed in each value of an output, since kernels add and round in their own ways."""
        expected, steps = self.outputs[number].ravel(), self.case.steps
        floats = expected.dtype.kind in "fc"
        if self.case.tolerance is not None or not (floats or (steps and steps[number])):
            return np.full(expected.size, self.case.tolerance or 0)
        sizes: Array = np.nan_to_num(np.abs(expected.astype(complex)), posinf=0)
        largest = sizes[sizes < _MASKED].max(initial=0)
        share = max(1e-3, 4 * float(np.finfo(expected.dtype).eps)) if floats else 0
        shared = 0.03 * largest + 2 * steps[number] if steps else share / 10 * largest
        limits: Array = share * sizes + shared + 1e-6
        return limits

    def _wrong(self, way: str, problem: str) -> WheelforgeError:
        advice = "Check the recipe's patches and flags."
        if self.case.reference and self.case.checked is not None:
            advice = f"Check {self.case.reference.name}; a number named tolerance in it sets the limit."
        return WheelforgeError(f"{self.case.name} ({way}) {problem}. {advice}")


def _raw(array: Array) -> bytes:
    if array.dtype.kind != "S":
        return array.tobytes()
    # NumPy drops each string's closing zeros, but a scalar's width still has them.
    texts = array.flat if array.ndim or not array.item() else [array.tobytes()]
    return b"".join(len(text).to_bytes(4, "little") + text for text in texts)


def _read_like(stream: io.BytesIO, like: Array) -> Array:
    def take(size: int) -> bytes:
        data = stream.read(size)
        if len(data) < size:
            raise ValueError(size)
        return data

    if like.dtype.kind != "S":
        return np.frombuffer(take(like.nbytes), like.dtype).reshape(like.shape)
    texts = [take(int.from_bytes(take(4), "little")) for _ in range(like.size)]
    return np.array(texts, bytes).reshape(like.shape)


def _distances(found: Array, expected: Array) -> Array:
    """The distance of each value. Other text, or a NaN on one side alone, is infinitely far."""
    found, expected = found.ravel(), expected.ravel()
    other = (found != expected) & ((found == found) | (expected == expected))
    distances = np.where(other, np.inf, 0)
    if found.dtype.kind != "S":
        apart = np.abs(found[other].astype(complex) - expected[other].astype(complex))
        least = int(found.dtype.kind in "iu")  # floats cannot tell large integers apart
        distances[other] = np.where(np.isnan(apart), np.inf, np.maximum(apart, least))
    return distances
