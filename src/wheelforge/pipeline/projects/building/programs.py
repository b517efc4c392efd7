"""The programs on a project's PATH that answer for the target: compilers, pkg-config and the like."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge.engine.step import Job
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.projects.workspace import quote, write_script
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.suite import GCC_FOLDER, Gcc

NEEDS_GCC = "needs-gcc"  # a file that a compiler leaves in the scratch folder; compile.sh knows it too
# What a program that was linked in the build starts with. Its ELF file follows.
RUNNABLE = re.compile(rb"#!/bin/sh\n# wheelforge[^\n]*\n[^\n]*\n")
_BODY = Path(__file__).with_name("compile.sh")
_COMPILERS = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++", "gfortran": "gfortran"}
_BINARY_TOOLS = ("ar", "ranlib", "nm", "objcopy", "objdump", "readelf", "strings", "strip")
# The GCC of most boards only warns of these.
_LENIENT = ("implicit-function-declaration", "implicit-int", "int-conversion", "incompatible-pointer-types")


@dataclass(frozen=True)
class Programs:
    toolchain: Toolchain
    emulator: Emulator
    tools: Tree
    swig: Tree
    gcc: Gcc | None  # compiles in the place of clang
    gcc_at_hand: bool  # whether the build may start again with one
    body: Path = _BODY

    @classmethod
    def of(cls, toolchain: Toolchain, gcc: Gcc | None, *, gcc_at_hand: bool) -> Self:
        tools, swig = (Tree.named(f"{name}-{toolchain.host}") for name in ("project-tools", "swig"))
        return cls(toolchain, Emulator.of(toolchain.target, toolchain.host), tools, swig, gcc, gcc_at_hand)

    @property
    def flags(self) -> dict[str, list[str]]:
        """What the compiler is given for the target, as the record shows it."""
        toolchain, target = self.toolchain, self.toolchain.target
        if not self.gcc:
            return {"compile": toolchain.compile_flags, "link": toolchain.link_flags}
        return {
            "compile": [*target.cpu_flags, *target.flags, *(["-g1"] if toolchain.debug else [])],
            "link": [f"-Wl,-z,max-page-size={target.page_size},-z,relro,--build-id=sha1"],
        }

    def scripts(self, job: Job) -> dict[str, str]:
        """Shell code by path in the scratch folder. cross/ has the compilers for CMake and Meson."""
        triple, tools = self.toolchain.target.triple, job.path(self.tools) / "usr/bin"
        scripts = {
            name: f'exec {quote(tools / name)} "$@"' for name in ("make", "patch", "patchelf", "pkgconf")
        }
        scripts |= {
            name: f'exec {quote(self.toolchain.program(job, f"llvm-{name}"))} "$@"' for name in _BINARY_TOOLS
        }
        scripts["strip"] = (
            scripts["strip"].removeprefix("exec ") + " || true"
        )  # it cannot read a runnable program
        scripts["pkg-config"] = scripts["pkgconf"]
        scripts["ld"] = f'exec {quote(self.toolchain.program(job, "ld.lld"))} "$@"'
        if self.gcc:
            scripts |= {name: f'{self._gcc(job, name)} "$@"' for name in ("as", "ld", "ar", "nm", "ranlib")}
        swig = job.path(self.swig)
        scripts["swig"] = f"cd {quote(swig)}/usr/share/swig*/[0-9]* || cd {quote(swig)}/usr/share/swig*\n"
        scripts["swig"] += f'export SWIG_LIB="$PWD"; cd "$OLDPWD" && exec {quote(swig / "usr/bin/swig")} "$@"'
        scripts["uname"] = (
            f'PATH=/usr/bin:/bin; uname "$@" | sed "s/$(uname -m)/{self.toolchain.target.machine}/g"'
        )
        scripts["arch"] = "exec uname -m"
        compilers = {name: self._compiler(job, kind) for name, kind in _COMPILERS.items()}
        compilers |= {name: self._compiler(job, name) for name in ("clang", "clang++")}
        scripts |= {name: f"runnable=1\n{code}" for name, code in compilers.items()}
        scripts["cpp"] = 'exec gcc -E -x c "$@"'
        scripts |= {f"{triple}-{name}": scripts[name] for name in (*_COMPILERS, *_BINARY_TOOLS, "pkg-config")}
        found = {f"bin/{name}": code for name, code in scripts.items()}
        return found | {f"cross/{name}": f"runnable=\n{compilers[name]}" for name in _COMPILERS}

    def write(self, job: Job, own_programs: Path) -> None:
        """Write the scripts. Those in `own_programs` are this machine's, and need no emulator."""
        job.copy_in(self.body, "cross")
        (job.work / "bin").mkdir()
        (job.work / "tools").mkdir()  # where the toolchain looks for the libraries of programs
        for name, tree in {"tools/project": self.tools, "tools/swig": self.swig, "gcc": self.gcc}.items():
            if tree:
                (job.work / name).symlink_to(job.path(tree))
        for name, code in self.scripts(job).items():
            write_script(job.work / name, code)
        root = self.emulator.root(job, [self.toolchain.sysroot])
        qemu, *arguments = root.command
        libraries = quote(f"{job.work / 'local/lib'}:{root.environment['LD_LIBRARY_PATH']}")
        emulator = write_script(
            job.work / "emulator",
            f'case "$1" in {quote(own_programs)}/*) exec "$@";; esac\n'
            f'exec {quote(qemu, *arguments)} -E LD_LIBRARY_PATH="$LD_LIBRARY_PATH":{libraries} "$@"',
        )
        write_script(
            job.work / "runnable",
            "# wheelforge: the target's program follows the next line.\n"
            f'f="$0.$$"; tail -n +4 "$0" >"$f" && chmod +x "$f" && {quote(emulator)} -0 "$0" "$f" "$@"; '
            's=$?; rm -f "$f"; exit $s',
        )
        self._add_configuration_scripts(job, emulator)

    def _add_configuration_scripts(self, job: Job, emulator: Path) -> None:
        """Offer the packages' scripts, such as xml2-config. The compilers move the folders that they name."""
        sysroot = job.path(self.toolchain.sysroot)
        for file in sysroot.glob("usr/bin/*[-_]config"):
            if file.is_file() and not (script := job.work / "bin" / file.name).exists():
                through = [emulator] if file.read_bytes().startswith(b"\x7fELF") else []
                write_script(script, f'exec {quote(*through, file)} "$@"')
        folders = self.toolchain.target.library_folders(sysroot)[:2]
        found = sorted({file for folder in folders for file in folder.glob("*.so*")})
        lines = [f"\t{file.name} (libc6) => /{file.relative_to(sysroot)}" for file in found]
        write_script(job.work / "bin/ldconfig", f"[ \"$1\" != -p ] || printf '%s\\n' {quote(*lines)}")

    def _gcc(self, job: Job, name: str, *before: Path) -> str:
        program = job.work / f"gcc/usr/bin/{self.toolchain.target.triple}-{name}"
        return f"{GCC_FOLDER}={quote(job.work / 'gcc')} {quote(*before, program)}"

    def _compiler(self, job: Job, name: str) -> str:
        toolchain, target, sysroot = self.toolchain, self.toolchain.target, job.work / "sysroot"
        ccache, local = toolchain.program(job, "ccache"), job.work / "local"
        flags = [f"--sysroot={sysroot}", "-idirafter", str(local / "include")]
        after = [f"-L{local}/lib"]
        if self.gcc and name in _COMPILERS:
            flags += [*self.flags["compile"], f"-ffile-prefix-map={job.work}/="]
            # GCC finds its own headers by their real path.
            words = f'{quote(*flags)} -ffile-prefix-map="$(cd -P {quote(job.work / "gcc")} && pwd)"=gcc'
            start, cached = f"{self._gcc(job, name)} {words}", f"{self._gcc(job, name, ccache)} {words}"
            folders = (local / "lib", *target.library_folders(sysroot)[:2])
            link = [*self.flags["link"], *(f"-Wl,-rpath-link,{folder}" for folder in folders)]
            after += [f"-l{each}" for each in toolchain.libraries]
        elif name == "gfortran":
            return 'echo "error: there is no gfortran" >&2; exit 1'
        else:
            with_gcc_files = job.work / "gcc" if self.gcc else sysroot
            flags += [f"--target={target.triple}", *toolchain.flags_in(job, with_gcc_files)]
            flags += [f"-Wno-error={each}" for each in _LENIENT]
            clang = toolchain.program(job, "clang++" if name.endswith("++") else "clang")
            start, cached = quote(clang, *flags), quote(ccache, clang, *flags)
            link = [*toolchain.link_flags, "-Wl,--undefined-version"]
        return (
            f"work={quote(job.work)} has_openmp={'' if self.gcc_at_hand else 1}\n"
            f'compile() {{ {cached} "$@"; }}\n'
            f'link() {{ {start} {quote(*link)} "$@" {quote(*after)}; }}\n'
            f'. "$work/cross/{self.body.name}"'
        )
