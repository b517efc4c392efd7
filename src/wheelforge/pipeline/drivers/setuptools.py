"""Bind through a setuptools project: one sdist, and from it a wheel for each target and Python."""

import shutil
from pathlib import Path

from wheelforge._util.files import sha256_of
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.pipeline import archive
from wheelforge.pipeline.drivers.python import Python, build_variables, cross_environment
from wheelforge.runtimes.existing import Existing
from wheelforge.targets.toolchain import Toolchain
from wheelforge.verify.results import Audited


class Sdist(Step):
    """The recipe's project, with what `generated` installed under sdist/."""

    phase = Phase.BIND
    kind = "sdist"

    project: Path
    generated: Step
    version: str
    toolchain: Toolchain
    backend: Tree

    def instructions(self, job: Job) -> list[str | Path]:
        python = self.toolchain.program(job, "python3")
        return [python, "-m", "build", "--sdist", "--no-isolation", "--outdir", job.work / "dist"]

    def run(self, job: Job) -> Audited:
        from wheelforge.inputs.unpack.archives import extract  # slow to import

        project = job.copy_in(self.project)
        shutil.copytree(job.path(self.generated) / "sdist", project, dirs_exist_ok=True)
        (project / "VERSION").write_text(self.version, encoding="utf-8")
        backend = {"PYTHONPATH": str(job.path(self.backend) / SITE_PACKAGES)}
        job.run(self.instructions(job), self.toolchain.environment(job) | backend, project)
        (file,) = (job.work / "dist").iterdir()
        # Packed again, since setuptools writes the time and the user's name into it.
        extract(file, job.work / "contents", strip=1)
        archive.pack(job.work / "contents", result := job.out / file.name)
        return Audited(file=result.name, sha256=sha256_of(result), platform="any", needs={})


class FromSdist(Step):
    phase = Phase.BIND
    kind = "bind"
    compiles = True

    sdist: Sdist
    libraries: Step  # the core, or the user's own
    toolchain: Toolchain
    python: Python

    def instructions(self, job: Job) -> object:
        return build_variables(job, self.toolchain, self.python), self.python.wheel_command(job)

    def run(self, job: Job) -> None:
        from wheelforge.inputs.unpack.archives import extract

        extract(job.file(self.sdist), project := job.work / "recipe/project", strip=1)
        existing = isinstance(self.libraries, Existing)
        prefix = job.path(self.libraries) / ("usr" if existing else "")
        if not existing:
            shutil.copytree(prefix / "share/licenses", project / "third-party")
        self.toolchain.prepare(job, {"core": prefix, "python": job.path(self.python.headers)}, {})
        environment = cross_environment(
            job, self.toolchain, build_variables(job, self.toolchain, self.python)
        )
        environment["WHEELFORGE_EXISTING" if existing else "WHEELFORGE_CORE"] = str(job.work / "core")
        self.python.build_wheel(job, project, environment)
