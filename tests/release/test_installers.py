"""A site and the lines on its page, with the pip of each Debian, the newest pip, and uv."""

import os
import shlex
import sys
from pathlib import Path
from urllib.parse import urljoin

import pip
import pytest
from bs4 import BeautifulSoup
from uv import find_uv_bin

import pinned
from release.samples import wheel
from wheelforge import publish
from wheelforge.engine.cache import Cache
from wheelforge.inputs.unpack import Tree

pytestmark = pytest.mark.toolchain
HERE = "{}.{}".format(*sys.version_info)
PYTHONS = {"bullseye": "3.9", "bookworm": "3.11", "trixie": "3.13", "newest": HERE, "uv": HERE}


@pytest.fixture(params=PYTHONS)
def installer(request):
    return request.param


@pytest.fixture
def shell(installer, site, tmp_path):
    """shell(line) runs it with that installer as `pip`, and gives the version that it installed."""
    python = PYTHONS[installer]
    wheel("1.0+flex", "x86_64", python, name="tflite_runtime", recipe="tflite")
    for arch in ("aarch64", "x86_64"):
        wheel("1.0+snapshot.1", arch, python, name="tflite_runtime", recipe="tflite", label="snapshot.1")
    publish("dist", to="site")

    env = {
        "HOME": tmp_path,
        "PATH": (venv := tmp_path / "tflite-env") / "bin",
        "VIRTUAL_ENV": venv,
        "PYTHONPYCACHEPREFIX": Cache(pinned.SETTINGS.cache).bytecode,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_NO_CONFIG": "1",
    } | dict.fromkeys(["PIP_INDEX_URL", "UV_INDEX_URL"], f"{site.url}/no-other-index/")
    base, command = sys.executable, [venv / "bin/python", Path(pip.__file__).parent]
    if installer == "uv":
        command = [find_uv_bin(), "pip"]
    elif installer != "newest":
        base = pinned.folder_of(Tree.named(f"host-python-{python}-x86_64")) / f"usr/bin/python{python}"
        wheels = pinned.folder_of(Tree.named(f"pip-{installer}")).glob("usr/share/python-wheels/*.whl")
        env["PYTHONPATH"], command = ":".join(map(str, wheels)), [venv / "bin/python", "-m", "pip"]
    pinned.run([base, "-m", "venv", "--without-pip", venv], env=env)
    (venv / "bin/pip").write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    (venv / "bin/pip").chmod(0o755)

    def run(line):
        pinned.run(["/bin/sh", "-c", line], env=env)
        build = pinned.run([venv / "bin/python", "-c", "import tflite_runtime as t; print(t.BUILD)"], env=env)
        pinned.run(["/bin/rm", "-r", *venv.glob("lib/*/site-packages/tflite_runtime*")])
        return build.split()[0]

    return run


def test_the_index_serves_a_name_however_it_is_spelled(shell, site, installer):
    for name in ("tflite_runtime", "TFLite-Runtime"):
        assert shell(f"pip install --index-url {site.url}/simple/ {name}") == "1.0+snapshot.1"
    read_metadata = any(path.endswith(".metadata") for path in site.seen)
    assert read_metadata == (installer not in ("bullseye", "bookworm"))


def test_the_pages_lines_work(shell, site):
    page = BeautifulSoup(Path("site/index.html").read_text(), "html.parser")
    for link in page.select("a.address"):  # as its script does
        link.string = urljoin(f"{site.url}/", link["href"])
    lines = [each.text for each in page.select("pre.install, details pre") if "aarch64" not in each.text]
    assert list(map(shell, lines)) == ["1.0+snapshot.1", "1.0+flex"] * 2
