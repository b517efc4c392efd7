"""What the cache knows so far, for a plan that grows as its steps run."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from wheelforge._util.wheels import Distribution
from wheelforge.engine import keys
from wheelforge.engine.cache import Cache, FactsT
from wheelforge.engine.step import Step
from wheelforge.errors import WheelforgeError
from wheelforge.pipeline.projects import outside

_Watched = TypeVar("_Watched", bound=outside.Watched)
_MAX_RUNS = 3  # of one step for one request


@dataclass(frozen=True)
class Seen:
    """What one request remembers from one plan to the next."""

    awaited: dict[str, bool] = field(default_factory=dict)  # for each step that was checked, by key
    versions: dict[str, set[str]] = field(default_factory=dict)  # the keys that a watched step has had


class Answers:
    """One goal's questions. The goal `awaits` the first step that the cache lacks, and gets no more."""

    def __init__(self, cache: Cache, seen: Seen) -> None:
        self._cache, self._checked, self._versions = cache, seen.awaited, seen.versions
        self._asked: dict[str, Step] = {}
        self.awaits: Step | None = None

    @property
    def asked(self) -> tuple[Step, ...]:
        return tuple(self._asked.values())

    def facts(self, step: Step, kind: type[FactsT]) -> FactsT:
        """A step's facts, or empty ones until it has run."""
        return self._cache.facts(step.key, kind) if self.has(step) else kind()

    def folder(self, step: Step) -> Path | None:
        return self._cache.files(step.key) if self.has(step) else None

    def wheel(self, step: Step) -> Path | None:
        return next(self._cache.files(step.key).glob("*.whl")) if self.has(step) else None

    def distribution(self, step: Step) -> Distribution | None:
        return Distribution.of(wheel) if (wheel := self.wheel(step)) else None

    def has(self, step: Step) -> bool:
        self._asked[step.key] = step
        if self.awaits:
            return False
        if not self._cache.has(step.key) or (step.key not in self._checked and self._cache.damage(step.key)):
            self.awaits = step
        self._checked[step.key] = self._checked.get(step.key, False) or step is self.awaits
        return not self.awaits

    def current(self, step: _Watched) -> _Watched:
        """The step, or the same with another key if what it read of this machine has changed since."""
        versions = self._versions.setdefault(step.key, {step.key})
        while self._cache.has(step.key) and self.has(step):
            then = json.loads((self._cache.files(step.key) / outside.STATES).read_bytes())
            if (now := dict(outside.states_of(then))) == then:
                break
            if sum(self._checked.get(key, False) and self._cache.has(key) for key in versions) >= _MAX_RUNS:
                changing = min(name for name in then if then[name] != now[name])
                raise WheelforgeError(
                    f"The build depends on {changing}, which keeps changing. Give it a copy."
                )
            step = replace(step, outside=keys.digest([step.key, now]))
            versions.add(step.key)
        return step
