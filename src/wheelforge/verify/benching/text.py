"""The wording that the terminal's report and the page share."""

from collections.abc import Iterator

from rich.filesize import decimal

from wheelforge.verify.benching import BenchResult, Row

HEADINGS = ("Prepare", "First", "Warm-up", "Median", "p90", "Runs", "Peak memory", "Process threads", "Error")


def duration(ms: float | None) -> str:
    if ms is None:
        return "-"
    return f"{ms / 1000:.1f} s" if ms >= 10_000 else f"{ms:.0f} ms" if ms >= 100 else f"{ms:.3g} ms"


def cells(row: Row) -> list[str]:
    """A row's figures, in the order of HEADINGS."""
    figures = row.figures
    if not figures:
        return ["-"] * len(HEADINGS)
    times = (figures.prepare_ms, figures.first_ms, figures.warmup_ms, figures.median_ms, figures.p90_ms)
    return [
        *map(duration, times),
        str(figures.runs),
        decimal(figures.peak_bytes) if figures.peak_bytes else "?",
        str(figures.process_threads or "?"),
        "-" if row.error is None else f"{row.error:.2g}",
    ]


def status(row: Row) -> str:
    marks = {"fell back": row.fallback, "emulated": row.figures and row.figures.emulated}
    return ", ".join([row.status, *(mark for mark, applies in marks.items() if applies)])


def remark(row: Row) -> str:
    return " ".join(filter(None, [row.fallback and f"{row.fallback}.", row.problem]))


def caveats(result: BenchResult) -> Iterator[str]:
    if result.emulator:
        yield f"Emulated: these figures are from {result.emulator}, and say nothing of a real board."
    elif any(row.figures and row.figures.emulated is None for row in result.rows):
        yield "The device has no /proc, so its memory and threads are not known, nor whether it is emulated."
    if result.lost:
        yield "The connection was lost. The rows before that are whole."
