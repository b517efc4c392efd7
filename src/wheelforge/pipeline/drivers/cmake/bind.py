"""Build the thin extension for one Python, through the recipe's scikit-build-core project."""

from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.inputs.licenses import Licenses, copy_licenses
from wheelforge.pipeline.drivers.cmake.core import Core
from wheelforge.pipeline.drivers.python import Python
from wheelforge.targets.toolchain import Toolchain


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

    def run(self, job: Job) -> None:
        for folder in self.include:
            job.copy_in(folder)
        project = job.copy_in(self.project)
        (project / "VERSION").write_text(self.version, encoding="utf-8")
        copy_licenses(job, self.licenses, project / "third-party")
        self.toolchain.prepare(
            job,
            {
                "core": job.path(self.core),
                "python": job.path(self.python.headers),
                "numpy": self.python.numpy_include_dir(job),
                **{f"sources/{name}": job.path(tree) for name, tree in self.sources.items()},
            },
            {
                "CMAKE_PREFIX_PATH": job.work / "core",
                "WHEELFORGE_VERSION": self.version,
                "WHEELFORGE_PYTHON_INCLUDE_DIRS": self.python.include_dirs(job.work / "python"),
                "WHEELFORGE_NUMPY_INCLUDE_DIR": job.work / "numpy",
            },
        )
        self.python.build_wheel(job, project, self.toolchain.environment(job))
