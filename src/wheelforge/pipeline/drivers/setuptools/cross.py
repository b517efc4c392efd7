"""Have setuptools, on the build machine's Python, compile for the target."""

import shlex
from pathlib import Path

from wheelforge.engine.step import Job
from wheelforge.pipeline.drivers.python import SYSCONFIG, Python
from wheelforge.targets.toolchain import Toolchain

_MODULE = "_sysconfigdata_wheelforge"


def cross_environment(job: Job, toolchain: Toolchain, python: Python) -> dict[str, str]:
    """Write the module that gives Python the target's build variables, and return an environment for it."""
    (job.work / SYSCONFIG).mkdir()
    code = f"build_time_vars = {build_variables(job, toolchain, python)!a}\n"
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
