"""Turn a request into the rows to measure, before any login."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge.errors import UsageError
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.runtimes.model_files import Paths, as_list
from wheelforge.verify.benching.bundled import with_bundles
from wheelforge.verify.checking.models import Model, read_all
from wheelforge.verify.checking.subjects import Subject, read_subjects
from wheelforge.verify.prove.cases import Case, Shapes


@dataclass(frozen=True)
class Limits:
    runs: int
    warmup: int
    timeout: float


@dataclass(frozen=True)
class Backend:
    text: str  # as it was given
    name: str
    options: dict[str, str]

    @classmethod
    def of(cls, text: str) -> Self:
        """NAME,KEY=VALUE,KEY=VALUE. A value may have commas of its own."""
        name, *pairs = re.split(r",(?=[\w-]+=)", text.strip())
        return cls(text.strip(), name, dict(pair.split("=", 1) for pair in pairs))


@dataclass(frozen=True)
class Trial:
    model: Model
    case: Case
    wheel: Subject
    backend: Backend
    threads: int


@dataclass(frozen=True)
class BenchPlan:
    models: list[Model]
    wheels: list[Subject]
    extras: list[Subject]  # installed beside each wheel
    trials: list[Trial]
    limits: Limits
    runtimes: Runtimes

    def name_of(self, wheel: Subject) -> str:
        """The file's name, or its path where two builds have one name."""
        counts = Counter(each.path.name for each in (*self.wheels, *self.extras))
        return wheel.path.name if counts[wheel.path.name] == 1 else str(wheel.path)


def make_plan(
    model_files: Paths,
    wheel_files: Paths,
    extra_files: Paths,
    backend_texts: Sequence[str],
    threads: Sequence[int],
    limits: Limits,
    runtimes: Runtimes,
    shapes: Shapes | None,
) -> BenchPlan:
    models = read_all(as_list(model_files), runtimes, shapes)
    if not models:
        raise UsageError("Give a model to time.")
    given, needed = with_bundles(as_list(wheel_files), models, runtimes)
    wheels, needed = _read_wheels(given, runtimes), [*needed, *as_list(extra_files)]
    extras = _read_wheels(needed, runtimes) if needed else []
    backends = [Backend.of(text) for text in dict.fromkeys(backend_texts)]
    for wheel in wheels:
        if not wheel.runtime:
            raise UsageError(
                f"{wheel.path} is not a runtime's wheel. Give what a runtime needs with --with, "
                "and a runtime's own recipe with --recipe."
            )
        if not any(model.is_for(wheel) for model in models):
            raise UsageError(f"{wheel.path} reads none of the models. Leave it out, or add one.")
    for model in models:
        if not any(map(model.is_for, wheels)):
            raise UsageError(f"No wheel reads {model.info.file}. Add one with --wheel, or leave it out.")
    for backend in backends:
        if not any(_takes(wheel, backend) for wheel in wheels):
            helps = {f"{w.runtime.name} takes {w.runtime.backends_help}" for w in wheels if w.runtime}
            raise UsageError(f"No wheel has a backend such as {backend.name!r}: {'; '.join(sorted(helps))}.")
    trials = [
        Trial(model, case, wheel, backend, count)
        for model in models
        for case in model.cases
        for wheel in wheels
        if wheel.runtime and model.is_for(wheel)
        for backend in [each for each in backends if _takes(wheel, each)]
        or [Backend.of(wheel.runtime.default_backend)]
        for count in dict.fromkeys(threads)
    ]
    return BenchPlan(models, wheels, extras, trials, limits, runtimes)


def _takes(wheel: Subject, backend: Backend) -> bool:
    return bool(wheel.runtime and wheel.runtime.backends.fullmatch(backend.name))


def _read_wheels(files: Sequence[str | Path], runtimes: Runtimes) -> list[Subject]:
    if not files:
        raise UsageError("Give a runtime's wheel with --wheel.")
    for file in files:
        if Path(file).suffix.lower() != ".whl":
            raise UsageError(f"{file} is not a wheel. Give a .whl file, or a bundle's folder.")
    wheels = read_subjects(files, runtimes)
    for wheel in wheels:
        for fault in wheel.faults:
            raise UsageError(f"{wheel.path}: {fault.subject or 'It'} {fault.cause} {fault.remedy}")
    return wheels
