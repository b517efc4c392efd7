"""Bindings alone, for Debian's Arm NN as a board's own."""

import json
import shutil
import uuid
import zipfile
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import cli, edit
from wheelforge.inputs.unpack import Tree
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.runtimes.sources import source_step

pytestmark = pytest.mark.toolchain


@pytest.fixture
def debian(monkeypatch):
    """Points the variables at one release's libraries, and at its own or another's headers."""

    def use(release, headers=None):
        libraries, includes = (
            pinned.folder_of(Tree.named(f"debian-armnn-{each}")) for each in (release, headers or release)
        )
        monkeypatch.setenv("ARMNN_LIB", str(libraries / "usr/lib/aarch64-linux-gnu"))
        monkeypatch.setenv("ARMNN_INCLUDE", str(includes / "usr/include"))
        return libraries

    return use


def refusal(*arguments):
    done = cli("build", "pyarmnn", *arguments)
    assert done.returncode == 2, done.stderr
    return done.stderr


@pytest.mark.parametrize(("release", "version"), [("20.08", "22.0.0"), ("23.08", "33.0.0")])
def test_the_libraries_choose_the_release_and_the_architecture(debian, release, version):
    debian(release)
    plan = wheelforge.plan("pyarmnn", python="3.11")
    assert plan.version.startswith(f"{version}+existing.")
    assert [(file.arch, file.python) for file in plan.files] == [("aarch64", "3.11"), ("any", None)]
    assert [step.step for step in plan.steps if step.phase == "core"] == ["core pyarmnn x86_64 wrappers"]


def test_mismatches_are_refused_in_plain_words(debian, monkeypatch):
    debian("23.08", headers="20.08")
    assert "ARMNN_INCLUDE are version 22.0.0, but libarmnn.so in ARMNN_LIB is 33.0" in refusal()
    debian("20.08")
    assert "libarmnn.so.22 in ARMNN_LIB is built for aarch64, not armhf" in refusal("--arch", "armhf")
    assert "source is 33.0.0, but libarmnn.so.22 in ARMNN_LIB is 22.0.0" in refusal("--version", "33.0.0")
    assert "the option gpu has nothing to change" in refusal("--option", "gpu")
    monkeypatch.setenv("SWIG_EXECUTABLE", "no-such-swig")
    assert "SWIG_EXECUTABLE names no-such-swig, which is no program" in refusal()
    monkeypatch.setenv("ARMNN_LIB", ".")
    assert "ARMNN_LIB has no libarmnn.so" in refusal()
    Path("libarmnn.so").write_text("libarmnn.so.22")  # a link, after a copy through Windows
    assert "libarmnn.so is not a Linux library" in refusal()
    monkeypatch.delenv("ARMNN_INCLUDE")
    assert "Only one of ARMNN_LIB and ARMNN_INCLUDE is set" in refusal()


def test_a_release_that_is_not_pinned_needs_its_source(debian, monkeypatch):
    root = debian("20.08")
    shutil.copytree(root / "usr/include/armnn", "include/armnn")
    edit(Path("include/armnn/Version.hpp"), "MINOR_VERSION 0", "MINOR_VERSION 7")
    shutil.copy(root / "usr/lib/aarch64-linux-gnu/libarmnn.so", "libarmnn.so.22.7")
    monkeypatch.setenv("ARMNN_LIB", ".")
    monkeypatch.setenv("ARMNN_INCLUDE", "include")
    assert "is version 22.7.0, and bindings are pinned for 22.0.0, 33.0.0. Give" in refusal()


def modules(wheel):
    with zipfile.ZipFile(wheel.path) as contents:
        return sorted(Path(name).name.partition(".")[0] for name in contents.namelist() if ".so" in name)


@pytest.mark.slow
def test_debians_23_08(debian, build):
    debian("23.08")
    old, new, _ = build(python="3.11,3.13")
    assert new.platform == "linux_aarch64"
    assert modules(new) == ["_pyarmnn", "_pyarmnn_deserializer", "_pyarmnn_tfliteparser", "_pyarmnn_version"]
    assert "libarmnn.so.33" in json.loads(new.record.read_text())["needed_on_board"]
    runs = {(run["model"], run["way"]) for run in new.proof_details["runs"]}
    models = ("cnn_float", "cnn_int8", "conv_padded")
    assert runs == {(f"{name}.tflite", way) for name in models for way in ("CpuAcc", "CpuRef")}
    assert [each["model"] for each in new.proof_details["not_run"]] == ["convolutions.onnx"]
    assert (old.proof, old.proof_details["system"]["glibc"]) == ("passed", "2.41")  # which its own root lacks


@pytest.mark.slow
def test_debians_20_08_from_a_tree_of_the_bindings_alone_with_the_users_swig(debian, build, monkeypatch):
    debian("20.08")
    source = pinned.folder_of(
        source_step("armnn", load_recipe("pyarmnn", "22.0.0").sources["armnn"], "x86_64")
    )
    shutil.copytree(source / "python/pyarmnn", "vendor's tree")
    swig = pinned.folder_of(Tree.named("swig-x86_64")) / "usr"
    (library,) = swig.glob("share/swig/*")
    lines = ["#!/bin/sh", f"# new to the cache: {uuid.uuid4()}", f': > "{Path.cwd()}/used"']
    Path("swig").write_text("\n".join([*lines, f'SWIG_LIB="{library}" exec "{swig}/bin/swig" "$@"']))
    Path("swig").chmod(0o755)
    monkeypatch.setenv("SWIG_EXECUTABLE", "./swig")
    wheel, _ = build(source="vendor's tree")
    assert Path("used").exists()
    assert wheel.path.name.startswith("pyarmnn-22.0.0+src.")
    assert modules(wheel) == ["_pyarmnn", "_pyarmnn_tfliteparser", "_pyarmnn_version"]
    assert {"model": "conv_padded.tflite", "way": "CpuAcc"}.items() <= wheel.proof_details["runs"][0].items()
