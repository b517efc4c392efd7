"""What any driver needs to build a wheel for one Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge.engine.step import Job
from wheelforge.inputs.licenses import Licenses
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.targets.toolchain import Toolchain


@dataclass(frozen=True)
class Python:
    version: str
    interpreter: Tree  # the host's: backends take the wheel's Python tag from the one that runs them
    backend: Tree
    headers: Tree
    numpy_headers: Tree

    @classmethod
    def of(cls, version: str, toolchain: Toolchain) -> Self:
        arch = toolchain.target.arch
        return cls(
            version,
            interpreter=Tree.named(f"host-python-{version}-{toolchain.host}"),
            backend=Tree.named("backend"),
            headers=Tree.named(f"python-headers-{version}-{arch}", "usr/include/*"),
            numpy_headers=Tree.named(f"numpy-headers-{arch}"),
        )

    @property
    def licenses(self) -> tuple[Licenses, ...]:
        return (Licenses("numpy", self.numpy_headers, ("usr/share/doc/python3-numpy-dev/copyright",)),)

    def include_dirs(self, root: Path) -> list[Path]:
        """Under `root`, where the headers are. Debian's pyconfig.h finds the real one through the second."""
        return [root / f"usr/include/python{self.version}", root / "usr/include"]

    def numpy_include_dir(self, job: Job) -> Path:
        return next(job.path(self.numpy_headers).rglob("numpy/arrayobject.h")).parents[1]

    def build_wheel(self, job: Job, project: Path, environment: dict[str, str]) -> None:
        """Run the PEP 517 project's backend, and leave the wheel in `job.out`."""
        python = job.path(self.interpreter) / f"usr/bin/python{self.version}"
        search_path = [environment.get("PYTHONPATH"), str(job.path(self.backend) / SITE_PACKAGES)]
        environment = environment | {
            "PYTHONPATH": ":".join(filter(None, search_path)),
            "SKBUILD_BUILD_DIR": str(job.work / "build"),
            "SKBUILD_CMAKE_PYTHON_HINTS": "false",  # they would point at the host's headers
            "SKBUILD_SEARCH_SITE_PACKAGES": "false",
        }
        job.run(
            [python, "-m", "build", "--wheel", "--no-isolation", "--outdir", job.out], environment, project
        )
