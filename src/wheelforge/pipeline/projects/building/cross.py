"""Lay out a venv of the build machine's Python in which any backend finds the target, and only it."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job, Step
from wheelforge.pipeline.drivers.python import SYSCONFIG, Python, build_variables, cross_environment
from wheelforge.pipeline.projects.building.programs import Programs
from wheelforge.pipeline.projects.workspace import TargetPython, Venv
from wheelforge.targets.requirements import Site
from wheelforge.targets.tags import identifier
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.cmake import Value

MESON_FILE = "meson.ini"
_STARTUP = "_wheelforge_startup"
_NUMPY_CONFIG = "numpy/_numpyconfig.h"
_NUMPY_SIZE = re.compile(r"(?m)^#define (NPY_SIZEOF_\w+) (\d+)$")


@dataclass(frozen=True)
class Cross:
    programs: Programs
    python: Python
    target_python: TargetPython | None  # for scripts that import what was built
    site: Site  # the build requirements
    core: Step | None  # a recipe's libraries

    @property
    def toolchain(self) -> Toolchain:
        return self.programs.toolchain

    @property
    def suffix(self) -> str:
        return f".cpython-{self.python.version.replace('.', '')}-{self.toolchain.target.triple}.so"

    def sysconfig(self, job: Job) -> dict[str, str | int]:
        """Python's build variables. The programs have the names that a board's Python gives."""
        cc, cxx, ar = (f"{self.toolchain.target.triple}-{name}" for name in ("gcc", "g++", "ar"))
        shared = " -shared" if self.toolchain.debug else " -shared -s"
        programs = {"CC": cc, "CXX": cxx, "AR": ar, "LDSHARED": cc + shared, "LDCXXSHARED": cxx + shared}
        return (
            build_variables(job, self.toolchain, self.python) | programs | {"LIBPYTHON": ""}
        )  # link to none

    def instructions(self, job: Job) -> tuple[dict[str, Value], dict[str, str]]:
        """What it adds to the toolchain file, and to the environment."""
        venv, sysroot, local = (
            Venv(job.work / "venv", self.python.version),
            job.work / "sysroot",
            job.work / "local",
        )
        include, target = self.python.include_dirs(job.work / "python")[0], self.toolchain.target
        variables: dict[str, Value] = {
            # Not the whole cache, where the build machine's Pythons and libraries are.
            "CMAKE_FIND_ROOT_PATH": [job.work, job.path(self.core)] if self.core else [job.work],
            "CMAKE_CROSSCOMPILING_EMULATOR": job.work / "emulator",
        }
        for name in ("Python", "Python3", "PYTHON"):
            variables |= {f"{name}_EXECUTABLE": venv.python, f"{name}_INCLUDE_DIR": include}
        for language, name in {"C": "gcc", "CXX": "g++", "ASM": "gcc", "Fortran": "gfortran"}.items():
            variables[f"CMAKE_{language}_COMPILER"] = (
                job.work / "cross" / name
            )  # it has the flags, and ccache
            variables |= {f"CMAKE_{language}_{each}": "" for each in ("COMPILER_LAUNCHER", "FLAGS_INIT")}
        variables |= {f"CMAKE_{kind}_LINKER_FLAGS_INIT": "" for kind in ("EXE", "SHARED", "MODULE")}
        searched = [
            local / "lib",
            sysroot / "usr/lib" / target.triple,
            sysroot / "usr/lib",
            sysroot / "usr/share",
        ]
        prefixes = [job.work / "core", local] if self.core else [local]
        environment = {
            "PATH": f"{venv.bin}:{job.work / 'bin'}:{local / 'bin'}",
            "PKG_CONFIG_LIBDIR": ":".join(f"{folder}/pkgconfig" for folder in searched),
            "CMAKE_PREFIX_PATH": ":".join(map(str, prefixes)),
            # Where hooks install by default, in the place of /usr/local.
            "CMAKE_INSTALL_PREFIX": str(local),
            "CONFIG_SITE": str(job.work / "config.site"),
            "WHEELFORGE_PREFIX": str(local),
            "WHEELFORGE_SYSROOT": str(sysroot),
            "CCACHE_NOINODECACHE": "1",  # or a hit would not show which headers it depends on
            "SKBUILD_BUILD_DIR": str(job.work / "build"),
            "CIBUILDWHEEL": "1",  # projects then refuse to fall back to pure Python
            "CIBUILDWHEEL_BUILD_IDENTIFIER": identifier(self.python.version, target),
        }
        if gcc := self.programs.gcc:
            environment["CCACHE_COMPILERCHECK"] = f"string:{gcc.key}"  # what ccache sees is only a script
        if self.core:
            environment["WHEELFORGE_CORE"] = str(job.work / "core")
        return variables, environment

    def prepare(self, job: Job) -> tuple[Venv, dict[str, str]]:
        """Make the venv and its environment. All is under `job.work`, so any cache gives the same bytes."""
        venv, (variables, own) = Venv(job.work / "venv", self.python.version), self.instructions(job)
        self.programs.write(job, venv.bin)
        self.toolchain.prepare(job, {"core": job.path(self.core)} if self.core else {}, variables)
        environment = cross_environment(job, self.toolchain, self.sysconfig(job)) | own
        # From the venv, since a project may set PYTHONPATH or start Python with -I.
        self._fill(job, venv, job.work / SYSCONFIG, self._copy_headers(job))
        site = '[ "$prefix" != NONE ] || prefix=$WHEELFORGE_PREFIX\n'
        (job.work / "config.site").write_text(site, encoding="utf-8")
        (job.work / MESON_FILE).write_text(self._meson_file(job, venv), encoding="utf-8")
        return venv, environment

    def _meson_file(self, job: Job, venv: Venv) -> str:
        programs = {name: job.work / "bin" / name for name in ("ar", "strip", "pkg-config")}
        programs |= {
            name: job.work / "cross" / file
            for name, file in {"c": "gcc", "cpp": "g++", "fortran": "gfortran"}.items()
        }
        programs |= {"exe_wrapper": job.work / "emulator", "cmake": venv.bin / "cmake"}
        # In a cross build, Meson asks only the scripts that are named here.
        programs |= {
            file.name: file for folder in (job.work / "bin", venv.bin) for file in folder.glob("*[-_]config")
        }
        machine = self.toolchain.target.machine
        facts = {
            "system": "linux",
            "cpu_family": re.sub(r"^arm.*", "arm", machine),
            "cpu": machine,
            "endian": "little",
        }

        def table(values: dict[str, Path] | dict[str, str]) -> str:
            return "".join(f"{name} = '''{value}'''\n" for name, value in sorted(values.items()))

        properties = "[properties]\nneeds_exe_wrapper = true\n"
        return f"[binaries]\n{table(programs)}[host_machine]\n{table(facts)}{properties}"

    def _copy_headers(self, job: Job) -> Path:
        """Copy Python's headers into one folder: Debian keeps the real pyconfig.h apart."""
        source, shared = self.python.include_dirs(job.path(self.python.headers))
        include = self.python.include_dirs(job.work / "python")[0]
        shutil.copytree(source, include, ignore_dangling_symlinks=True)
        if (real := shared / self.toolchain.target.triple / source.name / "pyconfig.h").exists():
            shutil.copyfile(real, include / real.name)
        return include

    def _fill(self, job: Job, venv: Venv, modules: Path, include: Path) -> None:
        home = job.path(self.python.interpreter) / "usr/bin"
        shutil.copyfile(Path(__file__).with_name("startup.py"), modules / f"{_STARTUP}.py")
        stand_in = None
        if target := self.target_python:
            stand_in = str(target.make_venv(job, [target.packages(job), job.path(self.site)]).python)
        arguments = self.toolchain.target.machine, str(include), str(job.work / "sysroot"), stand_in
        call = f"{_STARTUP}.as_target{arguments!a}"
        venv.create(home, f"import sys; sys.path.append({str(modules)!a}); import {_STARTUP}; {call}")
        venv.python.symlink_to(home / venv.python.name)
        for tool in (job.path(self.toolchain.tools) / "usr/bin").iterdir():
            # Configuration scripts would answer for this machine, and a second ccache turns off the first.
            if not (re.match(r"python|ccache|.*-config$", tool.name) or (venv.bin / tool.name).exists()):
                (venv.bin / tool.name).symlink_to(tool)
        # A copy, since tools follow links, and would write the cache's paths into what they build.
        shutil.copytree(job.path(self.site), venv.site, dirs_exist_ok=True)
        venv.add_scripts(venv.site)
        for config in venv.site.glob(f"numpy/*core/include/{_NUMPY_CONFIG}"):
            self._give_numpy_to_target(job, config, venv.site / "numpy")

    def _give_numpy_to_target(self, job: Job, config: Path, numpy: Path) -> None:
        """Put the target's sizes of C's types, and its static libraries, into a NumPy for this machine."""
        targets = (self.python.numpy_include_dir(job) / _NUMPY_CONFIG).read_text("utf-8")
        sizes = dict(_NUMPY_SIZE.findall(targets))
        text = _NUMPY_SIZE.sub(
            lambda found: f"#define {found[1]} {sizes.get(found[1], found[2])}", config.read_text("utf-8")
        )
        config.write_text(text, encoding="utf-8")
        for library in numpy.glob("*/lib/*.a"):
            shutil.copyfile(next(job.path(self.python.numpy_headers).rglob(library.name)), library)
