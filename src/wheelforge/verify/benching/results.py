"""What `bench` reports."""

from dataclasses import dataclass
from typing import Literal

from wheelforge.verify.audit.findings import Finding

Status = Literal["ok", "wrong", "failed", "not run"]


@dataclass(frozen=True)
class Figures:
    import_ms: float
    prepare_ms: float  # loading the model, and whatever the backend compiles
    first_ms: float  # the first run, where some backends finish preparing
    warmup_ms: float | None  # the mean of the runs after it, which are left out of the rest
    runs: int
    median_ms: float
    p90_ms: float
    peak_bytes: int | None  # of the whole process
    process_threads: int | None
    emulated: bool | None  # None: the board has no /proc to tell


@dataclass(frozen=True)
class Row:
    model: str
    wheel: str
    backend: str
    threads: int
    status: Status
    figures: Figures | None = None
    error: float | None = None  # the largest distance from the reference outputs, if there are any
    fallback: str | None = None  # what ran on the CPU instead of the backend
    problem: str | None = None  # why the status is not "ok"


@dataclass(frozen=True)
class BenchResult:
    device: str
    system: str
    emulator: str | None  # if the figures are from one
    rows: list[Row]
    warnings: dict[str, list[Finding]]  # of the check, by wheel
    lost: bool  # whether the connection was lost before the last row

    @property
    def ok(self) -> bool:
        return all(row.status == "ok" for row in self.rows)
