"""wheelforge itself on a 32-bit board with no compiler: Debian 12's Python 3.11, under QEMU."""

import json
import os
import sys
from pathlib import Path

import pip
import pytest
from releases.samples import archive, wheel

import pinned
from helpers import CHECKOUT
from wheelforge.releases import publish
from wheelforge.unpack import Tree

pytestmark = pytest.mark.slow


def test_a_plain_install_downloads_for_the_board_that_it_is_on(site, tmp_path):
    root = pinned.folder_of(Tree.named("python-root-3.11-armhf"))
    Path("tools").mkdir()
    Path("tools/pip").symlink_to(Path(pip.__file__).parent)

    def python(path, *arguments):
        kept = {
            k: v
            for k, v in os.environ.items()
            if k.startswith(("PIP_", "WHEELFORGE_")) or "PROXY" in k.upper()
        }
        env = kept | {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": path, "HOME": str(tmp_path), "PATH": ""}
        return pinned.emulate("armhf", root, [root / "usr/bin/python3.11", "-S", *arguments], env=env)

    pinned.run([sys.executable, "-m", "build", "--wheel", "--outdir", "built", CHECKOUT])
    install = ["-m", "pip", "install", "--no-compile", "--target", "installed"]
    python("tools", *install, "--only-binary", ":all:", *Path("built").glob("*.whl"))
    assert list(Path("installed").glob("pydantic_core/*arm-linux-gnueabihf.so"))

    expected = [wheel(arch="armhf").name, archive(arch="armhf").name]
    wheel(), wheel(arch="armhf", python="3.13"), wheel(arch="x86_64"), archive()
    publish("dist", to="site")
    command = ["-m", "wheelforge", "download", "demo", "--from", site.url, "--out", "got", "--json"]
    assert [
        Path(each["path"]).name for each in json.loads(python("installed", *command))["files"]
    ] == expected
    python("tools", *install, "--no-index", Path("got", expected[0]))
    assert "armv7l" in python("installed", "-c", "import demo; print(demo.BUILD)")
