"""Show progress and debug lines on standard error: live on a terminal, and a line now and then in a log."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rich.console import Console
from rich.filesize import decimal
from rich.live import Live
from rich.text import Text

from wheelforge._util.pins import without_secrets
from wheelforge._util.printing import printable
from wheelforge.engine.context import Event
from wheelforge.engine.step import Phase

if TYPE_CHECKING:
    from wheelforge.release.transfer import Transfer

_LOG_EVERY_SECONDS = 10
_console = Console(stderr=True)  # what it prints goes above the live lines


def _say(line: str) -> None:
    _console.out(printable(line), highlight=False)


class _DebugLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(without_secrets(f"[{record.relativeCreated / 1000:.2f} s] {record.name}: {record.getMessage()}"))


def show_debug_lines() -> None:
    """Show the debug lines of wheelforge's loggers, and not those of libraries, which log whole URLs."""
    logger = logging.getLogger("wheelforge")
    logger.handlers, logger.propagate = [_DebugLines()], False
    logger.setLevel(logging.DEBUG)


@dataclass
class _Task:
    started: float = field(default_factory=time.monotonic)
    amount: str = ""  # how much of it is done
    share: float = 0  # of its time that has passed, or 0
    resumed_at: int = 0

    def __str__(self) -> str:
        elapsed = time.monotonic() - self.started
        left = f", about {elapsed * (1 / self.share - 1):.0f} s left" if 0.05 < self.share <= 1 else ""
        return f"{self.amount}{left}" or f"running for {elapsed:.0f} s"


class Display:
    """Observes steps and transfers. Each that runs has a line, but all the fetches share one."""

    def __init__(self) -> None:
        self._tasks: dict[str, _Task] = {}
        self._fetches: dict[str, int] = {}  # the bytes that each has downloaded
        self._unfetched: set[str] = set()
        self._logged = time.monotonic()
        self._lock = threading.Lock()

    def __rich__(self) -> Text:
        lines = [printable(f"{name}: {task}") for name, task in list(self._tasks.items())]
        return Text("\n".join(lines))

    def __call__(self, news: "Event | Transfer") -> None:
        with self._lock:
            if not isinstance(news, Event):
                self._transfer(news)
            elif news.phase is Phase.FETCH:
                self._fetch(news)
            else:
                self._step(news)
            if (
                not _console.is_terminal
                and self._tasks
                and time.monotonic() - self._logged > _LOG_EVERY_SECONDS
            ):
                self._logged = time.monotonic()
                _console.print(self, soft_wrap=True)

    def _step(self, event: Event) -> None:
        if event.state == "running":
            task = self._tasks.setdefault(event.step, _Task())
            unit = "steps" if event.phase is Phase.IMAGE else "files"
            task.amount = _amount(event.done, event.total, unit) if event.total else ""
            task.share = event.share
        elif event.state == "blocked":
            _say(f"{event.step}: waiting for another build that uses this cache")
        elif event.state == "waiting":  # it may have run before, in a try that ran out of memory
            self._tasks.pop(event.step, None)
        else:
            self._end(event.step, event.state)

    def _fetch(self, event: Event) -> None:
        if event.state == "waiting":
            self._unfetched.add(event.step)
            self._fetches.setdefault(event.step, 0)
        elif event.state == "done":
            self._unfetched.discard(event.step)
        elif event.state == "failed":  # it ends the run, and the other steps stop with no event
            self._end("fetch", "failed")
            self._tasks, self._unfetched = {}, set()
        elif event.step in self._unfetched and event.step.startswith("download"):
            self._fetches[event.step] = event.done
        if self._unfetched:
            task, size = self._tasks.setdefault("fetch", _Task()), sum(self._fetches.values())
            steps = _amount(len(self._fetches) - len(self._unfetched), len(self._fetches), "steps")
            task.amount = f"{steps}, {decimal(size)}" if size else steps
        else:
            self._end("fetch", "done")
            self._fetches.clear()

    def _transfer(self, transfer: "Transfer") -> None:
        if not transfer.total:
            _say(transfer.what)
            return
        task = self._tasks.setdefault(transfer.what, _Task(resumed_at=transfer.done))
        task.amount = _amount(transfer.done, transfer.total, transfer.unit)
        if transfer.done < transfer.total:
            task.share = (transfer.done - task.resumed_at) / (transfer.total - task.resumed_at)
        else:
            del self._tasks[transfer.what]
            _say(f"{transfer.what}: {task.amount}")

    def _end(self, name: str, state: str) -> None:
        if task := self._tasks.pop(name, None):
            _say(f"{name}: {state} in {time.monotonic() - task.started:.1f} s")


def _amount(done: int, total: int, unit: str) -> str:
    return f"{decimal(done)} of {decimal(total)}" if unit == "bytes" else f"{done:,} of {total:,} {unit}"


@contextlib.contextmanager
def showing() -> Iterator[Display]:
    display = Display()
    with (
        Live(display, console=_console, transient=True) if _console.is_terminal else contextlib.nullcontext()
    ):
        yield display
