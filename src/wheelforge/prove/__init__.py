"""Run the audited files under QEMU, as the oldest supported CPU, and hold them to reference outputs."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from wheelforge.audit import Audit
from wheelforge.errors import WheelforgeError
from wheelforge.prove.emulator import Emulator
from wheelforge.recipe import Model
from wheelforge.step import Facts, Job, Phase, Step
from wheelforge.toolchain import Toolchain
from wheelforge.unpack import SITE_PACKAGES, Tree


@dataclass(frozen=True, eq=False)
class ProveWheel(Step):
    """Installs the wheel over a target root, and has the recipe's script run each model."""

    phase = Phase.PROVE
    kind = "prove"

    wheel: Audit
    emulator: Emulator
    python: str
    root: Tree
    backend: Tree  # lends `packaging` to the target
    script: Path
    models: tuple[Model, ...]

    def run(self, job: Job) -> Facts:
        # Slow to import.
        from wheelforge.prove.compare import Reference, load_arrays
        from wheelforge.prove.install import install

        root, site = job.path(self.root), job.work / "site"
        install(job.file(self.wheel), site)
        request = {
            "wheel": job.file(self.wheel).name,
            "site": str(site),
            "script": str(job.copy_in(self.script)),
            "models": [
                [str(job.copy_in(model.file, f"model-{n}")), str(model.reference)]
                for n, model in enumerate(self.models)
            ],
        }
        references = [Reference.of(model) for model in self.models]
        (job.work / "request.json").write_text(json.dumps(request), encoding="utf-8")
        search_path = (site, root / SITE_PACKAGES, job.path(self.backend) / SITE_PACKAGES)
        self.emulator.run(
            job,
            root,
            [
                root / f"usr/bin/python{self.python}",
                "-S",
                shutil.copy(Path(__file__).with_name("on_target.py"), job.work),
            ],
            {
                "PYTHONHOME": str(root / "usr"),
                "PYTHONPATH": ":".join(map(str, search_path)),
                "PYTHONPYCACHEPREFIX": str(job.cache.bytecode),
            },
        )
        report = json.loads((job.work / "report.json").read_bytes())
        runs = [
            references[run["model"]].hold(run["way"], load_arrays(job.work / run["outputs"], "out"))
            for run in report["runs"]
        ]
        return {"cpu": self.emulator.target.cpu, "system": report["system"], "runs": runs}


@dataclass(frozen=True, eq=False)
class ProveArchive(Step):
    """Builds the recipe's programs against the unpacked archive, and has each one run each model."""

    phase = Phase.PROVE
    kind = "prove"
    compiles = True

    archive: Audit
    emulator: Emulator
    toolchain: Toolchain
    programs: Path
    models: tuple[Model, ...]

    def run(self, job: Job) -> Facts:
        from wheelforge.prove.compare import Reference
        from wheelforge.unpack.archives import extract

        prefix, folder = job.work / "prefix", job.work / "programs"
        extract(job.file(self.archive), prefix, strip=1)
        self.toolchain.prepare(
            job, {}, {"CMAKE_PREFIX_PATH": prefix, "CMAKE_RUNTIME_OUTPUT_DIRECTORY": folder}
        )
        self.toolchain.build(job, self.programs)
        if not (programs := sorted(folder.glob("*"))):
            raise WheelforgeError(f"{self.programs} builds no program. Add one with add_executable.")
        runs = []
        inputs, outputs = job.work / "inputs.bin", job.work / "outputs.bin"
        for number, model in enumerate(self.models):
            reference, file = Reference.of(model), job.copy_in(model.file, f"model-{number}")
            inputs.write_bytes(reference.raw_inputs())
            for program in programs:
                outputs.write_bytes(b"")
                self.emulator.run(job, job.path(self.toolchain.sysroot), [program, file, inputs, outputs], {})
                runs.append(reference.hold_raw(program.name, outputs.read_bytes()))
        return {
            "cpu": self.emulator.target.cpu,
            "system": {"glibc": self.toolchain.sysroot.versions["libc6"].partition("-")[0]},
            "runs": runs,
        }
