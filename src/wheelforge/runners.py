"""A runner makes planned steps appear in the cache, on this machine or in a container."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Protocol

from wheelforge import host
from wheelforge.cache import Cache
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


class SharingRunner:
    """Takes compiled steps from the remote cache, has `runner` do the rest, and uploads what is new.

    All that happens on this machine, since a container has no network.
    """

    def __init__(self, runner: Runner, settings: Settings, observer: Observer) -> None:
        self.architecture = runner.architecture
        self._runner = runner
        self._settings = settings
        self._observer = observer

    def run(self, goals: Sequence[Step], megabytes_per_job: int, outcome: Outcome) -> None:
        cache = Cache(self._settings.cache)
        if all(cache.has(goal.key) for goal in goals):  # an unchanged rebuild waits for no server
            self._runner.run(goals, megabytes_per_job, outcome)
            return
        from wheelforge.sharing.remote import RemoteCache  # slow to import

        with contextlib.closing(RemoteCache(self._settings, self._observer, outcome)) as remote:
            remote.pull(goals)
            self._runner.run(goals, megabytes_per_job, outcome)
            remote.push(goals)


def choose_runner(settings: Settings, recipe: Recipe, observer: Observer) -> Runner:
    runner = _plain_runner(settings, recipe, observer)
    return (
        SharingRunner(runner, settings, observer)
        if settings.remote_cache and not settings.offline
        else runner
    )


def _plain_runner(settings: Settings, recipe: Recipe, observer: Observer) -> Runner:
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
