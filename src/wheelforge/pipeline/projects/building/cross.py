"""Lay out a venv of the build machine's Python in which any backend finds the target, and only it."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job, Step
from wheelforge.pipeline.drivers.python import SYSCONFIG, Python, build_variables, cross_environment
from wheelforge.pipeline.projects.workspace import TargetPython, Venv, quote, write_script
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.requirements import Site
from wheelforge.targets.tags import identifier
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.cmake import Value

_STARTUP = "_wheelforge_startup"
_NUMPY_CONFIG = "numpy/_numpyconfig.h"
_NUMPY_SIZE = re.compile(r"(?m)^#define (NPY_SIZEOF_\w+) (\d+)$")
# Edits clang's arguments: a folder that starts with "=" is in the sysroot. The pattern may hold no slash.
_INTO_SYSROOT = r"#s/^(-I|-isystem|-L)?(.usr.(local.)?(include|lib))/\1=\2/"


@dataclass(frozen=True)
class Cross:
    toolchain: Toolchain
    python: Python
    emulator: Emulator
    target_python: TargetPython | None  # for scripts that import what was built
    site: Site  # the build requirements
    core: Step | None  # a recipe's libraries

    @property
    def suffix(self) -> str:
        return f".cpython-{self.python.version.replace('.', '')}-{self.toolchain.target.triple}.so"

    def sysconfig(self, job: Job) -> dict[str, str | int]:
        """Python's build variables. Projects also link test programs with CC, as `has_function` does."""
        variables = build_variables(job, self.toolchain, self.python)
        link = ["--start-no-unused-arguments", *self.toolchain.link_flags, "--end-no-unused-arguments"]
        return variables | {name: f"{variables[name]} {shlex.join(link)}" for name in ("CC", "CXX")}

    def instructions(self, job: Job) -> tuple[dict[str, Value], dict[str, str]]:
        """What it adds to the toolchain file, and to the environment."""
        venv = Venv(job.work / "venv", self.python.version)
        include = self.python.include_dirs(job.work / "python")[0]
        variables: dict[str, Value] = {
            # Not the whole cache, where the build machine's Pythons and libraries are.
            "CMAKE_FIND_ROOT_PATH": [job.work, job.path(self.core)] if self.core else [job.work],
            "CMAKE_CROSSCOMPILING_EMULATOR": job.work / "emulator",
        }
        for name in ("Python", "Python3", "PYTHON"):
            variables |= {f"{name}_EXECUTABLE": venv.python, f"{name}_INCLUDE_DIR": include}
        environment = {
            "PATH": str(venv.bin),
            "CCC_OVERRIDE_OPTIONS": _INTO_SYSROOT,  # many projects name /usr/include, and mean the target's
            "SKBUILD_BUILD_DIR": str(job.work / "build"),
            "CIBUILDWHEEL": "1",  # projects then refuse to fall back to pure Python
            "CIBUILDWHEEL_BUILD_IDENTIFIER": identifier(self.python.version, self.toolchain.target),
        }
        if self.core:
            environment |= dict.fromkeys(["WHEELFORGE_CORE", "CMAKE_PREFIX_PATH"], str(job.work / "core"))
        return variables, environment

    def prepare(self, job: Job) -> tuple[Venv, dict[str, str]]:
        """Make the venv and its environment. All is under `job.work`, so any cache gives the same bytes."""
        venv, (variables, own) = Venv(job.work / "venv", self.python.version), self.instructions(job)
        self._write_emulator(job, venv)
        self.toolchain.prepare(job, {"core": job.path(self.core)} if self.core else {}, variables)
        environment = cross_environment(job, self.toolchain, self.sysconfig(job)) | own
        # From the venv, since a project may set PYTHONPATH or start Python with -I.
        self._fill(job, venv, job.work / SYSCONFIG, self._copy_headers(job))
        return venv, environment

    def _copy_headers(self, job: Job) -> Path:
        """Copy Python's headers into one folder: Debian keeps the real pyconfig.h apart."""
        source, shared = self.python.include_dirs(job.path(self.python.headers))
        include = self.python.include_dirs(job.work / "python")[0]
        shutil.copytree(source, include, ignore_dangling_symlinks=True)
        if (real := shared / self.toolchain.target.triple / source.name / "pyconfig.h").exists():
            shutil.copyfile(real, include / real.name)
        return include

    def _write_emulator(self, job: Job, venv: Venv) -> None:
        """Write the emulator for `try_run`. It passes on Python, which is the build machine's."""
        qemu = quote(*self.emulator.root(job, [self.toolchain.sysroot]).for_script())
        code = f'case "$1" in {quote(venv.bin)}/*) exec "$@";; esac\nexec {qemu} "$@"'
        write_script(job.work / "emulator", code)

    def _fill(self, job: Job, venv: Venv, modules: Path, include: Path) -> None:
        home = job.path(self.python.interpreter) / "usr/bin"
        shutil.copyfile(Path(__file__).with_name("startup.py"), modules / f"{_STARTUP}.py")
        stand_in = None
        if target := self.target_python:
            stand_in = str(target.make_venv(job, [target.packages(job), job.path(self.site)]).python)
        call = f"{_STARTUP}.as_target{(self.toolchain.target.machine, str(include), stand_in)!a}"
        venv.create(home, f"import sys; sys.path.append({str(modules)!a}); import {_STARTUP}; {call}")
        venv.python.symlink_to(home / venv.python.name)
        for tool in (job.path(self.toolchain.tools) / "usr/bin").iterdir():
            if not (tool.name.startswith("python") or (venv.bin / tool.name).exists()):
                (venv.bin / tool.name).symlink_to(tool)
        # A copy, since tools follow links, and would write the cache's paths into what they build.
        shutil.copytree(job.path(self.site), venv.site, dirs_exist_ok=True)
        venv.add_scripts(venv.site)
        for config in venv.site.glob(f"numpy/*core/include/{_NUMPY_CONFIG}"):
            self._give_numpy_sizes(job, config)

    def _give_numpy_sizes(self, job: Job, config: Path) -> None:
        """Put the target's sizes of C's types into the headers of a NumPy that is for this machine."""
        targets = (self.python.numpy_include_dir(job) / _NUMPY_CONFIG).read_text("utf-8")
        sizes = dict(_NUMPY_SIZE.findall(targets))
        text = _NUMPY_SIZE.sub(
            lambda found: f"#define {found[1]} {sizes.get(found[1], found[2])}", config.read_text("utf-8")
        )
        config.write_text(text, encoding="utf-8")
