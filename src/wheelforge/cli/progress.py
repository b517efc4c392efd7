"""Show a build's progress on standard error: live on a terminal, and a line now and then in a log."""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.console import Console
from rich.filesize import decimal
from rich.live import Live
from rich.text import Text

from wheelforge.engine.context import Event, Observer
from wheelforge.engine.step import Phase

_LOG_EVERY_SECONDS = 10


@dataclass
class _Task:
    started: float = field(default_factory=time.monotonic)
    done: int = 0
    total: int = 0
    share: float = 0
    detail: str = ""

    def describe(self, name: str, unit: str) -> str:
        elapsed = time.monotonic() - self.started
        if not self.total:
            return f"{name}: {elapsed:.0f} s"
        left = f", about {elapsed * (1 / self.share - 1):.0f} s left" if 0.05 < self.share <= 1 else ""
        return f"{name}: {self.done}/{self.total} {unit}{self.detail}{left}"


class _Tracker:
    """Keeps one task for each running step, but only one for all of the fetch."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._tasks: dict[str, _Task] = {}
        self._downloaded: dict[str, int] = {}
        self._logged = time.monotonic()
        self._lock = threading.Lock()

    def __rich__(self) -> Text:
        tasks = list(self._tasks.items())
        return Text(
            "\n".join(
                task.describe(name, "steps" if name.startswith(("fetch", "image")) else "files")
                for name, task in tasks
            )
        )

    def __call__(self, event: Event) -> None:
        with self._lock:
            name = "fetch" if event.phase is Phase.FETCH else event.step
            ended = self._count_fetch(event) if event.phase is Phase.FETCH else self._count(event)
            if event.state == "blocked" and event.phase is not Phase.FETCH:
                self._console.print(Text(f"{name}: waiting for another build that uses this cache"))
            elif ended and (task := self._tasks.pop(name, None)):
                self._console.print(Text(f"{name}: {event.state} in {time.monotonic() - task.started:.1f} s"))
            elif not self._console.is_terminal and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
                self._logged = time.monotonic()
                if self._tasks:
                    self._console.print(self)

    def _count(self, event: Event) -> bool:
        if event.state == "running":
            task = self._tasks.setdefault(event.step, _Task())
            task.done, task.total, task.share = event.done, event.total, event.share
        return event.state in ("done", "failed")

    def _count_fetch(self, event: Event) -> bool:
        task = self._tasks.setdefault("fetch", _Task())
        task.total += event.state == "waiting"
        task.done += event.state == "done"
        if event.state == "running" and event.step.startswith("download"):
            self._downloaded[event.step] = event.done
            task.detail = f", {decimal(sum(self._downloaded.values()))}"
        return task.done == task.total


@contextlib.contextmanager
def progress_display() -> Iterator[Observer]:
    console = Console(stderr=True, soft_wrap=True)
    tracker = _Tracker(console)
    with Live(tracker, console=console, transient=True) if console.is_terminal else contextlib.nullcontext():
        yield tracker
