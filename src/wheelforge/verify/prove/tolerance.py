"""How far each value of an output may be from its reference. docs/models.md gives the reasons."""

from typing import NamedTuple

import numpy as np

from wheelforge.verify.prove.arrays import Array
from wheelforge.verify.prove.cases import Case

_CHUNK = 1 << 16  # values, so that the work needs little memory beside the outputs


class Gap(NamedTuple):
    over: bool
    error: float
    limit: float


class Tolerance:
    def __init__(self, case: Case, number: int, expected: Array, noise: Array | None) -> None:
        self._given, self._expected = case.tolerance, expected.ravel()
        self._noise = np.broadcast_to(np.float32(0), expected.size) if noise is None else noise.ravel()
        self._fixed = 2 * case.steps[number] if case.steps else 0
        self._share = 0.0
        self.says_little = False  # whether zeros would do about as well as the right values
        if self._given is not None or expected.dtype.kind == "S":
            return
        sample = slice(None, None, expected.size // _CHUNK + 1 | 1)
        sizes, noises = _sizes(self._expected[sample]), self._noise[sample]
        if expected.dtype.kind in "fc":
            self._share = max(1e-3, 4 * case.grain, 4 * float(np.finfo(expected.dtype).eps))
            # Capped, or large values would widen the limits of small ones.
            self._fixed += (8 if noise is None else 1) * case.grain * min(sizes.max(initial=0), 1) + 1e-6
        self.says_little = bool(np.linalg.norm(noises) > np.linalg.norm(sizes) > 0)

    def widest_gap(self, found: Array) -> Gap:
        """The largest error that is over its limit, or else the largest."""
        found, squares = found.ravel(), 0.0
        worst = worst_of_usual = Gap(False, 0, self._given or 0)
        for start in range(0, found.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            errors, (usual, utmost) = _distances(found[part], self._expected[part]), self._limits(part)
            worst, worst_of_usual = max(worst, _gap(errors, utmost)), max(worst_of_usual, _gap(errors, usual))
            if not worst.over:
                squares += float(np.sum((errors[errors > 0] / usual[errors > 0]) ** 2))
        return worst_of_usual if squares > found.size and not worst.over else worst

    def _limits(self, part: slice) -> tuple[Array, Array]:
        """For most values, and for any one."""
        if self._given is not None:
            return (np.full(self._expected[part].size, self._given),) * 2
        fixed = self._fixed + (self._share and self._share * _sizes(self._expected[part]))
        noise = self._noise[part].astype(float)
        # The more values there are, the further the worst of them strays.
        return fixed + noise, fixed + max(4, np.log(self._expected.size)) * noise


def _gap(errors: Array, limits: Array) -> Gap:
    over = errors > limits
    place = np.argmax(np.where(over, errors, 0) if over.any() else errors)
    return Gap(bool(over[place]), float(errors[place]), float(limits[place]))


def _sizes(values: Array) -> Array:
    sizes: Array = np.nan_to_num(np.abs(values.astype(complex)), posinf=0)
    return sizes


def _distances(found: Array, expected: Array) -> Array:
    """The distance of each value. Other text, or a NaN on one side alone, is infinitely far."""
    other = (found != expected) & ((found == found) | (expected == expected))
    distances = np.where(other, np.inf, 0)
    if found.dtype.kind != "S":
        apart = np.abs(found[other].astype(complex) - expected[other].astype(complex))
        least = int(found.dtype.kind in "iu")  # floats cannot tell large integers apart
        distances[other] = np.where(np.isnan(apart), np.inf, np.maximum(apart, least))
    return distances
