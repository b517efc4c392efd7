"""The Docker runner: downloads happen here, and every other step in one container with no network."""

import json
import os
import sys
import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from docker.types import Mount

from wheelforge._util.files import remove
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context, Event
from wheelforge.engine.execute import execute, make
from wheelforge.engine.schedule import pending
from wheelforge.engine.step import Phase, Step, in_order
from wheelforge.errors import StepError, WheelforgeError
from wheelforge.inputs.fetch import apt, snapshot
from wheelforge.pipeline.docker import engine, image
from wheelforge.pipeline.docker.inside import Ending, pack
from wheelforge.targets.target import find_target

_INSIDE = ["/opt/wheelforge/bin/python3", "-I", "-c", f"from {__name__}.inside import main; main()"]


class DockerRunner:
    def __init__(self, context: Context) -> None:
        self._context, self._settings, self._cache = context, context.settings, context.cache
        self._client, machine, rootless = engine.connect()
        self.architecture = find_target(machine).name
        # A rootless engine maps its root to the calling user, and any other user to a stranger.
        self._user = None if rootless or sys.platform == "win32" else f"{os.getuid()}:{os.getgid()}"

    def image(self) -> str:
        """Build the toolchain image unless the engine has it, and return its tag. Raises StepError."""
        context = self._context
        with engine.errors_explained():
            self._require_online(unless=self._settings.base_image)
            tag = image.tag(self._client, self._settings.base_image, self.architecture)
            if image.exists(self._client, tag):
                return tag
            self._require_online(unless=tag)
            runtime = image.runtime(self.architecture)
            make(runtime, context)
            started = time.monotonic()
            context.observer(Event(Phase.IMAGE, f"image {tag}", "running"))
            try:
                image.build(self._client, tag, runtime, context)
            except StepError:
                context.observer(Event(Phase.IMAGE, f"image {tag}", "failed"))
                raise
            finally:
                context.outcome.spend(Phase.IMAGE, time.monotonic() - started)
            context.observer(Event(Phase.IMAGE, f"image {tag}", "done"))
            return tag

    def run(self, goals: Sequence[Step], megabytes_per_job: int) -> list[StepError]:
        self._cache.touch(step.key for step in in_order(goals))
        missing = pending(goals, self._cache, self._context.outcome.notes)
        if not missing:
            return []
        try:
            tag = self.image()
        except StepError as error:
            return [error]
        settings, downloads = self._settings, [step for step in missing if step.on_host]
        with engine.errors_explained():
            if downloads and not (settings.offline or settings.debian_mirror or apt.mirrors()):
                mirrors = json.loads("".join(engine.run(self._client, tag, [*_INSIDE, "mirrors"])))
                places = {"debian_mirror": tuple(mirrors), "debian_snapshot": snapshot.address(settings)}
                settings = settings.model_copy(update=places)
            failures = execute(downloads, replace(self._context, settings=settings))
            return failures or self._run_inside(tag, goals, megabytes_per_job)

    def _require_online(self, unless: str) -> None:
        if self._settings.offline and not image.exists(self._client, unless):
            raise WheelforgeError(f"Docker lacks the image {unless}. Run `wheelforge image` once online.")

    def _run_inside(self, tag: str, goals: Sequence[Step], megabytes_per_job: int) -> list[StepError]:
        cache = Cache(self._inside(self._cache.path, "/cache"))
        mounts = [Mount(cache.root.as_posix(), str(self._cache.root), type="bind")]
        settings = {"cache": cache.path.as_posix(), "jobs": self._settings.jobs, "offline": True}
        settings["runner"] = "docker"  # so that steps know whose files they see
        if disk_cache := self._settings.bazel_disk_cache:
            disk_cache.mkdir(parents=True, exist_ok=True)
            settings["bazel_disk_cache"] = inside = self._inside(disk_cache, "/bazel-cache").as_posix()
            mounts.append(Mount(inside, str(disk_cache), type="bind"))
        name = f"container-{uuid.uuid4().hex}"
        command = [*_INSIDE, "run", (cache.work / name).as_posix()]
        lines = engine.run(self._client, tag, command, mounts=mounts, user=self._user)
        other_lines, failures = [], None
        try:
            pack((list(goals), settings, megabytes_per_job), self._cache.work / name)
            for line in lines:
                if not line.startswith('{"'):
                    other_lines.append(line.strip())
                elif "state" in (message := json.loads(line)):
                    self._context.observer(Event(**message | {"phase": Phase(message["phase"])}))
                else:
                    failures = self._absorb(Ending(**message))
        finally:
            lines.close()  # removes the container
            remove(self._cache.work / name)
        if failures is None:
            raise WheelforgeError(
                f"The build container stopped early: {' '.join(other_lines[-1:]) or 'it was killed'}. "
                f"Check that Docker is on this machine, has the memory, and may share {self._cache.path}."
            )
        return failures

    def _absorb(self, ending: Ending) -> list[StepError]:
        outcome = self._context.outcome
        outcome.jobs = ending.jobs
        outcome.notes += ending.notes
        for phase, seconds in ending.seconds.items():
            outcome.spend(phase, seconds)
        logs = self._cache.logs
        return [StepError(step, cause, logs / log if log else None) for step, cause, log in ending.failures]

    @staticmethod
    def _inside(folder: Path, on_windows: str) -> Path:
        """A folder's path in the container: the same, where it can be, so that ccache serves both runners."""
        return Path(on_windows) if sys.platform == "win32" else folder
