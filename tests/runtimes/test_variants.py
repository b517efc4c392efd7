"""Variants and parts, on the tiny recipe."""

import json
from pathlib import Path

import pytest

import wheelforge
from helpers import append, cli, delivered, edit


@pytest.fixture
def varied(tiny):
    """`fast` is a switch, and `sdk` takes a release."""
    (tiny / "variants/sdk").mkdir(parents=True)
    (tiny / "variants/fast.toml").write_text("[core.defines]\nFAST = true")
    (tiny / "variants/sdk.toml").write_text('versions = ["1.0"]\n[core.defines]\nSDK = "none"')
    (tiny / "variants/sdk/10_01.toml").write_text('[core.defines]\nSDK = "ten"')
    (tiny / "part").mkdir()
    (tiny / "part/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.28)\nproject(part C)\n"
        'file(WRITE "${CMAKE_BINARY_DIR}/made" "${WHEELFORGE_ARCH} ${WHEELFORGE_VERSION}")\n'
        'install(FILES "${CMAKE_BINARY_DIR}/made" DESTINATION .)'
    )
    edit(tiny / "recipe.toml", 'project = "core"', 'project = "core"\nsources = ["base"]')
    append(tiny / "recipe.toml", '[parts.base]\nproject = "part"')
    return tiny


def keys(recipe, **request):
    return {step.step: step.key for step in wheelforge.plan(recipe, python="3.11", **request).steps}


@pytest.mark.parametrize(
    ("option", "version"),
    [
        ({"fast": True}, "1.0+fast"),
        ({"FAST": "Off"}, "1.0"),
        ({"sdk": "10.01"}, "1.0+sdk.10.1"),
        ({"sdk": "10_01", "fast": "on"}, "1.0+fast.sdk.10.1"),
    ],
)
def test_each_variant_has_its_own_version(varied, option, version):
    assert wheelforge.plan(varied, option=option).version == version


def test_variants_share_the_parts_and_not_the_core(varied):
    plain, fast = keys(varied), keys(varied, option={"fast": True})
    assert plain["core tiny aarch64 base"] == fast["core tiny aarch64 base"]
    assert plain["core tiny aarch64"] != fast["core tiny aarch64"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--option", "fats"], "Did you mean 'fast'"),
        (["--option", "fast=quite"], "fast is on or off, not 'quite'"),
        (["--option", "sdk=11"], "Choose from: 10_01"),
        (["--flex"], "tiny has no variant 'flex'"),
        (["--model", "m.txt"], "tiny reads no models"),
    ],
)
def test_a_wrong_option_is_refused(varied, arguments, message):
    done = cli("build", varied, "--dry-run", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[core]\nsauces = []", r"fast\.toml: core: Unknown key 'sauces'"),
        ('[parts.base]\nsources = ["base"]', "Unknown source 'base'"),
        ('[parts.ruy]\nproject = "part"', "both a part and a source"),
        ('versions = ["0.9"]', "fast is not pinned for tiny 1.0. Use --version 0.9"),
        ("versions = 1.0", r"fast\.toml: versions"),
    ],
)
def test_a_bad_variant_file_is_refused(varied, text, message):
    (varied / "variants/fast.toml").write_text(text)
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.plan(varied, option={"fast": True})


@pytest.mark.toolchain
def test_a_variant_is_built_on_the_part_and_lands_beside_the_plain_build(varied, fetched):
    fetched("aarch64", "3.11")
    check = 'file(READ "${WHEELFORGE_SOURCES}/base/made" made)\nmessage(NOTICE "sees ${made} ${SDK}")'
    append(varied / "core/CMakeLists.txt", check)
    assert cli("build", varied, "--python", "3.11").returncode == 0
    done = cli("build", varied, "--python", "3.11", "--option", "sdk=10.01")
    assert "core tiny aarch64: done" in done.stderr
    assert "base" not in done.stderr
    assert "sees aarch64 1.0 ten" in next(Path("cache").glob("*/logs/core-tiny-aarch64.log")).read_text()
    assert {"tiny-1.0-linux-aarch64.tar.gz", "tiny-1.0+sdk.10.1-linux-aarch64.tar.gz"} < delivered().keys()
    record = json.loads(Path("dist/tiny-1.0+sdk.10.1-linux-aarch64.tar.gz.record.json").read_text())
    assert (record["variants"], record["flags"]["cmake"]) == ({"sdk": "10_01"}, {"SDK": "ten"})
