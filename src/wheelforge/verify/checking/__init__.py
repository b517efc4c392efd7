"""Say whether anyone's wheels and libraries will work on a board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wheelforge.engine.context import Context, Observer
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.runtimes.model_files import Paths, as_list
from wheelforge.settings import Settings
from wheelforge.targets.boards import Board
from wheelforge.targets.boards.store import load_board
from wheelforge.verify.audit.findings import Finding

Verdict = Literal["yes", "no", "not known"]


@dataclass(frozen=True)
class CheckedFile:
    file: Path
    verdict: Verdict
    findings: list[Finding]  # the gravest first
    ran: list[str]  # what worked under QEMU


@dataclass(frozen=True)
class CheckResult:
    board: str
    verdict: Verdict  # the worst of the files'
    files: list[CheckedFile]


def check(
    files: Paths,
    board: str | Path | Board,
    *,
    models: Paths = (),
    shape: Mapping[str, Sequence[int]] | None = None,
    run: bool = False,
    recipe: Paths = (),
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
) -> CheckResult:
    """Say whether wheels, archives, shared libraries and folders of them work on a board.

    With `run`, their code is run on this machine, under QEMU, which is no sandbox. The recipes in
    `recipe` come before the built-in ones. Raises UsageError.
    """
    # Slow to import.
    from wheelforge.verify.checking.judge import Judge
    from wheelforge.verify.checking.models import read_all
    from wheelforge.verify.checking.stand_in import CachedTrees
    from wheelforge.verify.checking.subjects import read_subjects

    profile, runtimes = load_board(board), Runtimes(recipe)
    cases, subjects = read_all(as_list(models), runtimes, shape), read_subjects(as_list(files), runtimes)
    checked = []
    with CachedTrees(Context.of(settings, observer)) as trees:
        judge = Judge(profile, subjects, cases, runtimes, trees)
        for subject in subjects:
            findings, ran = judge.examine(subject), list[str]()
            if run and verdict_of(findings) != "no":
                findings, ran = judge.run(subject, findings)
            findings.sort(key=lambda each: ("no", "not known", "warning").index(each.level))
            checked.append(CheckedFile(subject.path, verdict_of(findings), findings, ran))
    verdict = verdict_of([each for file in checked for each in file.findings])
    return CheckResult(profile.name, verdict, checked)


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    levels = {each.level for each in findings}
    return "no" if "no" in levels else "not known" if "not known" in levels else "yes"
