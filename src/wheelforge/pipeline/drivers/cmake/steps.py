"""The steps that run CMake: a recipe's native libraries once, and a thin extension for each Python."""

import json
from dataclasses import field
from pathlib import Path

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.inputs.licenses import Licenses, copy_licenses
from wheelforge.pipeline.drivers.python import Python
from wheelforge.runtimes.needs import Needs
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.cmake import Value


class Core(Step):
    """Builds one of a recipe's CMake projects, and keeps what that installs."""

    phase = Phase.CORE
    kind = "core"
    compiles = True

    toolchain: Toolchain
    host_toolchain: Toolchain | None  # for generators that the build runs
    project: Path
    include: tuple[Path, ...]
    version: str
    sources: dict[str, Step]
    defines: dict[str, str | bool | int]
    licenses: tuple[Licenses, ...]
    tools: dict[str, Step] = field(default_factory=dict)
    kept: Needs | None = None

    def instructions(self, job: Job) -> dict[str, Value]:
        """What it adds to the toolchain file."""
        variables: dict[str, Value] = {"WHEELFORGE_VERSION": self.version, **self.defines}
        if self.host_toolchain:
            variables["WHEELFORGE_HOST_TOOLCHAIN_FILE"] = job.work / "host-toolchain.cmake"
        if self.kept is not None:
            variables["WHEELFORGE_KEPT"] = job.work / "kept.json"
        for name in self.tools:
            variables[f"WHEELFORGE_TOOL_{name.upper()}"] = job.work / f"tools/{name}/usr/bin/{name}"
        return variables

    def run(self, job: Job) -> None:
        if self.host_toolchain:
            self.host_toolchain.prepare(job, {}, {}, "host-")
        if self.kept is not None:
            (job.work / "kept.json").write_text(json.dumps(self.kept), encoding="utf-8")
        for folder in self.include:
            job.copy_in(folder)
        folders = {f"sources/{name}": job.path(tree) for name, tree in self.sources.items()}
        folders |= {f"tools/{name}": job.path(tree) for name, tree in self.tools.items()}
        self.toolchain.prepare(job, folders, self.instructions(job))
        self.toolchain.build(job, self.project)
        self.toolchain.install(job)
        copy_licenses(job, self.licenses, job.out / "share/licenses")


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
