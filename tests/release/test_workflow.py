import os
import shutil
from pathlib import Path

import pytest
import yaml

import pinned
from helpers import CHECKOUT, delivered
from release.runner import Runner
from release.servers import REPOSITORY, TOKEN
from wheelforge import download, load_settings
from wheelforge._util.pins import Pin
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.unpack import Tree

WORKFLOWS = sorted(CHECKOUT.glob(".github/workflows/*.yml"))
RELEASE = yaml.safe_load((CHECKOUT / ".github/workflows/release.yml").read_text())
ACTIONLINT = {
    "from": "conda:linux-64/actionlint-1.7.12-h8bc977c_0.conda",
    "sha256": "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
}


@pytest.mark.toolchain
def test_actionlint_passes():
    """It checks our action too, where a workflow uses it, and each script if shellcheck is installed."""
    tree = pinned.folder_of(Tree("actionlint", (Download.of(Pin.model_validate(ACTIONLINT)),), {}, ()))
    shutil.copytree(CHECKOUT / ".github", ".github")
    Path(".git").mkdir()  # how it finds the top of a project
    pinned.run([tree / "usr/bin/actionlint"])


def test_only_a_tag_can_write():
    assert all(yaml.safe_load(file.read_text())["permissions"] == {"contents": "read"} for file in WORKFLOWS)
    writers = {name: job["if"] for name, job in RELEASE["jobs"].items() if "permissions" in job}
    assert writers == dict.fromkeys(["publish", "images"], "github.ref_type == 'tag'")


@pytest.mark.slow
def test_the_release_workflows_commands_in_order(github, tmp_path):
    """All but the job that builds images, on the tiny recipe."""
    repository = shutil.copytree(
        CHECKOUT, tmp_path / "repository", ignore=shutil.ignore_patterns(".*_cache", ".git", ".venv", "dist")
    )
    entry = '[[matrix.recipes]]\nrecipe = "tests/tiny"\nbuild = "cp311-*_{aarch64,armv7l}"'
    (repository / "wheelforge.toml").write_text(entry)

    def lend_tools(cache):
        pinned.lend(CHECKOUT / "tests/tiny", cache, "aarch64,armhf", "3.11", ("download", "tree"), os.symlink)

    context = {
        "github.repository": REPOSITORY,
        "github.ref_name": "v1",
        "github.sha": "1",
        "github.token": TOKEN,
    }
    runner = Runner(repository, tmp_path / "runner", context, lend_tools)
    for name in ("matrix", "build", "site", "publish"):
        runner.run(name, RELEASE["jobs"][name])
    built = delivered(runner.artifacts / "dist-tiny-armhf")
    for number, place in enumerate([runner.artifacts / "site", f"github:{REPOSITORY}"]):
        download("tiny", board="pi4-bookworm-32", settings=load_settings(from_=place, out=f"got{number}"))
        assert delivered(f"got{number}") == built
    assert any("qemu" in file.name for file in (runner.artifacts / "site/sources").iterdir())

    # The kept cache holds every compiled step, so the next run's records have the same times.
    def records():
        return {file.name: file.read_bytes() for file in runner.artifacts.glob("dist-*/*.json")}

    before = records()
    runner.run("build", RELEASE["jobs"]["build"])
    assert (len(before), records()) == (4, before)
    assert TOKEN not in runner.output
