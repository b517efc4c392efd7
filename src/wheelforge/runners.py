"""A runner makes planned steps appear in the cache, on this machine or in a container."""

import sys
from collections.abc import Sequence
from typing import Protocol

from wheelforge import host
from wheelforge.errors import UsageError
from wheelforge.execute import Executor, Observer, Outcome
from wheelforge.recipe import Recipe
from wheelforge.settings import Settings
from wheelforge.step import Step


class Runner(Protocol):
    architecture: str  # that the tools will run on

    def run(self, goals: Sequence[Step], megabytes_per_job: int, outcome: Outcome) -> None: ...


class LocalRunner:
    def __init__(self, settings: Settings, observer: Observer) -> None:
        host.require_supported_host()
        self.architecture = host.architecture()
        self._settings = settings
        self._observer = observer

    def run(self, goals: Sequence[Step], megabytes_per_job: int, outcome: Outcome) -> None:
        outcome.jobs = self._settings.jobs or host.default_jobs(megabytes_per_job)
        Executor(self._settings, outcome.jobs, self._observer, outcome).run(goals)


def choose_runner(settings: Settings, recipe: Recipe, observer: Observer) -> Runner:
    if sys.platform != "win32":  # there, a container sees the cache at a path of our choosing
        host.require_plain_path(settings.cache, recipe.builder)
    if host.runner_name(settings.runner) == "local":
        return LocalRunner(settings, observer)
    if recipe.builder == "bazel" and settings.bazel_remote_cache:
        raise UsageError(
            "A container has no network to reach bazel-remote-cache. Unset it, or use --runner local."
        )
    from wheelforge.docker import DockerRunner  # slow to import

    return DockerRunner(settings, observer)
