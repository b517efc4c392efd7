"""Check, copy and measure, in one login."""

import math
import posixpath
import shlex
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from wheelforge.errors import WheelforgeError
from wheelforge.targets.boards import Board
from wheelforge.verify import on_target
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.benching import BenchResult, Figures, Row, Status
from wheelforge.verify.benching.plan import BenchPlan, Trial
from wheelforge.verify.benching.workspace import Workspace, workspace
from wheelforge.verify.checking import trials
from wheelforge.verify.checking.judge import Judge
from wheelforge.verify.checking.references import References, compare, excuse
from wheelforge.verify.checking.stand_in import CachedTrees
from wheelforge.verify.checking.subjects import read_subjects
from wheelforge.verify.probing import probe_shell, python_command
from wheelforge.verify.shell import ConnectionLost, Shell


def measure_all(
    plan: BenchPlan,
    shell: Shell,
    python: str | None,
    tmp: str | None,
    trees: CachedTrees,
    references: References,
    on_row: Callable[[Row], None],
) -> BenchResult:
    board = probe_shell(shell, python)
    if not board.python:
        raise WheelforgeError(f"{shell.name} has no python3. Install it, or give its path with --python.")
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = _Bench(plan, board, shell, trees, references, Path(scratch))
        try:
            for row in bench.rows(python_command(python), tmp):
                rows.append(row)
                on_row(row)
        except ConnectionLost:
            if not bench.started:
                raise
    left = [bench.row(trial, "not run", "the connection was lost") for trial in plan.trials[len(rows) :]]
    return BenchResult(
        shell.name, board.summary, bench.emulator, rows + left, bench.warnings, lost=bool(left)
    )


class _Bench:
    def __init__(
        self,
        plan: BenchPlan,
        board: Board,
        shell: Shell,
        trees: CachedTrees,
        references: References,
        scratch: Path,
    ) -> None:
        self._plan, self._shell, self._references, self._scratch = plan, shell, references, scratch
        self._packages = [*plan.wheels, *plan.extras]
        self._judge = Judge(board, self._packages, (), plan.runtimes, trees)
        self._findings = {each.path: self._judge.examine(each) for each in self._packages}
        backends = dict.fromkeys(trial.backend.name for trial in plan.trials)
        self._copied = {name: Path(name) for name in backends if self._is_here(name)}
        self._findings |= {
            file: self._judge.examine(read_subjects([file], plan.runtimes)[0])
            for file in self._copied.values()
        }
        self.warnings: dict[str, list[Finding]] = {}
        for wheel in self._packages:
            for finding in self._findings[wheel.path]:
                # A temporary folder hides the board's own runtime from nothing else.
                if finding.level == "warning" and finding.kind != "shadow":
                    self.warnings.setdefault(plan.name_of(wheel), []).append(finding)
        self.emulator: str | None = None
        self.started = False

    def _is_here(self, name: str) -> bool:
        """Whether a backend is a library on this machine. An absolute path is the board's if it has one."""
        if ".so" not in name or not Path(name).is_file():
            return False
        return not name.startswith("/") or self._shell.run(f"test -e {shlex.quote(name)}") is None

    def rows(self, python: str, tmp: str | None) -> Iterator[Row]:
        refusals = [(trial, self._refusal(trial)) for trial in self._plan.trials]
        if all(why for _, why in refusals):
            yield from (self.row(trial, "not run", why) for trial, why in refusals)
            return
        with workspace(self._shell, tmp) as place:
            place.send(self._files())
            self.started = True
            for trial, why in refusals:
                yield self.row(trial, "not run", why) if why else self._measure(trial, place, python)

    def row(self, trial: Trial, status: Status, problem: str | None) -> Row:
        names = (trial.case.name, self._plan.name_of(trial.wheel), trial.backend.text)
        return Row(*names, trial.threads, status, problem=problem)

    def _refusal(self, trial: Trial) -> str | None:
        """The first "no" that the check has for a trial."""
        name, found = trial.backend.name, list[Finding]()
        files = [trial.wheel.path, *(each.path for each in self._plan.extras), self._copied.get(name)]
        for file in filter(None, files):
            found += [replace(each, subject=each.subject or file.name) for each in self._findings[file]]
        found += self._judge.examine_model(trial.model, trial.wheel)
        if self._library(name) == name:
            found += self._judge.examine_delegate(name)
        return next((f"{f.subject or 'It'} {f.cause} {f.remedy}" for f in found if f.level == "no"), None)

    def _library(self, name: str) -> str:
        """A backend as the board's loader is to have it: copied, in one of the wheels, or the board's own."""
        if name in self._copied:
            return f"./library-{list(self._copied).index(name)}/{self._copied[name].name}"
        for number, wheel in enumerate(self._packages):
            for path in wheel.contents.binaries:
                if posixpath.basename(path) == name:
                    return f"./site-{number}/{path}"
        return name

    def _files(self) -> dict[str, Path]:
        folder = self._scratch / "sent"
        folder.mkdir()
        trials.add_scripts(folder, self._plan.wheels)
        for number, wheel in enumerate(self._packages):
            trials.unpack(wheel, folder / f"site-{number}")
        files = {self._library(name): file for name, file in self._copied.items()}
        for number, model in enumerate(self._plan.models):
            for case in model.cases:
                self._references.of(case).save_inputs(folder / f"inputs-{case.id}.npz")
            for file in (model.info.file, *model.info.data_files):
                files[f"model-{number}/{file.relative_to(model.info.file.parent).as_posix()}"] = file
        return {file.name: file for file in folder.iterdir()} | files

    def _measure(self, trial: Trial, place: Workspace, python: str) -> Row:
        plan, limits = self._plan, self._plan.limits
        case, reference = trial.case, self._references.of(trial.case)
        sites = [n for n, each in enumerate(self._packages) if each is trial.wheel or n >= len(plan.wheels)]
        arguments = trials.measure_arguments(
            trial.wheel,
            sites=[f"site-{n}" for n in sites],
            model=f"model-{case.checked}/{case.file.name}",
            signature=case.signature,
            inputs=None if reference.inputs is None else f"inputs-{case.id}.npz",
            backend=trial.backend.name,
            library=self._library(trial.backend.name),
            options=trial.backend.options,
            threads=trial.threads,
            warmup=limits.warmup,
            runs=limits.runs,
            seconds=limits.timeout / 3,  # a slow model gets fewer runs, and no timeout
        )
        report = place.run(python, arguments, limits.timeout)
        assert report
        if isinstance(report, trials.Failure):
            advice = "Install it on the board, or give its wheel with --with." if report.missing else None
            problem = [f"{report.message.rstrip('.')}.", advice or excuse(reference, report)]
            return self.row(trial, "not run" if report.untried else "failed", " ".join(filter(None, problem)))
        self.emulator = self.emulator or report.emulator or None
        result = compare(reference, place.fetch(on_target.OUTPUTS, self._scratch), trial.backend.name)
        row = self.row(trial, result.status, result.problem)
        return replace(row, figures=_figures(report), error=result.error, fallback=report.fallback)


def _figures(report: trials.Measurement) -> Figures:
    def ms(seconds: float) -> float:
        return round(seconds * 1000, 4)

    times = sorted(report.runs)
    return Figures(
        import_ms=ms(report.imported),
        prepare_ms=ms(report.prepared),
        first_ms=ms(report.first),
        warmup_ms=ms(statistics.fmean(report.warmup)) if report.warmup else None,
        runs=len(times),
        median_ms=ms(statistics.median(times)),
        p90_ms=ms(times[math.ceil(len(times) * 9 / 10) - 1]),  # by nearest rank
        peak_bytes=report.peak_bytes,
        process_threads=report.process_threads,
        emulated=None if report.emulator is None else bool(report.emulator),
    )
