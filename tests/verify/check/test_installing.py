"""Wheels that pip refuses, each held to this machine's pip."""

import subprocess
import sys
import zipfile

import pytest

from verify.check.making import board, says, wheel

INFO = "demo-1.0.dist-info"
METADATA = "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
FILES = {
    "demo/__init__.py": "",
    f"{INFO}/METADATA": METADATA,
    f"{INFO}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    f"{INFO}/RECORD": "demo/__init__.py,,\n",
}
NAME = "demo-1.0-py3-none-any.whl"
OLD_BOUND = "Requires-Dist: a (>=1.0.*); extra == 'x'\nProvides-Extra: x\n"


def with_metadata(text):
    return {f"{INFO}/METADATA": text}


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        (NAME, {}, ""),
        ("Demo-2.0-py3-none-any.whl", {"demo/x.dist-info/METADATA": "", "demo-1.0.data/scripts/a": ""}, ""),
        (NAME, {f"{INFO}/entry_points.txt": "[console_scripts]\n  a = demo:a\n[plugins]\nb = demo"}, ""),
        ("demo-1.0-py3-none-any.WHL", {}, "ends in .WHL"),
        ("other-1.0-py3-none-any.whl", {}, "is named other, and its metadata says 'demo'"),
        ("dem-1.0-py3-none-any.whl", {}, "is named dem,"),
        ("other-1.0-py3-none-any.whl", with_metadata(METADATA.replace("demo", "other")), f"holds {INFO}"),
        (NAME, {"demo-0.9.dist-info/METADATA": METADATA}, "2 .dist-info folders"),
        (NAME, {"demo-0.9.dist-info/": ""}, "2 .dist-info folders"),
        (NAME, {f"{INFO}/RECORD": None}, "no .dist-info/RECORD"),
        (NAME, {f"{INFO}/RECORD": "a,,\n\nb,,\n"}, "an empty line"),
        (NAME, {f"{INFO}/WHEEL": "Wheel-Version: 2.0"}, "no Wheel-Version of 1"),
        (NAME, {f"{INFO}/WHEEL": ""}, "no Wheel-Version of 1"),
        (NAME, {f"{INFO}/entry_points.txt": "[console_scripts]\na = demo"}, "names no function"),
        (NAME, {"demo-1.0.data/odd/a": ""}, "belongs in no folder"),
        (NAME, with_metadata(f"{METADATA}Author: é".encode("latin-1")), "not UTF-8"),
        (NAME, with_metadata("Metadata-Version: 2.1\nName: demo\n"), "no Version"),
        (NAME, with_metadata(METADATA.replace("1.0", "new")), "the version 'new'"),
        (NAME, with_metadata(f"{METADATA}Requires-Dist: a (1.0"), "bad requirement"),
        (NAME, with_metadata(f"{METADATA}Requires-Dist: a; 'b' in extras"), "bad requirement"),
        (NAME, with_metadata(f"{METADATA}Requires-Dist: a; os_name ~= 'b'"), "bad requirement"),
        (NAME, with_metadata(METADATA + OLD_BOUND), "from 24.1 on"),
    ],
)
def test_the_verdict_is_pips(name, changes, words):
    with zipfile.ZipFile(name, "w") as archive:
        for member, content in (FILES | changes).items():
            if content is not None:
                archive.writestr(member, content)
    says("no" if words else "yes", words, name, board(pip=None))
    pip = [sys.executable, "-m", "pip", "install", "--isolated", "--no-index", "--target=site", f"./{name}"]
    assert bool(subprocess.run(pip, capture_output=True).returncode) == bool(words)


def test_an_old_pip_takes_an_old_bound():
    says("yes", "from 24.1 on", wheel(metadata=OLD_BOUND), board(pip="24.0"))
