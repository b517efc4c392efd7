"""Which steps have to run: those that the cache lacks, or holds damaged."""

import sys
from collections.abc import Callable, Iterable

from wheelforge.engine.cache import Cache
from wheelforge.engine.step import Phase, Step, in_order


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
