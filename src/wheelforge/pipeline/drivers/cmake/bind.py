"""Build the thin extension for one Python, through the recipe's scikit-build-core project."""

from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.inputs.licenses import Licenses, copy_licenses
from wheelforge.pipeline.drivers.cmake.core import Core
from wheelforge.pipeline.drivers.python import Python
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.cmake import Value


@dataclass(frozen=True, eq=False)
class Bind(Step):
    phase = Phase.BIND
    kind = "bind"
    compiles = True

    core: Core
    version: str
    toolchain: Toolchain
    project: Path
    include: tuple[Path, ...]
    sources: dict[str, Step]
    licenses: tuple[Licenses, ...]
    python: Python

    def instructions(self, job: Job) -> object:
        return self._variables(job), self.python.wheel_command(job)

    def _variables(self, job: Job) -> dict[str, Value]:
        return {
            "CMAKE_PREFIX_PATH": job.work / "core",
            "WHEELFORGE_VERSION": self.version,
            "WHEELFORGE_PYTHON_INCLUDE_DIRS": self.python.include_dirs(job.work / "python"),
            "WHEELFORGE_NUMPY_INCLUDE_DIR": job.work / "numpy",
        }

    def run(self, job: Job) -> None:
        for folder in self.include:
            job.copy_in(folder)
        project = job.copy_in(self.project)
        (project / "VERSION").write_text(self.version, encoding="utf-8")
        copy_licenses(job, self.licenses, project / "third-party")
        folders = {f"sources/{name}": job.path(tree) for name, tree in self.sources.items()}
        folders |= {"core": job.path(self.core), "python": job.path(self.python.headers)}
        folders["numpy"] = self.python.numpy_include_dir(job)
        self.toolchain.prepare(job, folders, self._variables(job))
        self.python.build_wheel(job, project, self.toolchain.environment(job))
