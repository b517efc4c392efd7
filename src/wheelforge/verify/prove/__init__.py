"""Run the audited files under QEMU, as the oldest supported CPU, and hold them to reference outputs."""

import json
import shutil
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from wheelforge._util.wheels import install
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import CommandError, WheelforgeError
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.runtimes.existing import Existing
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.toolchain import Toolchain
from wheelforge.verify import on_target
from wheelforge.verify.audit import Audit
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.prove.gate import CheckModels
from wheelforge.verify.prove.official import MakeReferences
from wheelforge.verify.results import NotRun, Proof, Run
from wheelforge.verify.verification import Verification

if TYPE_CHECKING:
    from wheelforge.verify.prove.compare import Reference

# A program's exit status when the model loaded, and then failed on its inputs.
_INPUTS_REFUSED = 3


@dataclass(frozen=True)
class _ModelReport:
    """What the target says of one model: its outputs, or one of two reasons for none."""

    outputs: dict[str, str] = field(default_factory=dict)  # files, by way
    unsupported: str | None = None  # why the user's own libraries cannot run it
    on_zeros: str | None = None  # the error that inputs of zeros gave
    lacks_kernel: bool = False


class _Prove(Verification):
    phase = Phase.PROVE
    kind = "prove"

    cases: tuple[Case, ...]
    check: CheckModels | None
    made: tuple[MakeReferences, ...]
    emulator: Emulator

    def references(self, job: Job, results: list[Run | NotRun]) -> "Iterator[Reference]":
        """Those of the cases that need nothing but the runtime. The others are added to `results`."""
        from wheelforge.verify.prove.compare import Reference  # slow to import

        foreign = self.check.foreign(job) if self.check else []
        folders = {step.official: job.path(step) for step in self.made}
        for case in self.cases:
            if foreign and case.checked is not None and foreign[case.checked]:
                names = ", ".join(map(repr, foreign[case.checked]))
                results.append(case.not_run(f"it needs a delegate or your own code for {names}"))
            else:
                yield Reference.of(case, folders.get(case.official) if case.official else None)

    def proof(self, system: dict[str, str], results: list[Run | NotRun]) -> Proof:
        not_run = {each.model: each for each in results if isinstance(each, NotRun)}
        runs = [each for each in results if isinstance(each, Run) and each.model not in not_run]
        return Proof(cpu=self.emulator.target.cpu, system=system, runs=runs, not_run=list(not_run.values()))


def _fails_on_zeros(reference: "Reference", error: str, lacks_kernel: bool) -> NotRun:
    if lacks_kernel:
        raise WheelforgeError(
            f"{reference.case.name} needs an operator or a type that this source lacks: {error}"
        )
    return reference.case.not_run(reference.doubt)


class ProveWheel(_Prove):
    """Installs the wheel over a target root, and has the recipe's script run each model."""

    wheel: Audit
    python: str
    root: Tree
    backend: Tree  # lends `packaging` to the target
    script: Path
    system: Step | None = None  # lends its C and C++ libraries, which are newer than the root's
    existing: Existing | None = None

    def run(self, job: Job) -> Proof:
        from wheelforge.verify.prove.arrays import Arrays  # slow to import

        root, site = job.path(self.root), job.work / "site"
        install(job.file(self.wheel), site)
        results: list[Run | NotRun] = []
        models = [
            (
                str(each.case.copy_in(job)),
                each.save_inputs(job.work / f"inputs-{n}.npz"),
                each.case.signature,
                each.refused,
            )
            for n, each in enumerate(self.references(job, results))
        ]
        request = {
            "wheel": job.file(self.wheel).name,
            "site": str(site),
            "library": self.existing and self.existing.sonames[0],
            "script": str(job.copy_in(self.script)),
            "models": models,
        }
        exchange = job.work / "proof.json"
        exchange.write_text(json.dumps(request), encoding="utf-8")
        emulated = self.emulator.root(job, [each for each in (self.system, self.root, self.existing) if each])
        sites = (site, root / SITE_PACKAGES, job.path(self.backend) / SITE_PACKAGES)
        python = emulated.python(root, self.python, sites, job.cache.bytecode)
        python.run(job, shutil.copy(on_target.__file__, job.work), "prove", exchange)
        report = json.loads(exchange.read_bytes())
        # Read again, one at a time, since together they may not fit the memory.
        for reference, fields in zip(self.references(job, []), report["models"], strict=True):
            case, said = reference.case, _ModelReport(**fields)
            if said.unsupported is not None:
                results.append(case.not_run(said.unsupported))
            elif said.on_zeros is not None:
                results.append(_fails_on_zeros(reference, said.on_zeros, said.lacks_kernel))
            else:
                for way in () if self.existing else case.ways.get(self.emulator.target.arch, ()):
                    if way not in said.outputs:
                        raise WheelforgeError(f"{way} took no part of {case.name}. Check the recipe's flags.")
                for way, file in said.outputs.items():
                    results.append(reference.hold(way, Arrays.load(job.work / file).outputs))
        return self.proof(report["system"], results)


class ProveArchive(_Prove):
    """Builds the recipe's programs against the unpacked archive, and has each one run each model."""

    compiles = True

    archive: Audit
    toolchain: Toolchain
    programs: Path

    def run(self, job: Job) -> Proof:
        from wheelforge.inputs.unpack.archives import extract

        prefix, folder = job.work / "prefix", job.work / "programs"
        extract(job.file(self.archive), prefix, strip=1)
        self.toolchain.prepare(
            job, {}, {"CMAKE_PREFIX_PATH": prefix, "CMAKE_RUNTIME_OUTPUT_DIRECTORY": folder}
        )
        self.toolchain.build(job, self.programs)
        programs = sorted(folder.glob("*"))
        if not programs:
            raise WheelforgeError(f"{self.programs} builds no program. Add one with add_executable.")
        results: list[Run | NotRun] = []
        for reference in self.references(job, results):
            case = reference.case
            limits = {
                "do not resize inputs": case.resized,
                "run only the first signature": case.signature,
                "write no sequence or map": case.containers,
            }
            if reason := next(filter(limits.get, limits), None):
                results.append(case.not_run(f"the archive's programs {reason}"))
                continue
            try:
                results += self._run_programs(job, programs, reference)
            except CommandError as error:
                of_inputs = reference.refused or error.status in (_INPUTS_REFUSED, -signal.SIGFPE)
                if reference.inputs is not None or not of_inputs:
                    error.args = (f"on {case.name}, {error}",)
                    raise
                results.append(_fails_on_zeros(reference, str(error), on_target.lacks_kernel(str(error))))
        return self.proof({self.toolchain.target.libc.name: self.toolchain.sysroot.release}, results)

    def _run_programs(self, job: Job, programs: list[Path], reference: "Reference") -> Iterator[Run | NotRun]:
        model, inputs, outputs = (
            reference.case.copy_in(job),
            job.work / "inputs.bin",
            job.work / "outputs.bin",
        )
        inputs.write_bytes(reference.raw_inputs())
        emulated = self.emulator.root(job, [self.toolchain.sysroot])
        for program in programs:
            outputs.write_bytes(b"")
            emulated.run(job, program, model, "/dev/zero" if reference.inputs is None else inputs, outputs)
            yield reference.hold_raw(program.name, outputs.read_bytes())
