"""wheelforge works when it is installed, away from the checkout."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import pinned
from helpers import CHECKOUT

pytestmark = pytest.mark.tflite


def from_wheel():
    pinned.run([sys.executable, "-m", "build", "--outdir", "built", CHECKOUT])  # by way of the sdist
    return next(Path("built").glob("*.whl"))


def from_git():
    """A repository of the files as they are now, committed or not."""
    for name in pinned.run(["git", "ls-files", "-co", "--exclude-standard"], cwd=CHECKOUT).splitlines():
        if (CHECKOUT / name).exists():
            Path("repository", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, Path("repository", name))
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        pinned.run(
            ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments], cwd="repository"
        )
    return f"git+{Path('repository').resolve().as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_the_main_command(source, shared_cache, monkeypatch):
    pinned.run([sys.executable, "-m", "venv", "venv"])
    pinned.run(["venv/bin/pip", "install", source()])
    monkeypatch.setenv("WHEELFORGE_CACHE", str(shared_cache))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    command = "venv/bin/wheelforge build tflite --arch aarch64,armhf --python 3.9,3.11,3.13 --json"
    artifacts = json.loads(pinned.run(command.split()))["artifacts"]
    assert [artifact["proof"] for artifact in artifacts] == ["passed"] * 8
    assert len(list(Path("dist").glob("*.whl"))) == 6
