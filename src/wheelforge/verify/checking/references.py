"""The references for `check --run` and `bench`, and what a trial comes to against them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wheelforge.engine import host
from wheelforge.errors import WheelforgeError
from wheelforge.verify.checking.stand_in import CachedTrees
from wheelforge.verify.checking.trials import Failure
from wheelforge.verify.prove.arrays import Arrays
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.prove.compare import Reference, WrongOutputs
from wheelforge.verify.prove.official import reference_steps
from wheelforge.verify.results import NotRun


@dataclass(frozen=True)
class Comparison:
    status: Literal["ok", "wrong", "not known"]
    problem: str | None = None
    error: float | None = None


class References:
    """Makes them all at the first need, and reads one at a time."""

    def __init__(self, cases: Iterable[Case], trees: CachedTrees) -> None:
        self._steps = {step.official: step for step in reference_steps(cases, host.architecture())}
        self._trees = trees

    def of(self, case: Case) -> Reference:
        if not (step := case.official and self._steps.get(case.official)):
            return Reference.of(case)
        if not host.runs_pinned_tools():
            return Reference.of(case, trouble="the official runtime that is pinned needs a recent Linux")
        return Reference.of(case, self._trees.get(step), self._trees.trouble or "")


def compare(reference: Reference, outputs: Path, way: str) -> Comparison:
    try:
        result = reference.hold(way, Arrays.load(outputs).outputs)
    except WheelforgeError as error:
        return Comparison("wrong", str(error), error.distance if isinstance(error, WrongOutputs) else None)
    if isinstance(result, NotRun):
        return Comparison("not known", f"It runs, but {result.reason}")
    return Comparison("ok", error=result.error)


def excuse(reference: Reference, failure: Failure) -> str | None:
    """Why a failure may be no fault of the wheel's: it was given zeros, which the model may not take."""
    if reference.inputs is None and not (failure.lacks_kernel or failure.missing or failure.of_loader):
        return f"It was given zeros, since {reference.doubt}"
    return None
