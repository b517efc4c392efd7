"""Build the thin extension for one Python, through the recipe's PEP 517 project."""

from dataclasses import dataclass
from pathlib import Path

from wheelforge.core import Core
from wheelforge.licenses import Licenses, copy_licenses
from wheelforge.step import Facts, Job, Phase, Step
from wheelforge.toolchain import Toolchain
from wheelforge.unpack import SITE_PACKAGES, SourceTree, Tree


@dataclass(frozen=True, eq=False)
class Bind(Step):
    """Its output is one wheel, whose platform tag is still to be set by the audit."""

    phase = Phase.BIND
    kind = "bind"
    compiles = True

    core: Core
    toolchain: Toolchain
    project: Path
    sources: dict[str, SourceTree]
    licenses: tuple[Licenses, ...]
    python: str
    host_python: Tree  # backends take the wheel's Python tag from the interpreter that runs them
    backend: Tree
    python_headers: Tree
    numpy_headers: Tree

    def run(self, job: Job) -> Facts:
        project = job.copy_in(self.project)
        (project / "VERSION").write_text(self.core.version, encoding="utf-8")
        copy_licenses(job, self.licenses, project / "third-party")

        folders = {"core": self.core, "python": self.python_headers, "numpy": self.numpy_headers}
        folders |= {f"sources/{name}": tree for name, tree in self.sources.items()}
        headers = job.work / "python/usr/include"
        numpy = next(job.path(self.numpy_headers).rglob("numpy/arrayobject.h")).parents[1]
        self.toolchain.prepare(
            job,
            {name: job.path(step) for name, step in folders.items()},
            {
                "CMAKE_PREFIX_PATH": job.work / "core",
                "WHEELFORGE_VERSION": self.core.version,
                # Debian's pyconfig.h includes the real one by a path that starts at the second folder.
                "WHEELFORGE_PYTHON_INCLUDE_DIRS": [headers / f"python{self.python}", headers],
                "WHEELFORGE_NUMPY_INCLUDE_DIR": job.work
                / "numpy"
                / numpy.relative_to(job.path(self.numpy_headers)),
            },
        )
        python = job.path(self.host_python) / f"usr/bin/python{self.python}"
        environment = self.toolchain.environment(job) | {
            "PYTHONPATH": str(job.path(self.backend) / SITE_PACKAGES),
            "SKBUILD_BUILD_DIR": str(job.work / "build"),
            "SKBUILD_CMAKE_PYTHON_HINTS": "false",  # they would point at the host's headers
            "SKBUILD_SEARCH_SITE_PACKAGES": "false",
        }
        job.run(
            [python, "-m", "build", "--wheel", "--no-isolation", "--outdir", job.out], environment, project
        )
        return {}
