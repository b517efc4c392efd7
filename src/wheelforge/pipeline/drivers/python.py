"""What any driver needs to build a wheel for one Python, with the build machine's own."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge.engine.step import Job
from wheelforge.inputs.licenses import Licenses
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.targets.toolchain import Toolchain

SYSCONFIG = "sysconfig"  # the folder in a job for modules that make its Python pass for the target's
_MODULE = "_sysconfigdata_wheelforge"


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
        """The header folders under `root`. Debian's pyconfig.h finds the real one through the second."""
        return [root / f"usr/include/python{self.version}", root / "usr/include"]

    def numpy_include_dir(self, job: Job) -> Path:
        return next(job.path(self.numpy_headers).rglob("numpy/arrayobject.h")).parents[1]

    def wheel_command(self, job: Job) -> tuple[list[str | Path], dict[str, str]]:
        """The command that runs a PEP 517 project's backend, and what it adds to the environment."""
        python = job.path(self.interpreter) / f"usr/bin/python{self.version}"
        return [python, "-m", "build", "--wheel", "--no-isolation", "--outdir", job.out], {
            "PYTHONPATH": f"{job.work / SYSCONFIG}:{job.path(self.backend) / SITE_PACKAGES}",
            "SKBUILD_BUILD_DIR": str(job.work / "build"),
            "SKBUILD_CMAKE_PYTHON_HINTS": "false",  # they would point at the host's headers
            "SKBUILD_SEARCH_SITE_PACKAGES": "false",
        }

    def build_wheel(self, job: Job, project: Path, environment: dict[str, str]) -> None:
        command, own = self.wheel_command(job)
        job.run(command, environment | own, project)


def cross_environment(job: Job, toolchain: Toolchain, variables: dict[str, str | int]) -> dict[str, str]:
    """Write the module that gives Python the target's build variables, and return an environment for it."""
    (job.work / SYSCONFIG).mkdir()
    code = f"build_time_vars = {variables!a}\n"
    (job.work / SYSCONFIG / f"{_MODULE}.py").write_text(code, encoding="ascii")
    return toolchain.environment(job) | {
        "_PYTHON_SYSCONFIGDATA_NAME": _MODULE,
        "_PYTHON_HOST_PLATFORM": f"linux-{toolchain.target.machine}",
    }


def build_variables(job: Job, toolchain: Toolchain, python: Python) -> dict[str, str | int]:
    """sysconfig's variables for the target, whose Python headers are at `job.work / "python"`."""
    target, sysroot = toolchain.target, job.work / "sysroot"
    includes = python.include_dirs(job.work / "python")
    flags = [f"--target={target.triple}", f"--sysroot={sysroot}", *toolchain.flags_in(job, sysroot)]
    link = [*flags, "-shared", *toolchain.link_flags, *([] if toolchain.debug else ["-s"])]

    def command(*words: str | Path) -> str:
        return shlex.join(map(str, words))

    ccache, cc, cxx = (toolchain.program(job, name) for name in ("ccache", "clang", "clang++"))
    abi = f"cpython-{python.version.replace('.', '')}-{target.triple}"
    return {
        "CC": command(ccache, cc, *flags),
        "CXX": command(cxx, *flags),
        "LDSHARED": command(cc, *link),
        "LDCXXSHARED": command(cxx, *link),
        "CFLAGS": command("-O2", "-DNDEBUG", "-fwrapv", *(f"-I{folder}" for folder in includes)),
        "CCSHARED": "-fPIC",
        "AR": command(toolchain.program(job, "llvm-ar")),
        "ARFLAGS": "rcs",
        "SHLIB_SUFFIX": ".so",
        "EXT_SUFFIX": f".{abi}.so",
        "SOABI": abi,
        "MULTIARCH": target.triple,
        "INCLUDEPY": str(includes[0]),
        "ABIFLAGS": "",
        "Py_DEBUG": 0,
        "Py_ENABLE_SHARED": 0,
        "Py_GIL_DISABLED": 0,
    }
