"""The operations behind the commands. Nothing here prints."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from wheelforge import deliver, host
from wheelforge.cache import Cache, CacheUsage
from wheelforge.deliver import Artifact
from wheelforge.errors import StepError, UsageError, WheelforgeError
from wheelforge.execute import Executor, Observer, Outcome
from wheelforge.fetch import Download
from wheelforge.inspection import Inspection, read_any, sum_up
from wheelforge.projects import request_for
from wheelforge.record import no_proof_reason
from wheelforge.request import Options, Planned
from wheelforge.runners import Runner, choose_runner
from wheelforge.settings import Settings, load_settings
from wheelforge.step import Phase, in_order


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
    settings = settings or load_settings()
    cache = Cache(settings.cache)
    planned = request_for(recipe, settings, **options).plan(host.architecture())
    missing = in_order(planned.steps, skip=lambda step: cache.has(step.key))
    to_run = {step.key for step in missing}
    steps = [
        PlannedStep(step.phase, step.title, step.key, step.key in to_run) for step in in_order(planned.steps)
    ]
    unproved = [f"The proof is not run: {no_proof_reason(goal)}." for goal in planned.goals if not goal.proof]
    unsettled = ["The project has yet to say all that it requires, so more may be fetched."]
    return Plan(
        planned.recipe.name,
        planned.recipe.version,
        runner=host.runner_name(settings.runner),
        files=[PlannedFile(goal.arch, goal.python, goal.proof is not None) for goal in planned.goals],
        steps=sorted(steps, key=lambda step: list(Phase).index(step.phase)),
        download_bytes=sum(step.pin.size for step in missing if isinstance(step, Download)),
        notes=planned.notes + unproved + unsettled * any(goal.awaits for goal in planned.goals),
    )


def build(
    recipe: str | Path,
    *,
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
    **options: Unpack[Options],
) -> BuildResult:
    """Build, audit, prove and deliver a recipe or a Python project. Raises UsageError, or BuildError."""
    started = time.monotonic()
    settings = settings or load_settings()
    cache, outcome = Cache(settings.cache), Outcome()
    request = request_for(recipe, settings, **options)
    planned = request.plan(host.architecture())  # a bad request is refused before anything starts
    runner = choose_runner(settings, planned.recipe, observer)
    deliver.prepare(settings.out)
    artifacts = []
    with cache.in_use():
        if not request.probe or Executor(settings, 1, observer, outcome).run([request.probe]):
            if request.probe or runner.architecture != host.architecture():
                planned = request.plan(runner.architecture)
            planned, early = _settle(planned, request.plan, runner, outcome)
            goals = [goal for goal in planned.goals if not goal.awaits]
            for goal in goals:
                deliver.discard_if_damaged(goal, cache)
            steps = [step for goal in goals for step in goal.steps]
            runner.run(steps, planned.recipe.megabytes_per_job, outcome)
            outcome.failures[:0] = early
            finished = [goal for goal in goals if all(cache.has(step.key) for step in goal.steps)]
            if outcome.failures and planned.recipe.all_or_nothing:
                finished = []
            artifacts = [deliver.deliver(planned, goal, cache, settings.out) for goal in finished]
    outcome.spend("total", time.monotonic() - started)
    name, version = planned.recipe.name, planned.recipe.version
    notes = planned.notes + outcome.notes
    result = BuildResult(name, version, artifacts, notes, outcome.jobs, outcome.seconds)
    if outcome.failures:
        raise BuildError(outcome.failures, result)
    return result


def _settle(
    planned: Planned, plan_again: Callable[[str], Planned], runner: Runner, outcome: Outcome
) -> tuple[Planned, list[StepError]]:
    """Run what the goals await, until those that still await something are those that failed.

    The failures are returned apart, since a runner that finds some in `outcome` does not go on.
    """
    tried: set[str] = set()
    failures: list[StepError] = []
    while steps := [goal.awaits for goal in planned.goals if goal.awaits and goal.awaits.key not in tried]:
        tried |= {step.key for step in steps}
        runner.run(steps, planned.recipe.megabytes_per_job, outcome)
        failures += outcome.failures
        outcome.failures.clear()
        planned = plan_again(runner.architecture)
    if not failures and any(goal.awaits for goal in planned.goals):
        raise WheelforgeError("The cache changed during the build. Run it again.")
    return planned, failures


def build_image(*, settings: Settings | None = None, observer: Observer = lambda event: None) -> str:
    """Build the toolchain image unless Docker has it, and return its tag."""
    from wheelforge.docker import DockerRunner  # slow to import

    settings, outcome = settings or load_settings(), Outcome()
    runner = DockerRunner(settings, observer)
    with Cache(settings.cache).in_use():
        if tag := runner.image(outcome):
            return tag
    raise outcome.failures[0]


def inspect(model: str | Path, *, html: str | Path | None = None) -> Inspection:
    """Sum up a model, and write its page to `html` if given. Raises UsageError for what is not a model."""
    recipe, info = read_any(model)
    found = sum_up(recipe, info)
    if html is not None:
        from wheelforge.inspection.page import write_page  # slow to import

        write_page(html, found, info)
    return found


def cache_info(*, settings: Settings | None = None) -> CacheUsage:
    """What the cache holds."""
    return Cache((settings or load_settings()).cache).usage()


def cache_prune(*, days: float = 30, settings: Settings | None = None) -> CacheUsage:
    """Remove what no build has used for `days`; 0 removes everything. Returns what was removed."""
    if not days >= 0:
        raise UsageError(f"The age must be 0 days or more, not {days}.")
    return Cache((settings or load_settings()).cache).prune(days)
