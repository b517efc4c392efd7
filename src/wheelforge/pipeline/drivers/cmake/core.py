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
    """Its output is what the recipe's CMake project installs."""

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

    def run(self, job: Job) -> None:
        variables: dict[str, Value] = {"WHEELFORGE_VERSION": self.version, **self.defines}
        if self.host_toolchain:
            variables["WHEELFORGE_HOST_TOOLCHAIN_FILE"] = self.host_toolchain.prepare(job, {}, {}, "host-")
        if self.kept is not None:
            variables["WHEELFORGE_KEPT"] = kept = job.work / "kept.json"
            kept.write_text(json.dumps(self.kept), encoding="utf-8")
        for name in self.tools:
            variables[f"WHEELFORGE_TOOL_{name.upper()}"] = job.work / f"tools/{name}/usr/bin/{name}"
        for folder in self.include:
            job.copy_in(folder)
        self.toolchain.prepare(
            job,
            {f"sources/{name}": job.path(tree) for name, tree in self.sources.items()}
            | {f"tools/{name}": job.path(tree) for name, tree in self.tools.items()},
            variables,
        )
        build = self.toolchain.build(job, self.project)
        self.toolchain.cmake(job, "--install", build, "--prefix", job.out, "--strip")
        copy_licenses(job, self.licenses, job.out / "share/licenses")
