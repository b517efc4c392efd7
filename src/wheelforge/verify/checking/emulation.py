"""Load a file, and run models with it, under QEMU as the board's CPU."""

import json
import posixpath
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge._util.paths import resolve_inside
from wheelforge._util.versions import numbers
from wheelforge.engine import host
from wheelforge.targets.boards import Board
from wheelforge.targets.boards.cores import cores
from wheelforge.targets.boards.profile import ARMV6
from wheelforge.targets.emulator import Emulator, root_view
from wheelforge.verify.audit.contents import is_module, module_parts
from wheelforge.verify.audit.findings import Finding, Level
from wheelforge.verify.checking import trials
from wheelforge.verify.checking.models import Model
from wheelforge.verify.checking.numpy_abi import numpy_bound
from wheelforge.verify.checking.stand_in import StandIn
from wheelforge.verify.checking.subjects import Subject
from wheelforge.verify.probing import site_folders

_SECONDS = 600
_NOT_THE_PACKAGE = {"test", "tests", "docs", "examples", "benchmarks", "setup"}
# How runtimes say that they lack a kernel, which they may find out only in a run.
_LACKING = r"(?i)rebuild with this model|not supported by this interpreter|unresolved custom op"
_ON_BOARD = "Try it on the board, with `wheelforge bench` or by hand."


class _NotRun(Exception):
    """Says why."""


@dataclass(frozen=True)
class _Machine:
    command: list[str | Path]  # starts Python
    environment: dict[str, str]
    cpu: str
    folder: Path

    def ask(self, request: dict[str, Any]) -> trials.Report:
        command = [*self.command, "-S", self.folder / trials.SCRIPT, json.dumps(request)]
        try:
            done = subprocess.run(
                command,
                env=self.environment,
                cwd=self.folder,
                input=b"",
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return {"error": f"it took more than {_SECONDS} s", "timed_out": True}
        return trials.read_report(done.stdout, done.stderr, done.returncode)


def try_out(
    packages: Sequence[Subject],
    models: Sequence[Model],
    findings: list[Finding],
    board: Board,
    stand_in: StandIn,
) -> tuple[list[Finding], list[str]]:
    """`packages` are the file, and the wheels that it requires. Gives the findings now, and what worked."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        try:
            machine = _prepare(board, stand_in, folder)
        except _NotRun as reason:
            return [*findings, Finding("not known", "run", f"is not run: {reason}.", _ON_BOARD)], []
        request = {"sites": ["site"], **_install(packages, board, folder)}
        if "error" in (report := machine.ask(request)):
            return [*findings, _failure(report, "fails to load", packages, board, stand_in)], []
        ran = [f"loaded on {machine.cpu}"]
        # The doubts that the run has ended: by their kind, and their subject if it is just one.
        settled: set[tuple[str, str | None]] = {("load order", None), ("machine", None)}
        settled |= {("NumPy API", None)} if _same_numpy(packages, board, stand_in) else set()
        found = []
        for model in models:
            if failure := _try_model(model, machine, packages, board, stand_in):
                found.append(failure)
                settled |= {(failure.kind, None)} if failure.level == "no" else set()
            else:
                ran.append(f"ran {model.case.name}" + ", with no reference" * (not model.case.reference))
                settled |= {("instructions", None)} if board.cpu else set()
            if failure and failure.level == "no":
                settled |= {("model", model.case.name), ("outputs", model.case.name)}
            elif not failure and len(model.info.signatures) < 2:  # a run takes only the first
                settled.add(("model", model.case.name))
                settled |= {("outputs", model.case.name)} if model.case.reference else set()
    open_still = [
        each
        for each in findings
        if each.level != "not known" or not settled & {(each.kind, None), (each.kind, each.subject)}
    ]
    return open_still + found, ran


def _try_model(
    model: Model, machine: _Machine, packages: Sequence[Subject], board: Board, stand_in: StandIn
) -> Finding | None:
    name = model.case.name
    if delegates := model.delegates(packages[0]):
        return Finding(
            "not known", "run", f"is not run: it needs {delegates[0]} and its hardware.", _ON_BOARD, name
        )
    inputs = trials.save_inputs(model, machine.folder, "inputs.npz")
    request = trials.model_request(packages[0], model, model=str(model.info.file.absolute()), inputs=inputs)
    report = machine.ask(request | {"sites": ["site"], "threads": 2})
    if "error" not in report:
        wrong = trials.compare(model, report, machine.cpu, machine.folder)[1]
        return Finding("no", "run", "gives other outputs than its reference.", wrong, name) if wrong else None
    if "prepare" in report and not inputs and not re.search(_LACKING, report["error"]):
        remedy = f"Put real inputs in {model.info.file.stem}.npz."
        return Finding(
            "not known", "run", f"loads, and fails on blank inputs: {report['error']}", remedy, name
        )
    return _failure(report, "fails", packages, board, stand_in, name)


def _prepare(board: Board, stand_in: StandIn, folder: Path) -> _Machine:
    if sys.platform != "linux":
        raise _NotRun("QEMU's user mode needs Linux")
    if not stand_in.own_root and (board.arch == ARMV6 or board.musl):
        raise _NotRun(
            f"no {'musl' if board.musl else 'ARMv6'} system is pinned, so it takes a profile of a root folder"
        )
    python = stand_in.python_root()
    if not python and not stand_in.trouble:
        raise _NotRun(f"no Python {board.python or 'of a known version'} for {board.arch} is at hand")
    system = stand_in.own_root or (
        stand_in.python and stand_in.fetch(stand_in.system(stand_in.python.versions["libc6"]))
    )
    qemu = stand_in.fetch(Emulator.of(board.target, host.architecture()).qemu)
    if not (python and system and qemu):
        raise _NotRun(str(stand_in.trouble).rstrip("."))

    # One folder of links to all the libraries, since a root's own absolute links would lead out of it.
    (libraries := folder / "links/lib").mkdir(parents=True)
    libraries.with_name("lib64").symlink_to("lib")
    for root in dict.fromkeys([system, python]):
        for place in filter(
            None, (resolve_inside(root, each.relative_to(root)) for each in stand_in.folders(root))
        ):
            for file in place.glob("*.so*"):
                real = resolve_inside(root, file.relative_to(root))
                if real and real.is_file() and not (libraries / file.name).exists():
                    (libraries / file.name).symlink_to(real)
    view = root_view(libraries.parent, folder / "root")

    trials.add_scripts(folder)
    cpu = board.qemu_cpu or ("arm1176" if board.arch == ARMV6 else board.target.cpu)
    program = resolve_inside(python, f"usr/bin/python{board.python}")
    assert program
    environment = trials.ENVIRONMENT | {
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "LD_LIBRARY_PATH": f"{folder / 'libraries'}:{libraries}",
        "PYTHONHOME": str(python / "usr"),
        "PYTHONPATH": ":".join(f"{python}{site}" for site in site_folders(str(board.python))),
        "PYTHONPYCACHEPREFIX": str(stand_in.cache.bytecode),
    }
    return _Machine(
        [qemu / "usr/bin" / board.target.qemu, "-cpu", cpu, "-L", view, program], environment, cpu, folder
    )


def _install(packages: Sequence[Subject], board: Board, folder: Path) -> dict[str, list[str]]:
    """Gives what to load."""
    subject = packages[0]
    native = {
        path: elf
        for path, elf in subject.contents.binaries.items()
        if elf.machine == board.target.elf_machine and not elf.program
    }
    if subject.kind == "wheel":
        for wheel in packages:
            trials.unpack(wheel, folder / "site")
        modules = [".".join(module_parts(path)) for path, elf in native.items() if is_module(path, elf)]
        tops = [name for name in subject.modules if name not in _NOT_THE_PACKAGE]
        return {"packages": tops, "modules": modules, "libraries": []}
    (libraries := folder / "libraries").mkdir()
    for path, elf in native.items():
        (file := libraries / posixpath.basename(path)).unlink(missing_ok=True)
        file.write_bytes(subject.contents.data[path])
        if elf.soname and "/" not in elf.soname and not (libraries / elf.soname).exists():
            (libraries / elf.soname).symlink_to(file)
    return {
        "packages": [],
        "modules": [],
        "libraries": [str(libraries / posixpath.basename(path)) for path in native],
    }


def _same_numpy(packages: Sequence[Subject], board: Board, stand_in: StandIn) -> bool:
    """Whether the run had the NumPy that the board will have."""
    if not board.numpy or board.numpy not in numpy_bound(packages[0], board):
        return False
    if stand_in.own_root or any(each.distribution == "numpy" for each in packages):
        return True
    versions = stand_in.python.versions if stand_in.python else {}
    pinned = versions.get("numpy") or versions["python3-numpy"].rpartition(":")[2]
    return numbers(pinned)[:2] == numbers(board.numpy)[:2]


def _failure(
    report: trials.Report,
    what: str,
    packages: Sequence[Subject],
    board: Board,
    stand_in: StandIn,
    subject: str = "",
) -> Finding:
    """A failure is a "no" unless the emulated system's own difference from the board may be the cause."""
    error = re.sub(r"/\S+/(site|libraries)/", "", report["error"])
    level: Level = "not known"
    missing = (report.get("missing") or "").partition(".")[0]
    if report.get("signal") == "SIGILL":
        error = "an illegal instruction"
        # qemu-arm has no ARMv8 core.
        if board.arch == ARMV6 or (board.cpu and (board.arch == "aarch64" or cores()[board.cpu].version < 8)):
            level, remedy = "no", f"It uses what a {board.cpu or board.arch} lacks. Get a build for this CPU."
        else:
            remedy = f"The emulated CPU may be older than the board's. {_ON_BOARD}"
        return Finding(level, "instructions", f"{what} under QEMU, on {error}.", remedy, subject)
    if missing and not any(missing in each.modules for each in packages):
        remedy = f"Give the wheel that has {missing} too."
    elif "numpy" in error.lower() and not _same_numpy(packages, board, stand_in):
        remedy = "The emulated system has another NumPy than the board will. Give that NumPy's wheel too."
    elif not stand_in.own_root and re.search("cannot open shared object|version `.*' not found", error):
        remedy = "The emulated system has only the basic libraries. Probe a copy of the board's root."
    elif report.get("timed_out"):
        remedy = _ON_BOARD
    else:
        level, remedy = (
            "no",
            "`wheelforge inspect` says which build it needs." if subject else "Get another build.",
        )
    return Finding(level, "run", f"{what} under QEMU: {error}", remedy, subject)
