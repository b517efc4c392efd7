"""The archive as its users meet it: with Debian's cross GCC, pkg-config and CMake."""

import os
import shlex
from pathlib import Path

import pytest

import pinned
from wheelforge.inputs.unpack import Tree
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.targets.target import find_target
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.prove.compare import Reference

pytestmark = [pytest.mark.tflite, pytest.mark.parametrize("arch", ["aarch64", "armhf"])]
PROOF = load_recipe("tflite").proof


def check_program(arch, program, prefix):
    triple = find_target(arch).triple
    env = {"LD_LIBRARY_PATH": f"{prefix}/lib:/usr/{triple}/lib"}
    for model in PROOF.models:
        reference = Reference.of(Case.of(model))
        Path("in").write_bytes(reference.raw_inputs())
        Path("out").unlink(missing_ok=True)
        pinned.emulate(arch, Path("/usr", triple), [program, model.file, "in", "out"], env=env)
        assert reference.hold_raw(str(program), Path("out").read_bytes()).error <= model.tolerance


def pkg_config(prefix, *arguments):
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(prefix / "lib/pkgconfig")}
    return shlex.split(pinned.run(["pkg-config", *arguments], env=env))


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize(
    ("compiler", "source", "package"),
    [("gcc", "infer.c", "tensorflowlite_c"), ("g++", "infer.cc", "tensorflowlite")],
)
def test_the_examples_build_with_pkg_config(unpacked, arch, compiler, source, package, static):
    prefix = unpacked(arch)
    flags = pkg_config(prefix, "--cflags", "--libs", package, *["--static"] * static) + ["-static"] * static
    pinned.run([f"{find_target(arch).triple}-{compiler}", PROOF.programs / source, *flags, "-o", "infer"])
    assert (f"lib{package}.so".encode() in Path("infer").read_bytes()) != static
    check_program(arch, "./infer", prefix)


def test_the_examples_build_with_cmake(unpacked, arch):
    prefix, triple = unpacked(arch), find_target(arch).triple
    tools = pinned.folder_of(Tree.named("tools-x86_64")) / "usr/bin"
    defines = {
        "SYSTEM_NAME": "Linux",
        "MAKE_PROGRAM": tools / "ninja",
        "C_COMPILER": f"{triple}-gcc",
        "CXX_COMPILER": f"{triple}-g++",
        "PREFIX_PATH": prefix,
    }
    options = [f"-DCMAKE_{name}={value}" for name, value in defines.items()]
    pinned.run([tools / "cmake", "-GNinja", "-S", PROOF.programs, "-B", "build", *options])
    pinned.run([tools / "cmake", "--build", "build"])
    programs = list(Path("build").glob("infer_*"))
    assert len(programs) == 4
    for program in programs:
        check_program(arch, program, prefix)


def test_every_header_finds_what_it_includes(unpacked, arch):
    prefix = unpacked(arch)
    headers = sorted((prefix / "include/tensorflow").rglob("*.h"))
    Path("all.cc").write_text("".join(f'#include "{header}"\n' for header in headers))
    compiler = f"{find_target(arch).triple}-g++"
    flags = [*pkg_config(prefix, "--cflags", "tensorflowlite"), *find_target(arch).flags]
    assert "xnnpack_delegate.h" in pinned.run([compiler, "-M", *flags, "all.cc"])
