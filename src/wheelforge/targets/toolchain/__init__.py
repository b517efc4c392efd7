"""The cross toolchain of one target: pinned host tools, a sysroot and flags."""

import functools
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge.engine import keys, logs
from wheelforge.engine.step import SKETCH, Job, outline
from wheelforge.inputs import catalog
from wheelforge.inputs.licenses import Licenses
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.target import Target, find_target
from wheelforge.targets.toolchain import cmake
from wheelforge.targets.toolchain.sysroot import OwnSysroot, Sysroot

# 1980-01-01, the first date that a zip file can hold. Every output is dated so.
EPOCH = 315532800
_HEADER = re.compile(r"[^.]+|.+\.(h|hh|hpp|hxx|inc|inl|def)")


@dataclass(frozen=True)
class Toolchain:
    target: Target
    host: str  # the architecture that the tools run on
    tools: Tree
    sysroot: Sysroot | OwnSysroot
    static_libstdcxx: bool = True
    libraries: tuple[str, ...] = ()  # offered to every link, and kept only where used
    debug: bool = False
    helpers: Path = catalog.FOLDER / "helpers.cmake"

    @classmethod
    def of(cls, target: Target, host: str, sysroot: OwnSysroot | None = None) -> Self:
        return cls(target, host, Tree.named(f"tools-{host}"), sysroot or Sysroot.of(target))

    @classmethod
    def native(cls, host: str) -> Self:
        """The toolchain for programs that the build itself runs."""
        return cls.of(find_target(host), host)

    @functools.cached_property
    def key(self) -> str:
        """A hash of its trees, generated file, environment and commands."""
        environment = [item for item in self.environment(SKETCH).items() if not item[0].startswith("CCACHE")]
        told = [self._variables(SKETCH, SKETCH.work), environment, self._commands(SKETCH)]
        return keys.digest([self.tools, self.sysroot, self.licenses, outline(told)])

    @property
    def oldest_system(self) -> Target:
        """The target that outputs must load on. A shared libstdc++ must be as new as the sysroot's."""
        if self.static_libstdcxx or isinstance(self.sysroot, OwnSysroot):  # which is audited as it is
            return self.target
        return self.target.model_copy(update={"libc_version": self.sysroot.release})

    @property
    def licenses(self) -> tuple[Licenses, ...]:
        return tuple(Licenses(name, self.sysroot, files) for name, files in self.sysroot.licenses.items())

    @property
    def compile_flags(self) -> list[str]:
        flags = ["--no-default-config", *self.target.cpu_flags, *self.target.flags]
        flags += ["-ffunction-sections", "-fdata-sections"]
        return [*flags, "-gline-tables-only"] if self.debug else flags

    @property
    def link_flags(self) -> list[str]:
        return [
            "-fuse-ld=lld",
            # The sysroot's libstdc++ is newer than manylinux allows. libgcc_s stays shared: a second
            # unwinder in one process aborts it when a thread is cancelled.
            *(["-static-libstdc++"] if self.static_libstdcxx else []),
            f"-Wl,-z,max-page-size={self.target.page_size},-z,noexecstack,-z,relro,-z,now",
            "-Wl,--as-needed,--gc-sections,--build-id=sha1",
            *(f"-l{name}" for name in self.libraries),
        ]

    def program(self, job: Job, name: str) -> Path:
        """A pinned tool. LLVM's have their major version in their names."""
        folder = job.path(self.tools) / "usr/bin"
        return next(folder.glob(f"{name}-[0-9]*"), folder / name)

    def environment(self, job: Job) -> dict[str, str]:
        tools = [job.path(self.tools), *sorted(job.work.glob("tools/*"))]
        return {
            "PATH": str(job.path(self.tools) / "usr/bin"),
            "LD_LIBRARY_PATH": ":".join(f"{tree}/usr/lib/{find_target(self.host).triple}" for tree in tools),
            "SOURCE_DATE_EPOCH": str(EPOCH),
            "PYTHONHASHSEED": "0",
            "PYTHONPYCACHEPREFIX": str(job.cache.bytecode),
            "CMAKE_GENERATOR": "Ninja",
            "CMAKE_TOOLCHAIN_FILE": str(job.work / "toolchain.cmake"),
            "CMAKE_BUILD_PARALLEL_LEVEL": str(job.jobs),
            "CCACHE_DIR": str(job.cache.ccache),
            "CCACHE_CONFIGPATH": "/dev/null",
            "CCACHE_TEMPDIR": str(job.cache.ccache / "tmp"),
            "CCACHE_NAMESPACE": _header_names(job),
            "CCACHE_MAXSIZE": "5G",
            "CCACHE_DEPEND": "1",  # so that a miss costs no extra run of the preprocessor
            "CCACHE_SLOPPINESS": "pch_defines,time_macros",  # what ccache asks for precompiled headers
        }

    def flags_in(self, job: Job, sysroot: Path) -> list[str]:
        return [
            *self.compile_flags,
            f"--gcc-toolchain={sysroot}/usr",
            f"-ffile-prefix-map={job.work}/=",  # the same bytes from a cache at any path
        ]

    def prepare(
        self, job: Job, folders: Mapping[str, Path], variables: Mapping[str, cmake.Value], prefix: str = ""
    ) -> None:
        """Write the CMake toolchain file. Each of `folders` appears at `job.work / name`."""
        sysroot, file = job.work / f"{prefix}sysroot", job.work / f"{prefix}toolchain.cmake"
        for name, folder in {sysroot.name: job.path(self.sysroot), **folders}.items():
            (job.work / name).parent.mkdir(exist_ok=True)
            (job.work / name).symlink_to(folder)
        job.copy_in(self.helpers, "toolchain")
        file.write_text(cmake.cache_script(self._variables(job, sysroot) | dict(variables)), encoding="utf-8")

    def _variables(self, job: Job, sysroot: Path) -> dict[str, cmake.Value]:
        flags = self.flags_in(job, sysroot)  # CMake hands these to the shell as they are
        settings: dict[str, cmake.Value] = {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self.target.machine,
            "CMAKE_SYSROOT": sysroot,
            "CMAKE_AR": self.program(job, "llvm-ar"),
            "CMAKE_RANLIB": self.program(job, "llvm-ranlib"),
            "CMAKE_STRIP": "" if self.debug else self.program(job, "llvm-strip"),
            "Python_EXECUTABLE": self.program(job, "python3"),
            # Nothing is ever looked for on the host, nor downloaded.
            "CMAKE_FIND_ROOT_PATH": [job.cache.root, job.path(self.tools)],
            "FETCHCONTENT_FULLY_DISCONNECTED": True,
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses many dependencies without it
            "CMAKE_POSITION_INDEPENDENT_CODE": True,
            "CMAKE_CXX_SCAN_FOR_MODULES": False,
            "CMAKE_INSTALL_LIBDIR": "lib",
            "WHEELFORGE_ARCH": self.target.arch,
            "WHEELFORGE_HELPERS": job.work / "toolchain" / self.helpers.name,
            "WHEELFORGE_RECIPE": job.work / "recipe",
            "WHEELFORGE_SOURCES": job.work / "sources",
        }
        for language, compiler in {"C": "clang", "CXX": "clang++", "ASM": "clang"}.items():
            settings[f"CMAKE_{language}_COMPILER"] = self.program(job, compiler)
            settings[f"CMAKE_{language}_COMPILER_TARGET"] = self.target.triple
            settings[f"CMAKE_{language}_COMPILER_LAUNCHER"] = self.program(job, "ccache")
            settings[f"CMAKE_{language}_FLAGS_INIT"] = shlex.join(flags)
        for kind in ("PROGRAM", "LIBRARY", "INCLUDE", "PACKAGE"):
            settings[f"CMAKE_FIND_ROOT_PATH_MODE_{kind}"] = "ONLY"
        for kind in ("EXE", "SHARED", "MODULE"):
            settings[f"CMAKE_{kind}_LINKER_FLAGS_INIT"] = shlex.join(self.link_flags)
        return settings

    def build(self, job: Job, project: Path) -> None:
        """Configure and compile a CMake project, after `prepare`."""
        folder, environment = job.work / "build", self.environment(job)
        configure, compile_all, _ = self._commands(job)
        job.run([*configure, "-S", job.copy_in(project)], environment)
        planned = filter(None, map(logs.finished_file, job.run([*compile_all, "-n"], environment, folder)))
        job.run(compile_all, environment, folder, cost=sum(cost for _, _, cost in planned))

    def install(self, job: Job) -> None:
        job.run(self._commands(job)[-1], self.environment(job))

    def _commands(self, job: Job) -> list[list[str | Path]]:
        program, folder = self.program(job, "cmake"), job.work / "build"
        return [
            [program, "-B", folder, "-DCMAKE_BUILD_TYPE=Release", "-Wno-dev", "-Wno-deprecated"],
            [self.program(job, "ninja"), f"-j{job.jobs}"],
            [program, "--install", folder, "--prefix", job.out, "--strip"],
        ]


def _header_names(job: Job) -> str:
    """A digest of all headers' names. ccache would not notice a new header that hides an old one."""
    names = []
    for top in [*sorted(job.work.glob("sources/*")), job.work / "recipe", job.work / "core"]:
        for folder, _, files in os.walk(top):
            names += [f"{folder}/{name}" for name in files if _HEADER.fullmatch(name)]
    return keys.digest(sorted(names))
