"""A recipe's own label is part of its version, and makes no variant."""

import os
import sys
from pathlib import Path

import pytest
from pypi_simple import PyPISimple
from uv import find_uv_bin

import pinned
import wheelforge
from release.samples import archive, wheel
from wheelforge import NoMatchError, download, load_settings, publish

HERE = "{}.{}".format(*sys.version_info)
SNAPSHOT, LITERT = "2.22.0+snapshot.20260518", "2.1.5+wheelforge"
TUNED = {"board": {"name": "pi5-bookworm", "cpu": "cortex-a76"}, "platform": "linux_aarch64"}


def add(recipe, base, words="", arch="x86_64", python=HERE, **facts):
    label = base.partition("+")[2]
    version = base + ("." if label else "+") + words if words else base
    facts |= {"recipe": recipe, "variants": {"flex": "on"} if words == "flex" else {}}
    facts |= {"label": label} if label else {}  # as in older records
    wheel(version, arch, python, name="ai_edge_litert" if recipe == "litert" else "tflite_runtime", **facts)
    if recipe == "tflite":
        archive(version, arch, name=recipe, **facts)


@pytest.fixture(autouse=True)
def published():
    for words in ("", "flex"):
        for base in ("2.14.1", "2.22.0+snapshot.20260101", SNAPSHOT):
            add("tflite", base, words)
        add("litert", LITERT, words)
    add("tflite", SNAPSHOT, "debug")
    return publish("dist", to="site")


def get(recipe, **request):
    system = {} if "board" in request else {"arch": "x86_64", "python": HERE}
    return download(recipe, **system | request, settings=load_settings(from_="site", out="got"))


def test_only_the_words_after_the_label_make_an_index(published, site):
    assert published.indexes == ["simple/", "variants/debug/simple/", "variants/flex/simple/"]
    for folder, flex in (("simple", False), ("variants/flex/simple", True)):
        index = PyPISimple(f"{site.url}/{folder}/")
        for project, count in (("ai-edge-litert", 1), ("tflite-runtime", 3)):
            files = index.get_project_page(project).packages
            assert ["flex" in file.filename for file in files] == [flex] * count


def test_the_same_words_without_a_label_in_the_record_are_a_variant():
    wheel("1.0+snapshot.1", folder="theirs")
    wheel("1.0+snapshot.12", folder="theirs", label="snapshot.1")
    assert publish("theirs", to="site").indexes == [f"variants/snapshot.{n}/simple/" for n in (1, 12)]


@pytest.mark.parametrize(
    "installer",
    [[sys.executable, "-m", "pip", "install"], [find_uv_bin(), "pip", "install", "--python", sys.executable]],
    ids=["pip", "uv"],
)
@pytest.mark.parametrize(("index", "end"), [("simple", ""), ("variants/flex/simple", ".flex")])
def test_installers_take_the_snapshot_without_pre(site, installer, index, end):
    env = {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "UV_NO_CONFIG": "1"}
    options = ["--no-cache-dir", "--target", "target", "--index-url", f"{site.url}/{index}/"]
    pinned.run([*installer, *options, "tflite-runtime", "ai-edge-litert>=2.1.4"], env=env)
    assert {each.stem for each in Path("target").glob("*.dist-info")} == {
        f"tflite_runtime-{SNAPSHOT}{end}",
        f"ai_edge_litert-{LITERT}{end}",
    }


@pytest.mark.parametrize(
    ("recipe", "version", "plain", "flex"),
    [
        *(("tflite", each, SNAPSHOT, f"{SNAPSHOT}.flex") for each in (None, "2.22.0", SNAPSHOT)),
        *(("litert", each, LITERT, f"{LITERT}.flex") for each in (None, "2.1.5", LITERT)),
        ("tflite", "2.14.1", "2.14.1", "2.14.1+flex"),
        ("tflite", "2.22.0+snapshot.20260101", "2.22.0+snapshot.20260101", "2.22.0+snapshot.20260101.flex"),
        ("tflite", f"{SNAPSHOT}.flex", f"{SNAPSHOT}.flex", f"{SNAPSHOT}.flex"),
    ],
)
def test_download_finds_both_names(recipe, version, plain, flex):
    got = [get(recipe, version=version, flex=each) for each in (False, True)]
    assert [each.version for each in got] == [plain, flex]
    assert [file.kind for file in got[0].files] == ["wheel", "archive"][: 2 if recipe == "tflite" else 1]


def test_a_labelled_build_for_one_board_stays_with_it():
    add("litert", LITERT, arch="aarch64", python="3.11")
    add("litert", LITERT, "tuned.cortex.a76", "aarch64", "3.11", **TUNED)
    assert "variants/tuned.cortex.a76/simple/" in publish("dist", to="site").indexes
    assert get("litert", board="pi5-bookworm").version == f"{LITERT}.tuned.cortex.a76"
    assert get("litert", board="pi4-bookworm").version == LITERT


@pytest.mark.parametrize(
    ("recipe", "version", "flex", "options", "built"),
    [
        ("litert", None, True, " --flex", f"{LITERT}.flex"),
        ("litert", LITERT, False, " --version 2.1.5", LITERT),
        ("tflite", "2.14.1", True, " --version 2.14.1 --flex", "2.14.1+flex"),
        ("tflite", f"{SNAPSHOT}.flex", True, " --version 2.22.0 --flex", f"{SNAPSHOT}.flex"),
        (
            "tflite",
            f"{SNAPSHOT}.debug",
            False,
            " --version 2.22.0  # and the options that gave +debug",
            SNAPSHOT,
        ),
    ],
)
def test_the_printed_command_builds_what_is_lacking(recipe, version, flex, options, built):
    with pytest.raises(NoMatchError) as caught:
        get(recipe, arch="armhf", python="3.11", version=version, flex=flex)
    assert caught.value.command == f"wheelforge build {recipe} --arch armhf --python 3.11{options}"
    public = version and version.partition("+")[0]
    assert wheelforge.plan(recipe, arch="armhf", python="3.11", version=public, flex=flex).version == built


@pytest.mark.parametrize(
    ("recipe", "request_", "message"),
    [
        ("litert", {"only": "archive"}, "only wheels. Its libraries are in the archive of tflite"),
        ("litert", {"version": "2.14.1"}, "cannot be built. Unknown litert version '2.14.1'"),
        ("tflite", {"version": "2.18.1", "flex": True}, "flex is not pinned for tflite 2.18.1"),
    ],
)
def test_no_command_is_printed_that_would_not_build_it(recipe, request_, message):
    with pytest.raises(NoMatchError, match=message) as caught:
        get(recipe, **request_)
    assert caught.value.command is None
