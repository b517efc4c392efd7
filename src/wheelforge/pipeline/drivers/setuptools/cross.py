"""Have setuptools, on the build machine's Python, compile for the target."""

import shlex
from pathlib import Path

from wheelforge.engine.step import Job
from wheelforge.pipeline.drivers.python import Python
from wheelforge.targets.toolchain import Toolchain

_MODULE = "_sysconfigdata_wheelforge"


def cross_environment(job: Job, toolchain: Toolchain, python: Python) -> dict[str, str]:
    """After `toolchain.prepare`, with the target's Python headers at `job.work / "python"`.

    The interpreter is given the target's build variables in the place of its own.
    """
    target, sysroot = toolchain.target, job.work / "sysroot"
    includes = python.include_dirs(job.work / "python")
    flags = [f"--target={target.triple}", f"--sysroot={sysroot}", *toolchain.flags_in(job, sysroot)]
    link = [*flags, "-shared", *toolchain.link_flags, *["-s"] * (not toolchain.debug)]

    def command(*words: str | Path) -> str:
        return shlex.join(map(str, words))

    ccache, cc, cxx = (toolchain.program(job, name) for name in ("ccache", "clang", "clang++"))
    abi = f"cpython-{python.version.replace('.', '')}-{target.triple}"
    variables = {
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
    (folder := job.work / "sysconfig").mkdir()
    (folder / f"{_MODULE}.py").write_text(f"build_time_vars = {variables!a}\n", encoding="ascii")
    return toolchain.environment(job) | {
        "PYTHONPATH": str(folder),
        "_PYTHON_SYSCONFIGDATA_NAME": _MODULE,
        "_PYTHON_HOST_PLATFORM": f"linux-{target.machine}",
    }
