"""What one command hands to all that works for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Self

from wheelforge.engine.cache import Cache
from wheelforge.engine.step import Phase
from wheelforge.settings import Settings, load_settings


@dataclass(frozen=True)
class Event:
    """A step's progress, sent from any thread. `done` and `total` count files, or a download's bytes.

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
    """What a command reports beside its results."""

    seconds: dict[str, float] = field(default_factory=dict)  # of wall time, shared out among phases
    jobs: int | None = None
    notes: list[str] = field(default_factory=list)  # on trouble that did not stop it

    def spend(self, phase: str, seconds: float) -> None:
        self.seconds[phase] = round(self.seconds.get(phase, 0) + seconds, 2)


@dataclass(frozen=True)
class Context:
    """One command's settings, cache and observer. Hold `cache.in_use()` while steps run or are read."""

    settings: Settings
    cache: Cache
    observer: Observer
    outcome: Outcome

    @classmethod
    def of(cls, settings: Settings | None = None, observer: Observer = lambda event: None) -> Self:
        settings = settings or load_settings()
        return cls(settings, Cache(settings.cache), observer, Outcome())
