"""Run the audited files under QEMU, as the oldest supported CPU, and hold them to reference outputs."""

import json
import shutil
import signal
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from wheelforge._util.wheels import install
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import CommandError, WheelforgeError
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.runtimes.existing import Existing
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.toolchain import Toolchain
from wheelforge.verify import on_target
from wheelforge.verify.audit import Audit
from wheelforge.verify.prove.cases import Case, CheckModels
from wheelforge.verify.results import NotRun, Proof, Run
from wheelforge.verify.verification import Verification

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
    emulator: Emulator

    def runnable(self, job: Job, not_run: list[NotRun]) -> list[Case]:
        """The cases that need nothing but the runtime. The others are added to `not_run`."""
        foreign, cases = self.check.foreign(job) if self.check else [], []
        for case in self.cases:
            if foreign and case.checked is not None and foreign[case.checked]:
                names = ", ".join(map(repr, foreign[case.checked]))
                not_run.append(case.not_run(f"it needs a delegate or your own code for {names}"))
            else:
                cases.append(case)
        return cases


def _fails_on_zeros(case: Case, error: str, lacks_kernel: bool) -> NotRun:
    if lacks_kernel:
        raise WheelforgeError(f"{case.name} needs an operator or a type that this source lacks: {error}")
    cause = textwrap.shorten(error.rpartition(f"status {_INPUTS_REFUSED}")[2], 200)
    return case.not_run(f"on inputs of zeros it fails with {cause!r}; put real ones in {case.file.stem}.npz")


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
        # Slow to import.
        from wheelforge.verify.prove.arrays import Arrays
        from wheelforge.verify.prove.compare import Reference

        root, site = job.path(self.root), job.work / "site"
        install(job.file(self.wheel), site)
        not_run: list[NotRun] = []
        references = [Reference.of(case) for case in self.runnable(job, not_run)]
        models = [
            (str(each.case.copy_in(job, f"model-{n}")), each.save_inputs(job.work / f"inputs-{n}.npz"))
            for n, each in enumerate(references)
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
        runs = []
        for reference, fields in zip(references, report["models"], strict=True):
            case, said = reference.case, _ModelReport(**fields)
            if said.unsupported is not None:
                not_run.append(case.not_run(said.unsupported))
            elif said.on_zeros is not None:
                not_run.append(_fails_on_zeros(case, said.on_zeros, said.lacks_kernel))
            else:
                for way in () if self.existing else case.ways.get(self.emulator.target.arch, ()):
                    if way not in said.outputs:
                        raise WheelforgeError(f"{way} took no part of {case.name}. Check the recipe's flags.")
                for way, file in said.outputs.items():
                    runs.append(reference.hold(way, Arrays.load(job.work / file).outputs))
        return Proof(cpu=self.emulator.target.cpu, system=report["system"], runs=runs, not_run=not_run)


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
        runs: list[Run] = []
        not_run: list[NotRun] = []
        for number, case in enumerate(self.runnable(job, not_run)):
            if case.resized:
                not_run.append(case.not_run("the archive's programs do not resize inputs"))
                continue
            try:
                runs += self._run_programs(job, programs, case, case.copy_in(job, f"model-{number}"))
            except CommandError as error:
                if case.reference or error.status not in (_INPUTS_REFUSED, -signal.SIGFPE):
                    raise
                not_run.append(_fails_on_zeros(case, str(error), on_target.lacks_kernel(str(error))))
        system = {self.toolchain.target.libc.name: self.toolchain.sysroot.release}
        return Proof(cpu=self.emulator.target.cpu, system=system, runs=runs, not_run=not_run)

    def _run_programs(self, job: Job, programs: list[Path], case: Case, model: Path) -> list[Run]:
        from wheelforge.verify.prove.compare import Reference

        reference, inputs, outputs = Reference.of(case), job.work / "inputs.bin", job.work / "outputs.bin"
        inputs.write_bytes(reference.raw_inputs())
        emulated, runs = self.emulator.root(job, [self.toolchain.sysroot]), []
        for program in programs:
            outputs.write_bytes(b"")
            emulated.run(job, program, model, inputs if case.reference else "/dev/zero", outputs)
            runs.append(reference.hold_raw(program.name, outputs.read_bytes()))
        return runs
