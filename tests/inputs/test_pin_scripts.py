"""scripts/update_pins.py and check_pins.py, on a checkout with one tree and one source."""

import hashlib
import json
import lzma
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from helpers import CHECKOUT, sha256

PACKAGE, SOURCE = b"a package" * 100_000, b"a source"
SHA1 = hashlib.sha1(PACKAGE).hexdigest()
INDEX = f"Package: a\nVersion: 1\nFilename: pool/a.deb\nSize: {len(PACKAGE)}\nSHA256: {sha256(PACKAGE)}\n"
ARCHIVE = {
    "dists/old/InRelease": b"Codename: old\nDate: Sat, 09 Aug 2025 09:16:30 UTC\n",
    "dists/old/main/binary-amd64/Packages.xz": lzma.compress(INDEX.encode()),
    "pool/a.deb": PACKAGE,
    "pool/b.tar": SOURCE,
}
SNAPSHOT = "/snapshot/archive/debian/20250810T235959Z"
FILES = {
    "toolchains/trees.toml": '[[tree]]\nname = "a"\nsuite = "old"\ndebian = ["a"]',
    "toolchains/pins.json": '{"dates": {"old": "2025-08-10", "new": "2026-01-01"}}',
    "recipes/r/versions/1.toml": '[sources.b]\nfrom = "debian:pool/b.tar"\n',
}


@pytest.fixture
def script(server, tmp_path):
    shutil.copytree(CHECKOUT / "src", "src")  # it finds the pins beside itself
    shutil.copytree(CHECKOUT / "toolchains", "toolchains")
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    env = os.environ | {
        "PYTHONPATH": str(tmp_path / "src"),
        "WHEELFORGE_DEBIAN_MIRROR": f"{server.url}/first {server.url}/second",
        "WHEELFORGE_DEBIAN_SNAPSHOT": f"{server.url}/snapshot",
    }

    def run(name, *arguments):
        command = [sys.executable, CHECKOUT / f"scripts/{name}_pins.py", *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, done.stdout + done.stderr

    return run


def serve(server, top):
    server.files = {f"{top}/{path}": data for path, data in ARCHIVE.items()}


@pytest.mark.parametrize("top", ["/second", SNAPSHOT])
def test_a_suite_that_left_the_first_mirror_is_pinned_with_its_own_date(script, server, top):
    serve(server, top)
    assert script("update") == (0, "a\nb\n")
    pin = {"from": "debian:pool/a.deb", "sha256": sha256(PACKAGE), "size": len(PACKAGE), "sha1": SHA1}
    pins = json.loads(Path("toolchains/pins.json").read_text())
    assert pins == {"dates": {"old": "2025-08-09"}, "a": {"versions": {"a": "1"}, "pins": [pin]}}
    source = tomllib.loads(Path("recipes/r/versions/1.toml").read_text())["sources"]["b"]
    assert (source["sha256"], source["sha1"]) == (sha256(SOURCE), hashlib.sha1(SOURCE).hexdigest())


def test_a_mirror_that_fails_does_not_lead_to_older_pins(script, server):
    serve(server, SNAPSHOT)
    server.files["/first/dists/old/main/binary-amd64/Packages.xz"] = 403
    status, said = script("update")
    assert (status, "403" in said) == (1, True)
    assert Path("toolchains/pins.json").read_text() == FILES["toolchains/pins.json"]


def test_the_check_names_what_no_place_has(script, server):
    serve(server, "/first")
    script("update")
    server.files = {f"/snapshot/file/{SHA1}": PACKAGE, "/first/pool/b.tar": SOURCE}
    assert script("check") == (0, "2 of 2 pinned files can be had.\n")
    server.files = {"/first/pool/a.deb": PACKAGE[1:], "/first/pool/b.tar": SOURCE}
    status, said = script("check")
    assert (status, "pool/a.deb: wrong hash" in said, "1 of 2" in said) == (1, True, True)
    assert (script("check", "b")[0], script("check", "c")[0]) == (0, 2)
