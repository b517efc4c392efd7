"""Load a file, and run models with it, under QEMU as the board's CPU."""

import importlib.metadata
import json
import logging
import posixpath
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge._util.versions import numbers
from wheelforge.targets.boards import Board, cores
from wheelforge.targets.emulator import EmulatedRoot
from wheelforge.verify import on_target
from wheelforge.verify.audit.findings import Finding, Level
from wheelforge.verify.checking import trials
from wheelforge.verify.checking.models import Model
from wheelforge.verify.checking.numpy_abi import numpy_bound
from wheelforge.verify.checking.references import References, compare, excuse
from wheelforge.verify.checking.stand_in import CannotEmulate, StandIn
from wheelforge.verify.checking.subjects import Subject
from wheelforge.verify.checking.trials import Failure, Measurement
from wheelforge.verify.probing import site_folders
from wheelforge.verify.prove.compare import Reference

_SECONDS = 600
_ON_BOARD = "Try it on the board, with `wheelforge bench` or by hand."
_log = logging.getLogger(__name__)


def try_out(
    packages: Sequence[Subject],
    models: Sequence[Model],
    findings: list[Finding],
    board: Board,
    stand_in: StandIn,
) -> tuple[list[Finding], list[str]]:
    """Run a file, given with the wheels that it requires. Returns the findings now, and what worked."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            machine = _EmulatedBoard(packages, board, stand_in, Path(scratch).resolve())
        except CannotEmulate as reason:
            return [*findings, Finding("not known", "run", f"is not run: {reason}.", _ON_BOARD)], []
        if failure := machine.load():
            return [*findings, failure], []
        ran, found = [f"loaded on {board.own_target.cpu}"], machine.doubts
        # The doubts that the run has ended: by their kind, and their subject if it is just one.
        settled: set[tuple[str, str | None]] = set() if found else {("load order", None)}
        if machine.has_boards_numpy() and not found:
            settled.add(("NumPy API", None))
        references = References((case for model in models for case in model.cases), stand_in.trees)
        for model in models:
            name, results = model.case.name, [machine.run(model, references.of(case)) for case in model.cases]
            ran += [
                f"ran {case.name}" for case, failure in zip(model.cases, results, strict=True) if not failure
            ]
            found += (failures := list(filter(None, results)))
            if noes := [each for each in failures if each.level == "no"]:
                settled |= {("model", name), ("outputs", name), *((each.kind, None) for each in noes)}
            elif not failures:
                settled |= {("instructions", None)} if board.cpu else set()
                settled |= set() if model.branches else {("model", name), ("outputs", name)}
    open_still = [
        each
        for each in findings
        if each.level != "not known" or not settled & {(each.kind, None), (each.kind, each.subject)}
    ]
    return open_still + found, ran


class _EmulatedBoard:
    def __init__(self, packages: Sequence[Subject], board: Board, stand_in: StandIn, folder: Path) -> None:
        self._packages, self._board, self._stand_in, self._folder = packages, board, stand_in, folder
        self.doubts: list[Finding] = []  # from a load that did not fail
        python, system, qemu = stand_in.to_emulate()
        links = stand_in.link_libraries([system, python], folder / "links")
        self._sites = [python / site.lstrip("/") for site in site_folders(str(board.python))]
        root = EmulatedRoot.of(board.own_target, qemu, [links], folder / "root")
        self._python = root.python(python, str(board.python), self._sites, stand_in.trees.cache.bytecode)
        trials.add_scripts(folder, packages[:1])

    def _ask(self, *arguments: str) -> Measurement | Failure | None:
        command = [*self._python.command, self._folder / trials.SCRIPT, *arguments]
        env = self._python.environment | trials.ENVIRONMENT | {"HOME": str(self._folder), "LC_ALL": "C.UTF-8"}
        env["LD_LIBRARY_PATH"] = f"{self._folder / 'libraries'}:{env['LD_LIBRARY_PATH']}"
        _log.debug("running %s", " ".join(map(str, command)))
        try:
            done = subprocess.run(
                command, env=env, cwd=self._folder, input=b"", capture_output=True, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired:
            return Failure(f"it took more than {_SECONDS} s", timed_out=True)
        return trials.read_report(done.stdout, done.stderr, done.returncode)

    def load(self) -> Finding | None:
        """Install the packages, and load the first one's modules or libraries."""
        subject = self._packages[0]
        native = subject.libraries_for(self._board)
        request = {"sites": ["site"], "packages": [], "modules": [], "scripts": [], "libraries": []}
        if subject.kind == "wheel":
            for wheel in self._packages:
                trials.unpack(wheel, self._folder / "site")
            request["packages"] = subject.imports
            request["scripts"] = [trials.script_of(subject.runtime)] if subject.runtime else []
            request["modules"] = subject.extensions_for(self._board)
        else:
            libraries = self._folder / "libraries"
            libraries.mkdir()
            for path, elf in native.items():
                file = libraries / posixpath.basename(path)
                file.unlink(missing_ok=True)
                file.write_bytes(subject.contents.data[path])
                request["libraries"].append(str(file))
                if elf.soname and "/" not in elf.soname and not (libraries / elf.soname).exists():
                    (libraries / elf.soname).symlink_to(file)
        report = self._ask("load", json.dumps(request))
        if not isinstance(report, Failure):
            return None
        if not report.untried:
            return self._finding(report, "fails to load")
        self.doubts.append(self._finding(report, "has a module that does not import by itself"))
        return None

    def run(self, model: Model, reference: Reference) -> Finding | None:
        wheel, case = self._packages[0], reference.case
        if model.delegates(wheel):
            cause = f"is not run: it needs {model.delegates(wheel)[0]} and its hardware."
            return Finding("not known", "run", cause, _ON_BOARD, case.name)
        inputs = reference.save_inputs(self._folder / "inputs.npz")
        request = {"sites": ["site"], "model": str(case.file.absolute()), "inputs": inputs, "threads": 2}
        report = self._ask(*trials.measure_arguments(wheel, signature=case.signature, **request))
        assert report
        if isinstance(report, Measurement):
            result = compare(reference, self._folder / on_target.OUTPUTS, self._board.own_target.cpu)
            if result.status == "wrong":
                return Finding(
                    "no", "run", "gives other outputs than its reference.", str(result.problem), case.name
                )
            cause = "is not held to a reference."
            return (
                Finding("not known", "outputs", cause, result.problem, case.name) if result.problem else None
            )
        finding = self._finding(report, "fails", case.name)
        if report.lacks_kernel and any(name in report.message for name in model.info.foreign):
            return replace(finding, level="not known", remedy="Load a delegate or a library that has it.")
        if finding.level == "no" and report.lacks_kernel and reference.refused:
            remedy = "The official runtime fails on it too. Convert it again without that operator or type."
            return replace(finding, remedy=remedy)
        why = report.signal != "SIGILL" and excuse(reference, report)
        return replace(finding, level="not known", remedy=why) if why else finding

    def has_boards_numpy(self) -> bool:
        """Whether the run has the NumPy that the board will have."""
        wanted = self._board.numpy
        if not wanted or wanted not in numpy_bound(self._packages[0], self._board):
            return False
        if self._stand_in.own_root or any(each.distribution == "numpy" for each in self._packages):
            return True
        pinned = importlib.metadata.distributions(name="numpy", path=list(map(str, self._sites)))
        return any(numbers(each.version)[:2] == numbers(wanted)[:2] for each in pinned)

    def _finding(self, failure: Failure, what: str, model: str = "") -> Finding:
        """A failure is a "no" unless the emulated system's own difference from the board may be the cause."""
        level: Level = "not known"
        if failure.signal == "SIGILL":
            remedy = f"The emulated CPU may be older than the board's. {_ON_BOARD}"
            if _has_exact_cpu(self._board):
                cpu = self._board.cpu or self._board.arch
                level, remedy = "no", f"It uses what a {cpu} lacks. Get a build for this CPU."
            cause = f"{what} under QEMU, on an illegal instruction."
            return Finding(level, "instructions", cause, remedy, model)
        missing = (failure.missing or "").partition(".")[0]
        if missing and not any(missing in each.modules for each in self._packages):
            remedy = f"Give the wheel that has {missing} too."
        elif failure.of_numpy and not self.has_boards_numpy():
            remedy = "The emulated system has another NumPy than the board will. Give that NumPy's wheel too."
        elif failure.of_loader and not self._stand_in.own_root:
            remedy = "The emulated system has only the basic libraries. Probe a copy of the board's root."
        elif failure.timed_out or failure.untried:
            remedy = _ON_BOARD
        else:
            level = "no"
            remedy = "`wheelforge inspect` says which build it needs." if model else "Get another build."
        message = re.sub(r"/\S+/(site|libraries)/", "", failure.message)
        return Finding(level, "run", f"{what} under QEMU: {message}", remedy, model)


def _has_exact_cpu(board: Board) -> bool:
    """Whether the emulated CPU has all the board's instructions."""
    if board.target.name != board.target.arch:  # below its architecture's baseline, it stands for one CPU
        return True
    # qemu-arm has no ARMv8 core.
    return bool(board.cpu and (board.target.bits == 64 or cores()[board.cpu].version < 8))
