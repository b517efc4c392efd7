"""Each fault is made with the real compiler and linker."""

from dataclasses import replace
from pathlib import Path

import pytest

import pinned
from verify.audit.compiling import CALLS_OTHER, EXP, OTHER, library
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.libc import MUSL
from wheelforge.targets.target import find_target, targets
from wheelforge.targets.toolchain import Toolchain
from wheelforge.verify.audit.analysis import Analysis, analyse

pytestmark = pytest.mark.toolchain


def audit(binaries, arch="aarch64", in_python=True, **options):
    target = find_target(arch)
    sysroot = pinned.folder_of(Toolchain.of(target, "x86_64").sysroot)
    return analyse(binaries, target, sysroot, in_python=in_python, **options)


@pytest.mark.parametrize(("arch", "machine"), [("aarch64", "aarch64"), ("armhf", "armv7l")])
def test_the_tag_comes_from_the_symbols(arch, machine):
    old = audit({"a.so": library(EXP, arch=arch)}, arch)
    new = audit({"a.so": library(EXP.replace("exp", "expf").replace("double", "float"), arch=arch)}, arch)
    assert (old.platform, old.faults) == (f"manylinux_2_17_{machine}", [])
    assert (new.platform, new.faults) == (f"manylinux_2_27_{machine}", [])


def test_the_policy_is_that_of_the_targets_libc():
    target = find_target("aarch64").model_copy(update={"libc": MUSL, "libc_version": "1.2"})
    alone = analyse({"a.so": library(OTHER, "-nostdlib", "-Wl,--as-needed")}, target, Path(), in_python=True)
    assert alone == Analysis("musllinux_1_2_aarch64", [])
    (fault, *_) = analyse({"a.so": library(EXP)}, target, Path(), in_python=True).faults
    assert "needs libm.so.6, which is not bundled" in fault


def test_a_target_with_no_portable_tag_gets_the_plain_one():
    module = {"a.so": library(OTHER, "-nostdlib", "-Wl,--as-needed", arch="armhf")}
    assert analyse(module, targets()["armv6"], Path(), in_python=True) == Analysis("linux_armv6l", [])


def test_a_newer_glibc_is_refused():
    (fault,) = audit({"a.so": library(EXP, sysroot=Tree.named("sysroot-aarch64"))}).faults
    assert "needs GLIBC_2.29" in fault


@pytest.mark.parametrize(
    ("code", "flags", "arch", "message"),
    [
        (EXP, [], "x86_64", "built for x86-64, not aarch64"),
        (CALLS_OTHER, [], "aarch64", "undefined symbols: other"),
        (EXP, ["-Wl,-z,max-page-size=4096"], "aarch64", "4K pages"),
        (EXP, ["-Wl,-z,execstack"], "aarch64", "executable stack"),
        (EXP, ["-Wl,-rpath,/opt/build"], "aarch64", "/opt/build"),
    ],
)
def test_faults_are_found(code, flags, arch, message):
    (fault,) = audit({"a.so": library(code, *flags, arch=arch)}).faults
    assert message in fault


def test_soft_float_is_the_wrong_machine():
    soft = library("int f(void) { return 1; }", "-mfloat-abi=softfp", "-nostdlib", arch="armhf")
    assert "soft float" in audit({"a.so": soft}, "armhf").faults[0]


def test_a_library_must_be_bundled_where_the_loader_finds_it():
    other = library(OTHER, "-Wl,-soname,libother.so", name="libother.so")
    user = library(CALLS_OTHER, "libother.so", "-Wl,-rpath,$ORIGIN/../libs")
    assert audit({"pkg/a.so": user, "libs/libother.so": other}).faults == []
    for binaries in ({"pkg/a.so": user}, {"pkg/a.so": user, "elsewhere/libother.so": other}):
        assert "needs libother.so, which is not bundled" in audit(binaries).faults[0]


def test_weak_symbols_may_stay_undefined_and_pythons_only_in_a_wheel():
    assert audit({"a.so": library("__attribute__((weak)) " + CALLS_OTHER)}).faults == []
    module = {"a.so": library(CALLS_OTHER.replace("other", "Py_IsInitialized"))}
    assert audit(module).faults == []
    assert "Py_IsInitialized" in audit(module, in_python=False).faults[0]


def test_a_package_with_no_binary_is_refused():
    assert "no binary" in audit({}).faults[0]


def test_a_provided_library_is_satisfied_and_costs_the_manylinux_tag():
    Path("board/usr/lib").mkdir(parents=True)
    library(OTHER, "-Wl,-soname,libother.so.1", name="board/usr/lib/libother.so.1.2")
    Path("board/usr/lib/libother.so.1").symlink_to("/usr/lib/libother.so.1.2")
    user = {"a.so": library(CALLS_OTHER, "board/usr/lib/libother.so.1.2")}
    provided = [Path("board")]
    assert audit(user, provided=provided) == Analysis("linux_aarch64", [])
    assert audit({"a.so": library(EXP)}, provided=provided) == Analysis("manylinux_2_17_aarch64", [])
    library("int third(void) { return 1; }", name="board/usr/lib/libother.so.1.2")
    assert "undefined symbols: other" in audit(user, provided=provided).faults[0]


def test_a_provided_libc_sets_the_limit_of_versions():
    whole = Tree.named("sysroot-aarch64")
    provided = [pinned.folder_of(whole)]
    module = library(EXP, sysroot=whole)
    assert audit({"a.so": module}, provided=provided) == Analysis("linux_aarch64", [])
    newer = replace(module, needed_versions={"libm.so.6": {"GLIBC_2.38"}})
    assert (
        "GLIBC_2.38, which the provided libm.so.6 lacks"
        in audit({"a.so": newer}, provided=provided).faults[0]
    )


def test_an_old_style_run_path_serves_the_libraries_that_it_loads():
    other = library(OTHER, "-Wl,-soname,libother.so", name="libother.so")
    middle = library(CALLS_OTHER, "libother.so", "-Wl,-soname,libmiddle.so", name="libmiddle.so")
    libraries = {"libs/libother.so": other, "libs/libmiddle.so": middle}
    code, flags = "int f(void); int g(void) { return f(); }", ["libmiddle.so", "-Wl,-rpath,$ORIGIN/libs"]
    assert audit({"a.so": library(code, *flags, "-Wl,--disable-new-dtags"), **libraries}).faults == []
    (fault,) = audit({"a.so": library(code, *flags), **libraries}).faults
    assert fault.startswith("libs/libmiddle.so needs libother.so")
