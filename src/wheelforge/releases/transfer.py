"""How publishing and downloading tell their progress."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Transfer:
    """`done` of `total` of the work called `what`. With no total, it is only news, such as of a wait."""

    what: str
    done: int = 0
    total: int = 0
    unit: str = "bytes"  # or "files"


TransferObserver = Callable[[Transfer], None]
