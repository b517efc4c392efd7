"""Show a transfer's progress on standard error: a bar on a terminal, and a line now and then in a log."""

import contextlib
import threading
import time
from collections.abc import Iterator

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from wheelforge.release.transfer import Transfer, TransferObserver

_LOG_EVERY_SECONDS = 10


def _amount(transfer: Transfer) -> str:
    if transfer.unit == "bytes":
        return f"{decimal(transfer.done)} of {decimal(transfer.total)}"
    return f"{transfer.done:,} of {transfer.total:,} {transfer.unit}"


@contextlib.contextmanager
def transfer_display() -> Iterator[TransferObserver]:
    console = Console(stderr=True)
    name, size = TextColumn("{task.description:.30}", markup=False), TextColumn("{task.fields[amount]}")
    bars = Progress(
        name, BarColumn(), size, TimeRemainingColumn(compact=True), console=console, transient=True
    )
    tasks: dict[str, TaskID] = {}
    logged, lock = time.monotonic(), threading.Lock()

    def show(transfer: Transfer) -> None:
        nonlocal logged
        what, amount = transfer.what, _amount(transfer)
        with lock:
            if not transfer.total:
                console.out(what, highlight=False)
                return
            if what not in tasks:
                tasks[what] = bars.add_task(what, amount=amount)
            bars.update(tasks[what], completed=transfer.done, total=transfer.total, amount=amount)
            overdue = not console.is_terminal and time.monotonic() - logged > _LOG_EVERY_SECONDS
            if transfer.done == transfer.total or overdue:
                logged = time.monotonic()
                console.out(f"{what}: {amount}", highlight=False)
            if transfer.done == transfer.total:
                bars.remove_task(tasks.pop(what))

    with bars if console.is_terminal else contextlib.nullcontext():
        yield show
