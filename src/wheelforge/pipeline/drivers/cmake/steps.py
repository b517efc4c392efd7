"""The steps that run CMake: a recipe's native libraries once, and a thin extension for each Python."""

import json
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.inputs.licenses import Licenses, copy_licenses
from wheelforge.pipeline.drivers.python import Python
from wheelforge.runtimes.model_files import Needs
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.cmake import Value


class _CMakeStep(Step):
    compiles = True

    toolchain: Toolchain
    version: str
    project: Path
    include: tuple[Path, ...]
    sources: dict[str, Step]
    licenses: tuple[Licenses, ...]

    def variables(self, job: Job) -> dict[str, Value]:
        """What it adds to the toolchain file."""
        return {"WHEELFORGE_VERSION": self.version}

    def instructions(self, job: Job) -> object:
        return self.variables(job)

    def prepare(self, job: Job, folders: Mapping[str, Path]) -> None:
        for folder in self.include:
            job.copy_in(folder)
        sources = {f"sources/{name}": job.path(tree) for name, tree in self.sources.items()}
        self.toolchain.prepare(job, {**sources, **folders}, self.variables(job))


class Core(_CMakeStep):
    """Builds one of a recipe's CMake projects, and keeps what that installs."""

    phase = Phase.CORE
    kind = "core"

    defines: dict[str, str | bool | int] = field(default_factory=dict)
    host_toolchain: Toolchain | None = None  # for generators that the build runs
    tools: dict[str, Step] = field(default_factory=dict)
    kept: Needs | None = None

    def variables(self, job: Job) -> dict[str, Value]:
        variables = {**super().variables(job), **self.defines}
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
        self.prepare(job, {f"tools/{name}": job.path(tree) for name, tree in self.tools.items()})
        self.toolchain.build(job, self.project)
        self.toolchain.install(job)
        copy_licenses(job, self.licenses, job.out / "share/licenses")


class Bind(_CMakeStep):
    """Builds one Python's wheel, through the recipe's scikit-build-core project."""

    phase = Phase.BIND
    kind = "bind"

    core: Core
    python: Python

    def variables(self, job: Job) -> dict[str, Value]:
        return super().variables(job) | {
            "CMAKE_PREFIX_PATH": job.work / "core",
            "WHEELFORGE_PYTHON_INCLUDE_DIRS": self.python.include_dirs(job.work / "python"),
            "WHEELFORGE_NUMPY_INCLUDE_DIR": job.work / "numpy",
        }

    def instructions(self, job: Job) -> object:
        return self.variables(job), self.python.wheel_command(job)

    def run(self, job: Job) -> None:
        project = job.copy_in(self.project)
        (project / "VERSION").write_text(self.version, encoding="utf-8")
        copy_licenses(job, self.licenses, project / "third-party")
        headers = {"python": job.path(self.python.headers), "numpy": self.python.numpy_include_dir(job)}
        self.prepare(job, {"core": job.path(self.core), **headers})
        self.python.build_wheel(job, project, self.toolchain.environment(job))
