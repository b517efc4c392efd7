"""A runner makes planned steps appear in the cache, on this machine or in a container."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Protocol

from wheelforge.engine import host
from wheelforge.engine.context import Context
from wheelforge.engine.execute import execute
from wheelforge.engine.step import Step
from wheelforge.errors import StepError, UsageError


class Runner(Protocol):
    architecture: str  # that the tools will run on

    def run(self, goals: Sequence[Step], megabytes_per_job: int) -> list[StepError]:
        """Have the cache hold `goals`, and return the failures."""


class LocalRunner:
    def __init__(self, context: Context) -> None:
        self.architecture = host.architecture()
        self._context = context

    def run(self, goals: Sequence[Step], megabytes_per_job: int) -> list[StepError]:
        context = self._context
        context.outcome.jobs = context.settings.jobs or host.default_jobs(megabytes_per_job)
        return execute(goals, context, context.outcome.jobs)


class SharingRunner:
    """Takes compiled steps from the remote cache, has `runner` do the rest, and uploads what is new.

    All that happens on this machine, since a container has no network.
    """

    def __init__(self, runner: Runner, context: Context) -> None:
        self.architecture = runner.architecture
        self._runner, self._context = runner, context

    def run(self, goals: Sequence[Step], megabytes_per_job: int) -> list[StepError]:
        if all(self._context.cache.has(goal.key) for goal in goals):  # a rebuild waits for no server
            return self._runner.run(goals, megabytes_per_job)
        from wheelforge.engine.sharing.remote import RemoteCache  # slow to import

        with contextlib.closing(RemoteCache(self._context)) as remote:
            remote.pull(goals)
            failures = self._runner.run(goals, megabytes_per_job)
            remote.push(goals)
        return failures


def choose_runner(context: Context, builder: str) -> Runner:
    runner = _plain_runner(context, builder)
    if context.settings.remote_cache and not context.settings.offline:
        return SharingRunner(runner, context)
    return runner


def _plain_runner(context: Context, builder: str) -> Runner:
    settings = context.settings
    if sys.platform != "win32":  # there, a container sees the cache at a path of our choosing
        host.require_plain_path(settings.cache, builder)
    if host.runner_name(settings.runner) == "local":
        host.require_supported_host()
        return LocalRunner(context)
    if builder == "bazel" and settings.bazel_remote_cache:
        raise UsageError(
            "A container has no network to reach bazel-remote-cache. Unset it, or use --runner local."
        )
    from wheelforge.pipeline.docker import DockerRunner  # slow to import

    return DockerRunner(context)
