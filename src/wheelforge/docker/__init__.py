"""The Docker runner: downloads happen here, and every other step in one container with no network."""

import json
import os
import sys
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from docker.types import Mount

from wheelforge import catalog
from wheelforge.cache import Cache, remove
from wheelforge.docker import engine, image, parcel
from wheelforge.errors import StepError, WheelforgeError
from wheelforge.execute import Event, Executor, Observer, Outcome
from wheelforge.fetch import apt
from wheelforge.pending import pending
from wheelforge.settings import Settings
from wheelforge.step import Phase, Step, in_order

_INSIDE = ["/opt/wheelforge/bin/python3", "-I", "-m", "wheelforge.docker.inside"]


class DockerRunner:
    def __init__(self, settings: Settings, observer: Observer) -> None:
        self._settings = settings
        self._observer = observer
        self._cache = Cache(settings.cache)
        self._client, info = engine.connect()
        self.architecture = catalog.find_target(info["Architecture"]).name
        # A rootless engine maps its root to the calling user, and any other user to a stranger.
        rootless = "name=rootless" in info.get("SecurityOptions", ())
        self._user = None if rootless or sys.platform == "win32" else f"{os.getuid()}:{os.getgid()}"

    def image(self, outcome: Outcome) -> str | None:
        """Build the toolchain image unless the engine has it. Returns its tag, or None on a failure."""
        with engine.errors_explained():
            self._require_online(unless=self._settings.base_image)
            tag = image.tag(self._client, self._settings.base_image, self.architecture)
            if image.exists(self._client, tag):
                return tag
            self._require_online(unless=tag)
            runtime = image.runtime(self.architecture)
            if not Executor(self._settings, 1, self._observer, outcome).run(runtime):
                return None
            started = time.monotonic()
            self._observer(Event(Phase.IMAGE, f"image {tag}", "running"))
            try:
                image.build(self._client, tag, runtime, self._settings, self._observer)
            except StepError as error:
                outcome.failures.append(error)
            outcome.spend(Phase.IMAGE, time.monotonic() - started)
            self._observer(Event(Phase.IMAGE, f"image {tag}", "failed" if outcome.failures else "done"))
            return None if outcome.failures else tag

    def run(self, goals: Sequence[Step], megabytes_per_job: int, outcome: Outcome) -> None:
        self._cache.touch(step.key for step in in_order(goals))
        missing = pending(goals, self._cache, outcome.notes)
        if not missing or not (tag := self.image(outcome)):
            return
        settings, downloads = self._settings, [step for step in missing if step.on_host]
        with engine.errors_explained():
            if downloads and not (settings.offline or settings.debian_mirror or apt.all_mirrors()):
                mirrors = json.loads("".join(engine.run(self._client, tag, [*_INSIDE, "mirrors"])))
                settings = settings.model_copy(update={"debian_mirror": tuple(mirrors)})
            if Executor(settings, 1, self._observer, outcome).run(downloads):
                self._run_inside(tag, goals, megabytes_per_job, outcome)

    def _require_online(self, unless: str) -> None:
        if self._settings.offline and not image.exists(self._client, unless):
            raise WheelforgeError(f"Docker lacks the image {unless}. Run `wheelforge image` once online.")

    def _run_inside(self, tag: str, goals: Sequence[Step], megabytes_per_job: int, outcome: Outcome) -> None:
        cache = Cache(self._inside(self._cache.path, "/cache"))
        mounts = [Mount(cache.root.as_posix(), str(self._cache.root), type="bind")]
        settings = {"cache": cache.path.as_posix(), "jobs": self._settings.jobs, "offline": True}
        if disk_cache := self._settings.bazel_disk_cache:
            disk_cache.mkdir(parents=True, exist_ok=True)
            settings["bazel_disk_cache"] = inside = self._inside(disk_cache, "/bazel-cache").as_posix()
            mounts.append(Mount(inside, str(disk_cache), type="bind"))
        name = f"container-{uuid.uuid4().hex}"
        command = [*_INSIDE, "run", (cache.work / name).as_posix()]
        lines = engine.run(self._client, tag, command, mounts=mounts, user=self._user)
        other_lines, finished = [], False
        try:
            parcel.pack((list(goals), settings, megabytes_per_job), self._cache.work / name)
            for line in lines:
                if not line.startswith('{"'):
                    other_lines.append(line.strip())
                elif "state" in (message := json.loads(line)):
                    self._observer(Event(**message | {"phase": Phase(message["phase"])}))
                else:
                    finished = True
                    outcome.absorb(message, self._cache.logs)
        finally:
            lines.close()  # removes the container
            remove(self._cache.work / name)
        if not finished:
            raise WheelforgeError(
                f"The build container stopped early: {' '.join(other_lines[-1:]) or 'it was killed'}. "
                f"Check that Docker is on this machine, has the memory, and may share {self._cache.path}."
            )

    @staticmethod
    def _inside(folder: Path, on_windows: str) -> Path:
        """The same path as outside where that can be, so that ccache's entries serve both runners."""
        return Path(on_windows) if sys.platform == "win32" else folder
