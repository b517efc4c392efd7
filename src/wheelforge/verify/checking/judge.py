"""Put all the questions about each file to one board."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from wheelforge._util.elf import Elf
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.targets.boards import Board
from wheelforge.targets.tags import accepted_tags
from wheelforge.verify.audit.contents import is_module
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.audit.loading import examine, fits
from wheelforge.verify.checking.board_system import BoardSystem
from wheelforge.verify.checking.cpu import cpu_findings
from wheelforge.verify.checking.installing import install_findings
from wheelforge.verify.checking.models import Model, model_findings
from wheelforge.verify.checking.numpy_abi import numpy_findings
from wheelforge.verify.checking.requirements import Requirements
from wheelforge.verify.checking.stand_in import CachedTrees, StandIn
from wheelforge.verify.checking.subjects import LIBRARY, Subject
from wheelforge.verify.checking.tags import tag_findings, unseen_modules
from wheelforge.verify.checking.vendor import opened_findings, vendor_findings

_HOSTS = ("EM_AARCH64", "EM_ARM", "EM_X86_64", "EM_386", "EM_PPC64", "EM_S390", "EM_RISCV", "EM_LOONGARCH")
# Code for a GPU or a DSP is ELF too, and may be named as libraries are.
_DEVICES = re.compile(r"EM_(CUDA|AMDGPU|QDSP6|XTENSA|BPF|TI_.*|INTEL.*)")


class Judge:
    def __init__(
        self,
        board: Board,
        subjects: Sequence[Subject],
        models: Sequence[Model],
        runtimes: Runtimes,
        trees: CachedTrees,
    ) -> None:
        accepted = set(accepted_tags(board))
        wheels = [each for each in subjects if each.tags & accepted]
        self._installable = sorted(wheels, key=lambda each: each.version or Version("0"), reverse=True)
        if numpy := next((each for each in self._installable if each.distribution == "numpy"), None):
            board = board.model_copy(update={"numpy": str(numpy.version)})
        self._board, self._subjects, self._models = board, subjects, models
        self._stand_in = StandIn(board, trees)
        self._system = BoardSystem(board, self._stand_in, runtimes.opened)

    def examine(self, subject: Subject, *, alone: bool = False) -> list[Finding]:
        """All that can be found about a file without running it. `alone` leaves out its requirements."""
        board, findings = self._board, list(subject.faults)
        if subject.kind == "wheel":
            findings += self._refusals(subject)
            if subject.requires and not alone and all(each.level != "no" for each in findings):
                findings += self._requirements.findings(subject)
        if not subject.contents.names:
            return findings
        findings += [*self._loading(subject), *cpu_findings(subject, board), *numpy_findings(subject, board)]
        findings += vendor_findings(subject, self._system)
        for model in self._models:
            # Among wheels of several runtimes, each model is put to those that read it.
            if model.is_for(subject) or not any(map(model.is_for, self._subjects)):
                findings += self.examine_model(model, subject)
        return list(dict.fromkeys(findings))

    def lacks(self, library: str) -> bool:
        """Whether the board is not known to have a library."""
        return isinstance(self._system.library(library), Finding)

    def examine_model(self, model: Model, wheel: Subject) -> list[Finding]:
        return [replace(each, subject=model.case.name) for each in model_findings(model, wheel, self._system)]

    def examine_delegate(self, name: str) -> list[Finding]:
        """The findings about one of the board's own delegates, if a runtime's data tells of it."""
        return list(opened_findings(name, self._system)) if name in self._system.opened else []

    def run(self, subject: Subject, findings: list[Finding]) -> tuple[list[Finding], list[str]]:
        """The findings after a run under QEMU, and what worked in it."""
        from wheelforge.verify.checking.emulation import try_out  # slow to import

        needed, queue = {subject.distribution: subject}, list(subject.requirements(self._board))
        for each in queue:
            fitting = (wheel for wheel in self._installable if wheel.meets(each))
            if (wheel := needed.get(each.name) or next(fitting, None)) and wheel.meets(each):
                needed[each.name] = wheel
                queue += [
                    other for other in wheel.requirements(self._board, each.extras) if other not in queue
                ]
        models = [model for model in self._models if model.is_for(subject)]
        return try_out(list(needed.values()), models, findings, self._board, self._stand_in)

    def _refusals(self, wheel: Subject) -> list[Finding]:
        return [*tag_findings(wheel, self._board), *install_findings(wheel, self._board)]

    @functools.cached_property
    def _requirements(self) -> Requirements:
        wheels = [each for each in self._installable if not each.faults]
        given = [each for each in wheels if all(found.level != "no" for found in self._refusals(each))]
        return Requirements(self._board, given, self._stand_in.trees.settings)

    def _loading(self, subject: Subject) -> Iterator[Finding]:
        unseen = unseen_modules(subject, self._board)
        yield from filter(None, unseen.values())
        binaries = {
            path: elf
            for path, elf in _for_linux(subject.contents.binaries)
            # Where a module is at fault for its name, its machine is worth telling too.
            if path not in unseen or (unseen[path] and not fits(elf, self._system))
        }
        if subject.kind != "wheel" and not binaries and not unseen and not subject.faults:
            cause = "holds nothing that Linux loads."
            yield Finding("not known", "machine", cause, "Check that it is the right file.")
        in_python = subject.kind == "wheel" or any(is_module(path, elf) for path, elf in binaries.items())
        findings = examine(binaries, self._system, in_python=in_python, on_path=subject.kind != "wheel")
        trouble = self._stand_in.trees.trouble
        if trouble and any(fits(elf, self._system) and elf.imports for elf in binaries.values()):
            findings = [replace(f, level="not known") if f.kind == "symbol" else f for f in findings]
            if not any(each.kind == "symbol" for each in findings):
                findings.append(Finding("not known", "symbol", "needs symbols that were not looked up.", ""))
        for finding in findings:
            if finding.kind == "machine" and not fits(binaries[finding.subject], self._system):
                yield from filter(None, [self._foreign(finding, subject, binaries)])
            elif trouble and finding.level == "not known" and finding.kind.startswith("symbol"):
                yield replace(finding, remedy=f"The board's data is missing: {trouble}")
            else:
                yield finding

    def _foreign(self, finding: Finding, subject: Subject, binaries: dict[str, Elf]) -> Finding | None:
        elf, name = binaries[finding.subject], posixpath.basename(finding.subject)
        # A wheel for any platform may carry a library for each, and choose among them as it runs.
        if any(tag.platform == "any" for tag in subject.tags) and not is_module(finding.subject, elf):
            some_fit = any(fits(each, self._system) for each in binaries.values())
            remedy = "It has nothing for this machine, and may not need to. Try it on the board."
            return None if some_fit else replace(finding, level="not known", remedy=remedy)
        delegate = name in self._system.opened or (subject.kind == "libraries" and not elf.program)
        if delegate and not elf.soft_float:
            cause, remedy = self._system.foreign_copy(name, elf.machine)
            return replace(finding, cause=cause, remedy=remedy)
        return finding


def _for_linux(binaries: dict[str, Elf]) -> Iterator[tuple[str, Elf]]:
    """The binaries that the loader may be given. Firmware and a device's code are not."""
    needed = {name for elf in binaries.values() if elf.machine in _HOSTS for name in elf.needed}
    for path, elf in binaries.items():
        name = posixpath.basename(path)
        is_library = LIBRARY.fullmatch(name) and not _DEVICES.fullmatch(elf.machine)
        if elf.machine in _HOSTS or is_library or is_module(path, elf) or name in needed:
            yield path, elf
