"""Run the steps that the cache lacks, each in a thread, as the schedule allows."""

import contextlib
import logging
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from wheelforge._util.files import holding, remove
from wheelforge.engine import logs
from wheelforge.engine.cache import Past
from wheelforge.engine.context import Context, Event
from wheelforge.engine.processes import Cancelled, Processes
from wheelforge.engine.schedule import Schedule, pending
from wheelforge.engine.step import Job, Phase, Step, in_order
from wheelforge.errors import StepError, WheelforgeError

_TIDY_SECONDS = 2  # for cancelled steps to remove their files
_log = logging.getLogger(__name__)


class _OutOfMemory(StepError):
    """Ends the run, which then starts again with fewer jobs."""


def execute(goals: Sequence[Step], context: Context, jobs: int = 1) -> list[StepError]:
    """Have the cache hold `goals`, and return the failures.

    A failed fetch ends the run. Any other failure stops only the steps that need that one.
    """
    context.cache.touch(step.key for step in in_order(goals))
    missing = pending(goals, context.cache, context.outcome.notes)
    _log.debug("%d steps to run, with %d jobs", len(missing), jobs)
    try:
        return _Executor(context, jobs).run(missing)
    except _OutOfMemory as error:
        context.outcome.jobs = jobs = jobs // 2
        context.outcome.notes.append(
            f"In {error.step} a compiler was killed, as when memory runs out, "
            f"so the build went on with --jobs {jobs}."
        )
        return execute(goals, context, jobs)


def make(goals: Sequence[Step], context: Context, jobs: int = 1) -> None:
    """Like `execute`, but raises the first failure."""
    if failures := execute(goals, context, jobs):
        raise failures[0]


class _Executor:
    def __init__(self, context: Context, jobs: int) -> None:
        self._context, self._cache, self._jobs = context, context.cache, jobs
        self._processes = Processes()
        self._running: dict[Future[None], Step] = {}
        self._seconds = defaultdict[Phase, float](float)

    def run(self, steps: list[Step]) -> list[StepError]:
        schedule, failures = Schedule(steps, self._jobs), list[StepError]()
        for step in steps:
            self._context.observer(Event(step.phase, step.title, "waiting"))
        try:
            while True:
                for step, jobs in schedule.start():
                    self._start(step, jobs)
                if not self._running:
                    return failures
                step, error = self._next_to_end()
                if not error:
                    schedule.finish(step)
                    continue
                if type(error) is not StepError:
                    raise error
                failures.append(error)
                if step.phase is Phase.FETCH:
                    return failures
                for dropped in schedule.fail(step):
                    self._context.observer(Event(dropped.phase, dropped.title, "failed"))
        finally:
            self._processes.stop()
            wait(self._running, timeout=_TIDY_SECONDS)
            for phase in Phase:
                if phase in self._seconds:
                    self._context.outcome.spend(phase, self._seconds[phase])

    def _start(self, step: Step, jobs: int) -> None:
        future = Future[None]()

        def attempt() -> None:
            try:
                with self._locked(step.key, step):
                    if not self._cache.has(step.key):  # another build may have made it meanwhile
                        self._make(step, jobs)
                self._context.observer(Event(step.phase, step.title, "done"))
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

        self._running[future] = step
        # A daemon, so that Ctrl-C never waits for a stalled download or another build's lock.
        threading.Thread(target=attempt, daemon=True).start()

    def _next_to_end(self) -> tuple[Step, BaseException | None]:
        started = time.monotonic()
        future = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
        phases = {step.phase for step in self._running.values()}
        # Phases overlap, so each moment counts for just one: a fetch only while nothing else runs.
        counted = min(phases - {Phase.FETCH} or phases, key=list(Phase).index)
        for phase in phases:
            self._seconds[phase] += time.monotonic() - started if phase is counted else 0
        return self._running.pop(future), future.exception()

    def _locked(self, name: str, step: Step) -> contextlib.AbstractContextManager[object]:
        blocked = Event(step.phase, step.title, "blocked")
        return holding(self._cache.lock(name), lambda: self._context.observer(blocked))

    def _make(self, step: Step, jobs: int) -> None:
        def progress(done: int, total: int, share: float = 0) -> None:
            if self._processes.stopping.is_set():
                raise Cancelled
            self._context.observer(Event(step.phase, step.title, "running", done, total, share))

        name = re.sub(r"[^\w.+-]+", "-", step.title)[:200]
        work, log = self._cache.work / name, self._cache.logs / f"{name}.log"
        needs, settings = {need.key for need in step.needs}, self._context.settings
        job = Job(work / "out", work, log, jobs, needs, self._cache, settings, self._processes, progress)
        with self._locked(name, step):
            _log.debug("%s starts, as %s, with %d jobs and the log %s", step.title, step.key, jobs, log)
            progress(0, 0)
            try:
                _run(step, job)
            except (WheelforgeError, OSError, Cancelled) as error:
                cancelled = self._processes.stopping.is_set()
                # Other failures leave their folder to be looked at, unless it has what may not stay.
                if cancelled or step.phase is Phase.FETCH or any(need.transient for need in step.needs):
                    remove(work)
                if cancelled:
                    raise Cancelled from error
                raise self._failure(step, job, error) from error

    def _failure(self, step: Step, job: Job, error: Exception) -> StepError:
        log, advice = job.log if job.log.exists() else None, self._cache.no_room(error)
        if advice:
            remove(job.work)
            shutil.rmtree(self._cache.bytecode, ignore_errors=True)  # Python keeps what it half wrote
        elif step.compiles and log and logs.shows_a_kill(log.read_text("utf-8", "replace")):
            if self._jobs > 1:
                return _OutOfMemory(step.title, str(error), log)
            advice = "A compiler was killed even with one job, as when memory runs out. Add memory or swap."
        self._context.observer(Event(step.phase, step.title, "failed"))
        return StepError(step.title, "\n".join(filter(None, [str(error), advice])), log)


def _run(step: Step, job: Job) -> None:
    remove(job.work)
    job.log.unlink(missing_ok=True)
    job.out.mkdir(parents=True)
    started = time.monotonic()
    step.checked_files()  # now and at the end, since an edit may be undone while the step runs
    facts = step.run(job)
    seconds = round(time.monotonic() - started, 2)
    history = {key: past for need in step.needs for key, past in job.cache.history(need.key).items()}
    told = facts.model_dump(mode="json", by_alias=True, exclude_unset=True) if facts else {}
    history[step.key] = Past(
        step=step.kind, of=step.label, seconds=seconds, facts=told, files=step.checked_files()
    )
    job.cache.commit(step.key, job.out, history)
    remove(job.work)
