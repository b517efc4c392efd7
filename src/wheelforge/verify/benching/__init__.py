"""Time models on a board, over ssh."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wheelforge.engine.context import Context
from wheelforge.errors import UsageError
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.runtimes.model_files import Paths
from wheelforge.runtimes.model_files import as_list as as_list
from wheelforge.settings import Settings
from wheelforge.verify.audit.findings import Finding

_MAX_THREADS, _MAX_RUNS, _MAX_SECONDS = 1024, 1_000_000, 86_400
Status = Literal["ok", "not known", "wrong", "failed", "not run"]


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
        return all(row.status in ("ok", "not known") for row in self.rows)


def bench(
    models: Paths,
    wheels: Paths,
    device: str,
    *,
    threads: Sequence[int] = (1,),
    backends: Sequence[str] = (),
    shape: Mapping[str, Sequence[int]] | None = None,
    with_wheels: Paths = (),
    recipe: Paths = (),
    runs: int = 50,
    warmup: int = 5,
    timeout: float = 300,
    html: str | Path | None = None,
    python: str | None = None,
    tmp: str | None = None,
    ssh_config: str | Path | None = None,
    settings: Settings | None = None,
    on_row: Callable[[Row], None] = lambda row: None,
) -> BenchResult:
    """Time each model with each wheel that reads it. `timeout` is the seconds that one row may take.

    Raises UsageError, or WheelforgeError if the board cannot be reached or set up. Later failures are rows.
    """
    # Slow to import.
    from wheelforge._util import templates
    from wheelforge.verify.benching import page
    from wheelforge.verify.benching.measuring import measure_all
    from wheelforge.verify.benching.plan import Limits, make_plan
    from wheelforge.verify.checking.references import References
    from wheelforge.verify.checking.stand_in import CachedTrees
    from wheelforge.verify.shell import connect

    if not threads or not all(1 <= count <= _MAX_THREADS for count in threads):
        raise UsageError(f"Give threads from 1 to {_MAX_THREADS}, such as 1,4.")
    if not (1 <= runs <= _MAX_RUNS and 0 <= warmup <= _MAX_RUNS and 0 < timeout <= _MAX_SECONDS):
        raise UsageError(f"Give 1 to {_MAX_RUNS:,} runs, no negative warm-up, and a timeout of up to a day.")
    file = None if html is None else templates.page_path(html)
    limits = Limits(runs, warmup, timeout)
    plan = make_plan(models, wheels, with_wheels, backends, threads, limits, Runtimes(recipe), shape)
    # The run will show what the board's data would, so nothing is downloaded for the check.
    context = Context.of(settings)
    offline = Context.of(context.settings.model_copy(update={"offline": True}))
    with connect(device, ssh_config) as shell, CachedTrees(offline) as trees, CachedTrees(context) as online:
        references = References((case for model in plan.models for case in model.cases), online)
        result = measure_all(plan, shell, python, tmp, trees, references, on_row)
    if file:
        page.write_page(file, result)
    return result
