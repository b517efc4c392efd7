"""Decide which steps have to run, when each starts, and with how many jobs."""

import sys
from collections.abc import Callable, Iterable, Sequence

from wheelforge.engine.cache import Cache
from wheelforge.engine.step import Phase, Step, in_order

_PARALLEL_FETCHES = 8  # these mostly wait for the network and the disk, so they use up no jobs


def pending(
    goals: Iterable[Step], cache: Cache, notes: list[str], obtain: Callable[[Step], bool] = lambda step: False
) -> list[Step]:
    """The steps to run, each after its needs. `obtain` may get a missing entry from elsewhere.

    Only the entries that will be read are checked for damage.
    """
    ready: dict[str, bool] = {}

    def is_ready(step: Step) -> bool:
        if step.key not in ready:
            ready[step.key] = is_sound(step, cache, notes) or obtain(step)
        return ready[step.key]

    return in_order(goals, skip=is_ready)


def is_sound(step: Step, cache: Cache, notes: list[str]) -> bool:
    """Whether the cache holds the step's output unharmed. A damaged one is discarded, with a note."""
    if not cache.has(step.key):
        return False
    # Windows cannot read the links and modes that a container wrote, so the container checks them.
    if (sys.platform == "win32" and not step.on_host) or not _damage(step, cache):
        return True
    with cache.lock(step.key):  # another build may be mending it
        if cache.has(step.key) and (damage := _damage(step, cache)):
            cache.discard(step.key)
            notes.append(f"The cached {step.title} was damaged, and was dropped: {damage}.")
        return cache.has(step.key)


def _damage(step: Step, cache: Cache) -> str | None:
    # Hashing gigabytes of unpacked tools and sources would slow every small rebuild.
    if damage := cache.damage(step.key, quick=step.phase is Phase.FETCH and not step.on_host):
        return damage
    if step.on_host and not step.is_right(cache.contents(step.key).files):
        return "it is not the pinned file"
    return None


class Schedule:
    """A step starts once its needs are done, and the running steps never hold more than `jobs` in all."""

    def __init__(self, steps: Sequence[Step], jobs: int) -> None:
        self._waiting = sorted(steps, key=lambda step: list(Phase).index(step.phase))
        self._unfinished = {step.key for step in steps}
        self._gates = {step.key for step in steps if step.gate}
        self._jobs = jobs
        self.running: dict[Step, int] = {}  # with the jobs that each holds

    def start(self) -> list[tuple[Step, int]]:
        """The steps to start now, each with its jobs."""
        ready = [step for step in self._waiting if self._is_ready(step)]
        fetching = sum(step.phase is Phase.FETCH for step in self.running)
        fetches = [step for step in ready if step.phase is Phase.FETCH][: _PARALLEL_FETCHES - fetching]
        started = dict.fromkeys(fetches, 0)
        others = [step for step in ready if step.phase is not Phase.FETCH]
        free = self._jobs - sum(self.running.values())
        for place, step in enumerate(others):
            jobs = self._jobs_for(step, free, sharers=len(others) - place)
            if jobs > free:  # none may pass it, or a core could wait for ever
                break
            started[step] = jobs
            free -= jobs
        self.running |= started
        self._waiting = [step for step in self._waiting if step not in started]
        return [(step, max(jobs, 1)) for step, jobs in started.items()]

    def finish(self, step: Step) -> None:
        del self.running[step]
        self._unfinished.remove(step.key)

    def fail(self, step: Step) -> list[Step]:
        """Mark a step as failed, and return the steps that can now never start."""
        del self.running[step]
        lost = [step]
        for failed in lost:
            dependents = [each for each in self._waiting if failed.key in self._awaited_by(each)]
            self._waiting = [each for each in self._waiting if each not in dependents]
            lost += dependents
        return lost[1:]

    def _is_ready(self, step: Step) -> bool:
        return self._unfinished.isdisjoint(self._awaited_by(step))

    def _awaited_by(self, step: Step) -> set[str]:
        needs = {need.key for need in step.needs}
        return needs | self._gates if step.compiles else needs

    def _jobs_for(self, step: Step, free: int, sharers: int) -> int:
        if step.phase is Phase.CORE:  # it keeps every core busy
            return self._jobs
        return max(1, free // sharers) if step.compiles else 1
