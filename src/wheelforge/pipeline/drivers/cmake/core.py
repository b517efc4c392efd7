"""Build a recipe's native libraries, once for all Pythons."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.inputs.licenses import Licenses, copy_licenses
from wheelforge.runtimes.needs import Needs
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.cmake import Value


@dataclass(frozen=True, eq=False)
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
