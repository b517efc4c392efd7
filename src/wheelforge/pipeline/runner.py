"""Make planned steps appear in the cache: on this machine or in a container, or from the remote cache."""

import contextlib
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from wheelforge.engine import host
from wheelforge.engine.context import Context
from wheelforge.engine.execute import execute
from wheelforge.engine.step import Step
from wheelforge.errors import StepError, UsageError

if TYPE_CHECKING:
    from wheelforge.engine.sharing.remote import RemoteCache


class Runner:
    def __init__(self, context: Context, builder: str) -> None:
        self._context, self._docker, settings = context, None, context.settings
        self._remote: RemoteCache | None = None  # once there has been work
        if sys.platform != "win32":  # there, a container sees the cache at a path of our choosing
            host.require_plain_path(settings.cache, builder)
        if host.runner_name(settings.runner) == "local":
            host.require_supported_host()
        elif builder == "bazel" and settings.bazel_remote_cache:
            raise UsageError(
                "A container has no network to reach bazel-remote-cache. Unset it, or use --runner local."
            )
        else:
            from wheelforge.pipeline.docker import DockerRunner  # slow to import

            self._docker = DockerRunner(context)
        self.architecture = self._docker.architecture if self._docker else host.architecture()  # of the tools

    def run(self, goals: Sequence[Step], megabytes_per_job: int) -> list[StepError]:
        """Have the cache hold `goals`, and return the failures. Only this machine reaches the server."""
        settings, cache = self._context.settings, self._context.cache
        # An unchanged rebuild waits for no server.
        if settings.remote_cache and not settings.offline and not all(cache.has(goal.key) for goal in goals):
            from wheelforge.engine.sharing.remote import RemoteCache  # slow to import

            self._remote = self._remote or RemoteCache(self._context)
            with contextlib.closing(self._remote):
                self._remote.pull(goals)
        if self._docker:
            return self._docker.run(goals, megabytes_per_job)
        jobs = self._context.outcome.jobs = self._context.settings.jobs or host.job_count(megabytes_per_job)
        return execute(goals, self._context, jobs)

    def share(self, proved: Sequence[Step]) -> None:
        """Upload what led to proved files, and no more, so that a bad build cannot reach other machines."""
        if self._remote:
            with contextlib.closing(self._remote):
                self._remote.push(proved)
