"""Compare what the target computed with a model's reference."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from wheelforge.errors import WheelforgeError
from wheelforge.verify.prove.arrays import Array, Arrays, type_of
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.prove.in_official import is_garbage
from wheelforge.verify.prove.tolerance import Gap, Tolerance
from wheelforge.verify.results import NotRun, Run


class WrongOutputs(WheelforgeError):
    def __init__(self, message: str, distance: float | None = None) -> None:
        super().__init__(message)
        self.distance = distance


@dataclass(frozen=True)
class Reference:
    case: Case
    inputs: list[Array] | None  # None: zeros
    outputs: list[Array]  # none where no reference can be had
    noises: Sequence[Array] = ()  # of each output, from in_official.py
    doubt: str = ""  # why equal outputs would prove nothing, and the next step
    official: bool = False  # whether the outputs are ours, not the user's
    refused: bool = False  # whether the official runtime failed on the model

    @classmethod
    def of(cls, case: Case, made: Path | None = None, trouble: str = "") -> Self:
        """`made` is the folder of the case's MakeReferences, and `trouble` says why there is none."""
        own = Arrays.load(case.reference) if case.reference else None
        arrays, noise, failure = (
            file if made and (file := made / f"{case.id}.{kind}").exists() else None
            for kind in ("npz", "noise.npz", "txt")
        )
        noises = Arrays.load(noise).outputs if noise else []
        if own and own.outputs:
            empty = case.checked is not None and any(is_garbage(each, strict=False) for each in own.outputs)
            doubt = f"an output in {case.npz_name} has no finite number. Use other inputs." if empty else ""
            return cls(case, own.inputs, own.outputs, noises, doubt)
        if case.reference and case.checked is None:
            raise WheelforgeError(f"{case.reference.name} has no array named out0. Add the expected outputs.")
        if arrays:
            ours = Arrays.load(arrays)
            doubt = ""
            if any(is_garbage(each, strict=True) for each in ours.outputs):
                doubt = f"it gives NaN or only infinities, in the official runtime too. {case.ask_for_inputs}"
            return cls(case, (own or ours).inputs, ours.outputs, noises, doubt, official=True)
        doubt = f"no reference can be made: {trouble.rstrip('.') or 'no official runtime is pinned for it'}. "
        doubt += f"Put inputs and the right outputs in {case.npz_name}."
        if failure:
            error = textwrap.shorten(failure.read_text(encoding="utf-8"), 200)
            doubt = f"the official runtime fails on {'its' if own else 'made-up'} inputs with {error!r}. "
            doubt += f"Put the right outputs in {case.npz_name}." if own else case.ask_for_inputs
        return cls(case, own.inputs if own else None, [], doubt=doubt, refused=bool(failure))

    def save_inputs(self, file: Path) -> str | None:
        if self.inputs is None:
            return None
        np.savez(file, *self.inputs)
        return str(file)

    def raw_inputs(self) -> bytes:
        return b"".join(map(_raw, self.inputs or []))

    def hold_raw(self, way: str, data: bytes) -> Run | NotRun:
        """Like `hold`, for the bytes of all the outputs, one after another."""
        stream = io.BytesIO(data)
        try:
            outputs = [_read_like(stream, array) for array in self.outputs]
        except ValueError as error:
            raise self._wrong(way, f"gave too few bytes of output, {len(data)}") from error
        if outputs and stream.read(1):
            raise self._wrong(way, f"gave too many bytes of output, {len(data)}")
        return self.hold(way, outputs)

    def hold(self, way: str, outputs: Sequence[Array]) -> Run | NotRun:
        """Raises WrongOutputs, or gives NotRun where the outputs prove nothing."""
        case, doubt = self.case, self.doubt
        if not self.outputs:
            return case.not_run(doubt)
        if len(outputs) != len(self.outputs):
            raise self._unlike(way, outputs)
        worst = Gap(False, 0, case.tolerance or 0)
        for number, (got, wanted) in enumerate(zip(outputs, self.outputs, strict=True)):
            random = number in case.random
            if type_of(got) != type_of(wanted) or (got.shape != wanted.shape and not random):
                raise self._unlike(way, outputs)
            known = self.noises[number:] and self.noises[number].shape == wanted.shape
            tolerance = Tolerance(case, number, wanted, self.noises[number] if known and not random else None)
            gap = tolerance.widest_gap(got) if got.shape == wanted.shape else Gap(True, np.inf, 0)
            if gap.over and random:  # with a seed, they may well agree
                doubt = f"out{number} follows from random numbers, so only its type is checked."
            elif tolerance.says_little and (self.official or not gap.over):
                doubt = (
                    doubt
                    or f"out{number} changes too much with rounding to be checked. {case.ask_for_inputs}"
                )
            else:
                worst = max(worst, gap)
        if worst.over:
            problem = f"is {worst.error:.3g} from the reference, over the tolerance of {worst.limit:.3g}"
            raise self._wrong(way, problem, worst.error if worst.error < np.inf else None)
        return (
            case.not_run(doubt)
            if doubt
            else Run(model=case.name, way=way, error=worst.error, tolerance=worst.limit)
        )

    def _unlike(self, way: str, outputs: Sequence[Array]) -> WrongOutputs:
        found, expected = (
            ", ".join(f"{type_of(each)}{list(each.shape)}" for each in side)
            for side in (outputs, self.outputs)
        )
        return self._wrong(way, f"gave {found or 'no output'}, not {expected}")

    def _wrong(self, way: str, problem: str, distance: float | None = None) -> WrongOutputs:
        case, advice = self.case, "Check the recipe's patches and flags."
        if self.official and case.official:
            advice = (
                f"The reference is from the official {case.official.name}. Use a newer runtime, or put "
                f"your own arrays in {case.npz_name}; a number named tolerance in it sets the limit."
            )
        elif case.checked is not None:
            advice = f"Check {case.npz_name}; a number named tolerance in it sets the limit."
        return WrongOutputs(f"{case.name} ({way}) {problem}. {advice}", distance)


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
