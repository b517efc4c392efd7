"""Make wheels, fetch real ones, and check them."""

import sys
import zipfile
from pathlib import Path

import pinned
from wheelforge.targets.boards.store import load_board
from wheelforge.verify.checking import check


def wheel(files=None, name="demo-1.0-cp311-cp311-linux_aarch64", metadata="", package="demo"):
    """`files` are bytes or paths, by their names in the package."""
    distribution, version, tag = name.split("-", 2)
    with zipfile.ZipFile(f"{name}.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in ({"__init__.py": b""} | (files or {})).items():
            archive.writestr(
                f"{package}/{member}", content.read_bytes() if isinstance(content, Path) else content
            )
        info = f"{distribution}-{version}.dist-info"
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n{metadata}"
        )
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
        archive.writestr(f"{info}/RECORD", "".join(f"{each},,\n" for each in archive.namelist()))
    return Path(f"{name}.whl")


def downloaded(requirement, machine="aarch64", python="3.11"):
    """A wheel from PyPI, kept in the cache."""
    platforms = [f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in range(17, 37))]
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    pip += [f"--python-version={python}", *(f"--platform={each}" for each in platforms)]
    (file,) = pinned.kept(
        f"wheel-{requirement.replace('==', '-')}-{machine}-{python}",
        lambda folder: pinned.run([*pip, "--dest", folder, requirement]),
    ).iterdir()
    return file


def board(name="pi4-bookworm", **changes):
    return load_board(name).model_copy(update=changes)


def told(files, on="pi4-bookworm", **options):
    """The first file's verdict, and all that is said of it."""
    first = check(files, on, **{"settings": pinned.SETTINGS} | options).files[0]
    return first.verdict, "\n".join(f"{each.subject} {each.cause} {each.remedy}" for each in first.findings)


def says(verdict, words, files, on="pi4-bookworm", **options):
    """With no `words`, nothing may be said."""
    found, text = told(files, on, **options)
    assert (found, words in text if words else not text) == (verdict, True), text
