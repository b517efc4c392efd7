"""Whether a wheel can run the user's models, as far as its files tell."""

import runpy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelforge.models import ModelInfo
from wheelforge.runtimes.adapters import runtimes
from wheelforge.runtimes.inspection import read_any
from wheelforge.runtimes.model_files import model_path, models_in
from wheelforge.runtimes.needs import needs_of
from wheelforge.targets.boards import Board
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.audit.system import System
from wheelforge.verify.checking.subjects import Subject
from wheelforge.verify.checking.vendor import opened_findings
from wheelforge.verify.prove.cases import Case, users_cases

TRY = "Try it with --run."
# For a doubt about the numbers, which a run without a reference does not end.
TRY_WITH_REFERENCE = "Try it with --run, and with inputs and the right outputs in a .npz beside it."


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    suffix: str  # of its format, whatever the file is called
    case: Case

    def is_for(self, subject: Subject) -> bool:
        return bool(subject.runtime and self.suffix in subject.runtime.suffixes)

    def delegates(self, subject: Subject) -> list[str]:
        """The vendors' libraries that it cannot run without."""
        operators = {each.name for graph in self.info.graphs for each in graph.operators}
        opens = subject.runtime.opens if subject.runtime else {}
        return [name for name, opened in opens.items() if operators & set(opened.operators)]


def read_all(given: Sequence[str | Path]) -> list[Model]:
    """`given` are models of any runtime, and folders of them."""
    suffixes = {suffix for runtime in runtimes() for suffix in runtime.suffixes}
    files: dict[Path, Path] = {}
    for path in map(model_path, given):
        found = models_in(path, sorted(suffixes)) if path.is_dir() else [path]
        files |= {each.resolve(): each for each in found}
    read = [(recipe.models.suffix, info) for recipe, info in map(read_any, files.values()) if recipe.models]
    cases = users_cases([info for _, info in read])
    return [Model(info, suffix, case) for (suffix, info), case in zip(read, cases, strict=True)]


def model_findings(model: Model, subject: Subject, board: Board, system: System) -> Iterator[Finding]:
    for finding in _findings(model, subject, board, system):
        yield replace(finding, subject=model.case.name)


def _findings(model: Model, subject: Subject, board: Board, system: System) -> Iterator[Finding]:
    if not (runtime := subject.runtime):
        yield Finding(
            "not known", "format", "is not judged: this is no wheel of a known runtime.", "Give that wheel."
        )
        return
    if not model.is_for(subject):
        cause = f"is a {model.suffix} model, which {runtime.name} does not read."
        yield Finding("no", "format", cause, "`wheelforge inspect` says which build it needs.")
        return
    for name in model.delegates(subject):
        yield from opened_findings(name, set(runtime.opens[name].symbols), board, system)
    if not (script := runtime.folder / "models.py").exists() or not subject.version:
        yield Finding(
            "not known", "model", f"may need what {runtime.name} lacks, which only a run shows.", TRY
        )
        return
    vendors = {operator for opened in runtime.opens.values() for operator in opened.operators}
    needs = [need for need in needs_of([model.info]) if need["name"] not in vendors]
    for level, cause, remedy in runpy.run_path(str(script))["judge"](needs, subject):
        yield Finding(level, "outputs" if remedy == TRY_WITH_REFERENCE else "model", cause, remedy)
    if "trim" in subject.label.split("."):
        yield Finding("not known", "model", "may not be among those that the wheel is trimmed to.", TRY)
