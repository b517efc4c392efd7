"""Make small libraries with the real compiler and linker."""

import functools
from pathlib import Path

import pinned
from wheelforge._util.elf import parse_elf
from wheelforge.targets.target import find_target
from wheelforge.targets.toolchain import Toolchain

EXP = "double exp(double); double f(double x) { return exp(x); }"
CALLS_OTHER = "int other(void); int f(void) { return other(); }"
OTHER = "int other(void) { return 1; }"


@functools.cache
def _compiler(arch, sysroot):
    toolchain = Toolchain.of(find_target(arch), "x86_64")
    clang = next((pinned.folder_of(toolchain.tools) / "usr/bin").glob("clang-[0-9]*"))
    sysroot = pinned.folder_of(sysroot or toolchain.sysroot)
    where = [f"--target={toolchain.target.triple}", f"--sysroot={sysroot}", f"--gcc-toolchain={sysroot}/usr"]
    return [clang, *where, *toolchain.compile_flags, *toolchain.link_flags, "-shared", "-fPIC"]


def compiled(code, *flags, arch="aarch64", name="a.so", sysroot=None, libraries=("-lm",)):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pinned.run([*_compiler(arch, sysroot), "-xc", "-", "-xnone", "-o", name, *libraries, *flags], input=code)
    return Path(name)


def library(*arguments, **options):
    return parse_elf(compiled(*arguments, **options).read_bytes())
