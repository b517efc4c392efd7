"""The operations behind the commands. Nothing here prints."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from wheelforge.engine import host
from wheelforge.engine.cache import CacheUsage
from wheelforge.engine.context import Context, Observer
from wheelforge.engine.execute import execute
from wheelforge.engine.step import Phase, Step, in_order
from wheelforge.errors import StepError, UsageError, WheelforgeError
from wheelforge.inputs.fetch import Download
from wheelforge.pipeline import deliver
from wheelforge.pipeline.deliver import Artifact
from wheelforge.pipeline.planning import Planned
from wheelforge.pipeline.projects import request_for
from wheelforge.pipeline.record import no_proof_reason
from wheelforge.pipeline.request import Options
from wheelforge.pipeline.runner import Runner
from wheelforge.settings import Settings


@dataclass(frozen=True)
class PlannedStep:
    phase: Phase
    step: str
    key: str
    will_run: bool


@dataclass(frozen=True)
class PlannedFile:
    arch: str  # "any" for an sdist
    python: str | None  # None for an archive or an sdist
    will_prove: bool


@dataclass(frozen=True)
class Plan:
    recipe: str
    version: str
    runner: str
    files: list[PlannedFile]
    steps: list[PlannedStep]
    download_bytes: int
    notes: list[str]


@dataclass(frozen=True)
class BuildResult:
    recipe: str
    version: str
    artifacts: list[Artifact]
    notes: list[str]
    jobs: int | None  # None if no container had to start
    seconds: dict[str, float]  # wall time of each phase that had work, and the total


class BuildError(WheelforgeError):
    """Steps failed. `result` holds the files that did not depend on them, which were delivered."""

    def __init__(self, failures: list[StepError], result: BuildResult) -> None:
        notes = [] if result.artifacts else result.notes  # they may be the cause, and no summary has them
        super().__init__("\n\n".join(map(str, [*failures, *notes])))
        self.failures = failures
        self.result = result


def plan(recipe: str | Path, *, settings: Settings | None = None, **options: Unpack[Options]) -> Plan:
    """Say what `build` would do, and change nothing."""
    context = Context.of(settings)
    planned = request_for(recipe, context, **options).plan(host.architecture())
    missing = in_order(planned.steps, skip=lambda step: context.cache.has(step.key))
    to_run = {step.key for step in missing}
    steps = [
        PlannedStep(step.phase, step.title, step.key, step.key in to_run) for step in in_order(planned.steps)
    ]
    notes = [f"The proof is not run: {no_proof_reason(goal)}." for goal in planned.goals if not goal.proof]
    if any(goal.awaits for goal in planned.goals):
        notes.append("The project has yet to say all that it requires, so more may be fetched.")
    return Plan(
        planned.name,
        planned.version,
        runner=host.runner_name(context.settings.runner),
        files=[PlannedFile(goal.arch, goal.python, goal.proof is not None) for goal in planned.goals],
        steps=sorted(steps, key=lambda step: list(Phase).index(step.phase)),
        download_bytes=sum(step.pin.size for step in missing if isinstance(step, Download)),
        notes=planned.notes + notes,
    )


def build(
    recipe: str | Path,
    *,
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
    **options: Unpack[Options],
) -> BuildResult:
    """Build, audit, prove and deliver a recipe or a Python project. Raises UsageError, or BuildError."""
    (result,) = build_all([(recipe, options)], settings=settings, observer=observer)
    return result


def build_all(
    builds: Sequence[tuple[str | Path, Options]],
    *,
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
    into: Path | None = None,
) -> list[BuildResult]:
    """As `build`, for several side by side. A BuildError has all the failures, and the first result.

    With `into`, the files go there, and a project's copy still leaves out `settings.out`.
    """
    started, context = time.monotonic(), Context.of(settings, observer)
    requests = [request_for(name, context, **options) for name, options in builds]
    # A bad request is refused before anything starts.
    plans = [each.plan(host.architecture()) for each in requests]
    context = (
        replace(context, settings=context.settings.model_copy(update={"out": into})) if into else context
    )
    runner = Runner(context, max((each.builder for each in plans), key="bazel".__eq__))
    deliver.prepare(context.settings.out)
    delivered: list[list[Artifact]] = [[] for _ in plans]
    copies = [step.key for each in plans for step in in_order(each.steps) if step.transient]
    with context.cache.in_use(), context.cache.for_now(copies):
        probes = [each.probe for each in requests if each.probe]
        if not (failures := execute(probes, context) if probes else []):
            if probes or runner.architecture != host.architecture():
                plans = [each.plan(runner.architecture) for each in requests]
            plans, failures = _settle(plans, [each.plan for each in requests], runner)
            delivered = _finish(plans, runner, context, failures)
    outcome = context.outcome
    outcome.spend("total", time.monotonic() - started)
    results = [
        BuildResult(
            each.name, each.version, artifacts, each.notes + outcome.notes, outcome.jobs, outcome.seconds
        )
        for each, artifacts in zip(plans, delivered, strict=True)
    ]
    if failures:
        raise BuildError(failures, results[0])
    return results


def _settle(
    plans: list[Planned], planners: list[Callable[[str], Planned]], runner: Runner
) -> tuple[list[Planned], list[StepError]]:
    """Run what the goals await, until those that still await something are those that failed."""
    tried: set[str] = set()
    failures: list[StepError] = []

    def awaited(planned: Planned) -> list[Step]:
        return [goal.awaits for goal in planned.goals if goal.awaits]

    while steps := [step for planned in plans for step in awaited(planned) if step.key not in tried]:
        # Questions come first, so that all that compiles does so side by side.
        steps = [step for step in steps if not step.compiles] or steps
        tried |= {step.key for step in steps}
        failures += runner.run(steps, max(each.megabytes_per_job for each in plans))
        plans = [
            again(runner.architecture) if awaited(old) else old
            for old, again in zip(plans, planners, strict=True)
        ]
    if not failures and any(map(awaited, plans)):
        raise WheelforgeError("The cache changed during the build. Run it again.")
    return plans, failures


def _finish(
    plans: list[Planned], runner: Runner, context: Context, failures: list[StepError]
) -> list[list[Artifact]]:
    """Run the settled goals, add to `failures`, and deliver the goals that passed."""
    cache, goals = context.cache, [goal for planned in plans for goal in planned.goals if not goal.awaits]
    for goal in goals:
        deliver.discard_if_damaged(goal, cache)
    steps = [step for goal in goals for step in goal.steps]
    failures += runner.run(steps, max(each.megabytes_per_job for each in plans))
    delivered, proved = [], []
    for planned in plans:
        passed = [
            goal
            for goal in planned.goals
            if not goal.awaits and all(cache.has(step.key) for step in goal.steps)
        ]
        passed = [] if failures and planned.all_or_nothing else passed
        delivered.append([deliver.deliver(planned, goal, cache, context.settings.out) for goal in passed])
        proved += [
            goal.audit for goal, each in zip(passed, delivered[-1], strict=True) if each.proof == "passed"
        ]
    runner.share(proved)
    return delivered


def build_image(*, settings: Settings | None = None, observer: Observer = lambda event: None) -> str:
    """Build the toolchain image unless Docker has it, and return its tag."""
    from wheelforge.pipeline.docker import DockerRunner  # slow to import

    context = Context.of(settings, observer)
    runner = DockerRunner(context)
    with context.cache.in_use():
        return runner.image()


def cache_info(*, settings: Settings | None = None) -> CacheUsage:
    """What the cache holds."""
    return Context.of(settings).cache.usage()


def cache_prune(*, days: float = 30, settings: Settings | None = None) -> CacheUsage:
    """Remove what no build has used for `days`; 0 removes everything. Returns what was removed."""
    if not days >= 0:
        raise UsageError(f"The age must be 0 days or more, not {days}.")
    return Context.of(settings).cache.prune(days)
