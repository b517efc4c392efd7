"""The operations behind the commands. Nothing here prints."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge import catalog, deliver, host
from wheelforge.cache import Cache, CacheUsage
from wheelforge.deliver import Artifact
from wheelforge.errors import StepError, UsageError, WheelforgeError, unknown
from wheelforge.execute import Executor, Observer
from wheelforge.fetch import Download
from wheelforge.planning import DRIVERS, Goal, plan_goals
from wheelforge.recipe import Recipe, builtin_recipes, load_recipe
from wheelforge.record import no_proof_reason
from wheelforge.settings import Settings, load_settings, split_list
from wheelforge.step import Phase, in_order

Names = str | Sequence[str]  # a list, or one string with commas


@dataclass(frozen=True)
class RecipeInfo:
    name: str
    version: str
    description: str
    pythons: dict[str, list[str]]  # by architecture


@dataclass(frozen=True)
class PlannedStep:
    phase: Phase
    step: str
    key: str
    will_run: bool


@dataclass(frozen=True)
class PlannedFile:
    arch: str
    python: str | None  # None for an archive
    will_prove: bool


@dataclass(frozen=True)
class Plan:
    recipe: str
    version: str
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
    jobs: int
    seconds: dict[str, float]  # wall time of each phase that had work, and the total


class BuildError(WheelforgeError):
    """Steps failed. `result` holds the files that did not depend on them, which were delivered."""

    def __init__(self, failures: list[StepError], result: BuildResult) -> None:
        super().__init__("\n\n".join(str(failure) for failure in failures))
        self.failures = failures
        self.result = result


def list_recipes() -> list[RecipeInfo]:
    return [
        RecipeInfo(
            recipe.name,
            recipe.version,
            recipe.description,
            {arch: catalog.pythons(catalog.find_target(arch)) for arch in recipe.architectures},
        )
        for recipe in map(load_recipe, builtin_recipes())
    ]


def plan(
    recipe: str | Path,
    *,
    arch: Names = (),
    python: Names = (),
    builder: str | None = None,
    settings: Settings | None = None,
) -> Plan:
    """Say what `build` would do, and change nothing."""
    cache = _cache(settings)
    loaded, goals, notes = _request(recipe, arch, python, builder)
    ends = [step for goal in goals for step in goal.steps]
    missing = in_order(ends, skip=lambda step: cache.has(step.key))
    to_run = {step.key for step in missing}
    steps = [PlannedStep(step.phase, step.title, step.key, step.key in to_run) for step in in_order(ends)]
    return Plan(
        loaded.name,
        loaded.version,
        files=[PlannedFile(goal.target.name, goal.python, goal.proof is not None) for goal in goals],
        steps=sorted(steps, key=lambda step: list(Phase).index(step.phase)),
        download_bytes=sum(step.pin.size for step in missing if isinstance(step, Download)),
        notes=notes + [f"The proof is not run: {no_proof_reason(goal)}." for goal in goals if not goal.proof],
    )


def build(
    recipe: str | Path,
    *,
    arch: Names = (),
    python: Names = (),
    builder: str | None = None,
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
) -> BuildResult:
    """Build, audit, prove and deliver. Raises UsageError before any download, or BuildError."""
    started = time.monotonic()
    settings = settings or load_settings()
    loaded, goals, notes = _request(recipe, arch, python, builder)
    host.require_supported_host()
    host.require_plain_path(settings.cache)
    jobs = settings.jobs or host.job_count(loaded.megabytes_per_job, host.cores(), host.free_megabytes())
    cache = Cache(settings.cache)
    executor = Executor(cache, settings, jobs, observer)
    deliver.prepare(settings.out)
    with cache.in_use():
        for goal in goals:
            deliver.discard_if_damaged(goal, cache)
        executor.run([step for goal in goals for step in goal.steps])
        finished = [goal for goal in goals if all(cache.has(step.key) for step in goal.steps)]
        artifacts = [deliver.deliver(loaded, goal, cache, settings.out) for goal in finished]
    seconds = executor.seconds | {"total": round(time.monotonic() - started, 2)}
    result = BuildResult(loaded.name, loaded.version, artifacts, notes, jobs, seconds)
    if executor.failures:
        raise BuildError(executor.failures, result)
    return result


def cache_info(*, settings: Settings | None = None) -> CacheUsage:
    return _cache(settings).usage()


def cache_prune(*, days: float = 30, settings: Settings | None = None) -> CacheUsage:
    """Remove what no build has used for `days`; 0 removes everything. Returns what was removed."""
    if not days >= 0:
        raise UsageError(f"The age must be 0 days or more, not {days}.")
    return _cache(settings).prune(days)


def _cache(settings: Settings | None) -> Cache:
    return Cache((settings or load_settings()).cache)


def _request(
    name: str | Path, arch: Names, python: Names, builder: str | None
) -> tuple[Recipe, list[Goal], list[str]]:
    recipe = load_recipe(name)
    if builder is not None:
        if builder.lower() not in DRIVERS:
            raise UsageError(unknown("builder", builder, DRIVERS))
        recipe = recipe.model_copy(update={"builder": builder.lower()})
    return recipe, *plan_goals(
        recipe, _names("architecture", arch), _names("Python version", python), "x86_64"
    )


def _names(what: str, value: Names) -> list[str]:
    items = [value] if isinstance(value, str) else value
    names = [name for item in items for name in split_list(str(item))]
    if items and not names:  # an unset shell variable must not pass for the default
        raise UsageError(f"The {what} is empty. Give one, or leave the option out.")
    return names
