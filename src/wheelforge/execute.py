"""Run the steps that the cache lacks, phase by phase and in parallel."""

import contextlib
import math
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from wheelforge import logs
from wheelforge.cache import Cache, remove
from wheelforge.errors import StepError, WheelforgeError
from wheelforge.pending import pending
from wheelforge.processes import Cancelled, Processes
from wheelforge.settings import Settings
from wheelforge.step import Job, Phase, Step, in_order

_PARALLEL_FETCHES = 8
_TIDY_SECONDS = 2  # for cancelled steps to remove their files


@dataclass(frozen=True)
class Event:
    """Sent from any thread. `done` and `total` count files, or bytes in a download.

    A step is "blocked" while another build is running it.
    """

    phase: Phase
    step: str
    state: Literal["waiting", "blocked", "running", "done", "failed"]
    done: int = 0
    total: int = 0
    share: float = 0  # the estimated part of the step's time that has passed, or 0


Observer = Callable[[Event], None]


@dataclass
class Outcome:
    failures: list[StepError] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # wall time of each phase that had work
    jobs: int | None = None
    notes: list[str] = field(default_factory=list)  # on trouble that did not stop the build

    def spend(self, phase: str, seconds: float) -> None:
        self.seconds[phase] = round(self.seconds.get(phase, 0) + seconds, 2)

    def as_json(self) -> dict[str, Any]:
        failures = [[each.step, each.cause, each.log and each.log.name] for each in self.failures]
        return {"failures": failures, "seconds": self.seconds, "jobs": self.jobs, "notes": self.notes}

    def absorb(self, other: dict[str, Any], logs: Path) -> None:
        """Add what `as_json` gave in a container."""
        self.failures += [
            StepError(step, cause, log and logs / log) for step, cause, log in other["failures"]
        ]
        self.jobs = other["jobs"]
        self.notes += other["notes"]
        for phase, seconds in other["seconds"].items():
            self.spend(phase, seconds)


class _OutOfMemory(StepError):
    """Ends the run, which then starts again with fewer jobs."""


class Executor:
    def __init__(self, settings: Settings, jobs: int, observer: Observer, outcome: Outcome) -> None:
        self._cache = Cache(settings.cache)
        self._settings = settings
        self._jobs = jobs
        self._observer = observer
        self._outcome = outcome
        self._processes = Processes()
        self._succeeded: dict[str, Future[bool]] = {}

    def run(self, goals: Sequence[Step]) -> bool:
        """Whether all went well. A failed fetch ends the run; other failures stop only what needs them."""
        self._cache.touch(step.key for step in in_order(goals))
        missing = pending(goals, self._cache, self._outcome.notes)
        failed_before = len(self._outcome.failures)
        self._succeeded = {step.key: Future() for step in missing}
        try:
            for phase in Phase:
                if steps := [step for step in missing if step.phase is phase]:
                    started = time.monotonic()
                    try:
                        self._run_phase(phase, steps)
                    finally:
                        self._outcome.spend(phase, time.monotonic() - started)
        except _OutOfMemory as error:
            del self._outcome.failures[failed_before:]  # those steps get another try too
            self._outcome.jobs = jobs = self._jobs // 2
            self._outcome.notes.append(
                f"In {error.step} a compiler was killed, as when memory runs out, "
                f"so the build went on with --jobs {jobs}."
            )
            return Executor(self._settings, jobs, self._observer, self._outcome).run(goals)
        except StepError as error:
            self._outcome.failures.append(error)
        return not self._outcome.failures

    def _run_phase(self, phase: Phase, steps: list[Step]) -> None:
        width = {Phase.FETCH: _PARALLEL_FETCHES, Phase.CORE: 1}.get(phase, self._jobs)
        compiling = min(width, sum(step.compiles for step in steps)) or 1
        slots = threading.Semaphore(width)
        for step in steps:
            self._observer(Event(phase, step.title, "waiting"))
        for step in steps:
            # Daemon threads, so that Ctrl-C never waits for a stalled download or another build's lock.
            arguments = (step, slots, math.ceil(self._jobs / compiling))
            threading.Thread(target=self._attempt, args=arguments, daemon=True).start()
        futures = [self._succeeded[step.key] for step in steps]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        except BaseException:
            self._processes.stop()
            wait(futures, timeout=_TIDY_SECONDS)
            raise

    def _attempt(self, step: Step, slots: threading.Semaphore, jobs: int) -> None:
        future = self._succeeded[step.key]
        try:
            ready = all(
                self._succeeded[need.key].result() for need in step.needs if need.key in self._succeeded
            )
            if ready:
                with slots, self._locked(step.key, step):
                    if not self._cache.has(step.key):  # another build may have made it meanwhile
                        self._make(step, jobs)
            self._observer(Event(step.phase, step.title, "done" if ready else "failed"))
            future.set_result(ready)
        except Cancelled:
            future.set_result(False)
        except BaseException as error:
            if type(error) is StepError and step.phase is not Phase.FETCH:
                self._outcome.failures.append(error)
                future.set_result(False)
            else:
                future.set_exception(error)

    @contextlib.contextmanager
    def _locked(self, name: str, step: Step) -> Iterator[None]:
        lock = self._cache.lock(name)
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            self._observer(Event(step.phase, step.title, "blocked"))
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _make(self, step: Step, jobs: int) -> None:
        def progress(done: int, total: int, share: float = 0) -> None:
            if self._processes.stopping.is_set():
                raise Cancelled
            self._observer(Event(step.phase, step.title, "running", done, total, share))

        name = re.sub(r"[^\w.+-]+", "-", step.title)[:200]
        work, log = self._cache.work / name, self._cache.logs / f"{name}.log"
        inputs = {need.key: self._cache.files(need.key) for need in step.needs}
        job = Job(
            work / "out", work, log, jobs, inputs, self._cache, self._settings, self._processes, progress
        )
        with self._locked(name, step):
            progress(0, 0)
            try:
                _run(step, job)
            except (WheelforgeError, OSError, Cancelled) as error:
                cancelled = self._processes.stopping.is_set()
                # Other failures leave their folder to be looked at.
                if cancelled or step.phase is Phase.FETCH:
                    remove(work)
                if cancelled:
                    raise Cancelled from error
                raise self._failure(step, job, error) from error

    def _failure(self, step: Step, job: Job, error: Exception) -> StepError:
        log, advice = job.log if job.log.exists() else None, self._cache.no_room(error)
        if advice:
            remove(job.work)
            shutil.rmtree(self._cache.bytecode, ignore_errors=True)  # Python keeps what it half wrote
        elif step.compiles and log and logs.shows_a_kill(f"{error}\n{log.read_text('utf-8', 'replace')}"):
            if self._jobs > 1:
                return _OutOfMemory(step.title, str(error), log)
            advice = "A compiler was killed even with one job, as when memory runs out. Add memory or swap."
        self._observer(Event(step.phase, step.title, "failed"))
        return StepError(step.title, "\n".join(filter(None, [str(error), advice])), log)


def make(
    steps: Sequence[Step], settings: Settings, observer: Observer = lambda event: None, jobs: int = 1
) -> list[str]:
    """Have the cache hold `steps`, or raise the first failure. Returns the notes."""
    outcome = Outcome()
    with Cache(settings.cache).in_use():
        if not Executor(settings, jobs, observer, outcome).run(steps):
            raise outcome.failures[0]
    return outcome.notes


def _run(step: Step, job: Job) -> None:
    remove(job.work)
    job.log.unlink(missing_ok=True)
    job.out.mkdir(parents=True)
    started = time.monotonic()
    step.checked_files()  # now and at the end, since an edit may be undone while the step runs
    facts = step.run(job)
    seconds = round(time.monotonic() - started, 2)
    history = {key: past for need in step.needs for key, past in job.cache.history(need.key).items()}
    history[step.key] = {"step": step.kind, "of": step.label, "seconds": seconds}
    history[step.key] |= {"facts": facts, "files": step.checked_files()}
    job.cache.commit(step.key, job.out, history)
    remove(job.work)
