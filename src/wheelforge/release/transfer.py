"""How publishing and downloading tell their progress."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Transfer:
    """`done` of `total` of the work called `what`. With no total, it is only news, such as of a wait."""

    what: str
    done: int = 0
    total: int = 0
    unit: str = "bytes"  # or "files"


TransferObserver = Callable[[Transfer], None]


def counted(what: str, files: Sequence[T], observer: TransferObserver) -> Iterator[T]:
    for done, file in enumerate(files, 1):
        yield file
        observer(Transfer(what, done, len(files), "files"))
