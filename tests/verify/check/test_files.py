"""Names, tags and damage, which need no binary."""

import json
import zipfile
from pathlib import Path

import pytest

from helpers import cli, tarball
from verify.check.making import board, says, told, wheel
from wheelforge._util.archive_guards import MAX_BYTES
from wheelforge.errors import UsageError


def kernel(name, pip):
    return board("pi4-bookworm-32", kernel=name, pip=pip)


def test_each_wrong_part_of_a_tag_is_named():
    file = wheel(name="onnxruntime_tidl-1.7.0-cp36-cp36m-linux_x86_64")
    done = cli("check", file, "--board", "tda4vm-sdk8")
    assert done.returncode == 1
    assert "Python tag cp36-cp36m, which is for Python 3.6, and tda4vm-sdk8 has Python 3.8" in done.stdout
    assert "platform tag linux_x86_64, which is for an x86-64 PC, and tda4vm-sdk8 is aarch64" in done.stdout
    assert "Python tag" not in told(file, board(python="3.6"))[1]


@pytest.mark.parametrize(
    ("tag", "on", "verdict", "words"),
    [
        ("cp39-abi3-manylinux2014_aarch64.manylinux_2_17_aarch64", board(), "yes", ""),
        ("cp311-cp311-linux_armv71", board("pi4-bookworm-32"), "no", "digit 1"),
        ("cp311-cp311-linux_aarch64", board("pi4-bookworm-32"), "no", "only the kernel"),
        ("cp311-cp311-linux_aarch64 (1)", board(), "no", "second download"),
        ("cp311-cp311-musllinux_1_2_aarch64", board(), "no", "needs musl 1.2, and pi4-bookworm has glibc"),
        ("cp311-cp311-manylinux2014_aarch64", board(glibc=None, musl="1.2"), "no", "has musl 1.2"),
        ("cp311-cp311-manylinux_2_38_aarch64", board(), "no", "needs glibc 2.38"),
        ("cp311-cp311-manylinux_2_28_aarch64", board(pip="20.0.2"), "no", "--upgrade pip"),
        ("cp311-cp311-manylinux_2_28_aarch64", board(glibc=None), "not known", "libc of pi4-bookworm is not"),
        ("cp311-cp311-linux_aarch64", board(python=None), "not known", "Python of pi4-bookworm is not"),
        ("cp311-cp311-linux_armv7l", kernel("armv8l", "24.0"), "no", "says armv8l. pip 24.1 takes it"),
        ("cp311-cp311-manylinux2014_armv7l", kernel("armv8l", "24.0"), "no", "--upgrade pip"),
        ("cp311-cp311-manylinux2014_armv7l", kernel("armv8l", "24.1"), "yes", ""),
        ("cp311-cp311-manylinux2014_armv7l", kernel("armv8l", None), "not known", "--upgrade pip"),
        ("cp311-cp311-manylinux2014_armv8l", kernel("armv8l", "24.0"), "no", "--upgrade pip"),
        ("cp311-cp311-linux_armv8l", kernel("armv8l", "24.0"), "yes", ""),
        ("py3-none-any", kernel("armv8l", None), "yes", ""),
        ("cp311-cp311-linux_armv7l", kernel("aarch64", "20.0.2"), "no", "says aarch64. pip 20.1 takes it"),
        ("cp311-cp311-linux_armv7l", kernel("aarch64", "20.1"), "yes", ""),
        ("cp313-cp313t-linux_aarch64", board("pi4-trixie"), "no", "free-threaded"),
        ("cp311-cp311-macosx_11_0_arm64", board(), "no", "not for Linux"),
    ],
)
def test_tags(tag, on, verdict, words):
    says(verdict, words, wheel(name=f"demo-1.0-{tag}"), on)


def test_requires_python():
    says("yes", "", wheel(metadata="Requires-Python: >=3.11.1\r\n"))
    says("no", "requires Python >=3.12", wheel(metadata="Requires-Python: >=3.12\n"))


def test_broken_downloads():
    whole = wheel({"data": bytes(range(256)) * 9}).read_bytes()
    flipped = whole[:150] + bytes([whole[150] ^ 1]) + whole[151:]
    for data, words in [
        (b"\n<!DOCTYPE html>", "web page"),
        (b"", "empty"),
        (whole[:-30], "cut short"),
        (flipped, "damaged"),
    ]:
        (file := wheel()).write_bytes(data)
        says("no", words, file)
    Path("libx.so").write_text("version https://git-lfs.github.com/spec/v1")
    says("no", "Git LFS", "libx.so")
    says("no", "is not named", wheel().rename("demo.whl"))


def test_names_that_leave_the_folder_are_refused(tmp_path):
    says("no", "outside its folder", wheel({"../../escaped": b""}), run=True)
    Path("a.tar.gz").write_bytes(tarball({"/escaped": b""}))
    says("no", "outside its folder", "a.tar.gz", run=True)


def test_a_file_cannot_be_a_folder_too():
    says("no", "demo/a is both a file and a folder", wheel({"a": b"", "a/b/c.py": b""}), run=True)


def test_sizes_are_limited_before_anything_is_unpacked():
    with zipfile.ZipFile(file := wheel(), "a") as archive:
        archive.writestr("big", b"")
        archive.getinfo("big").file_size = MAX_BYTES + 1
    with pytest.raises(UsageError, match="limit of 8 GiB"):
        told(file)


def test_a_folder_gives_a_verdict_for_each_wheel_and_exits_by_the_worst():
    (folder := Path("mes roues é")).mkdir()
    wheel().rename(folder / "demo-1.0-py3-none-any.whl")
    wheel().rename(folder / "demo-1.0-cp311-cp311-linux_aarch64.whl")
    Path("b.toml").write_text('format = 1\narch = "arm64"')
    done = cli("check", folder, "--board", "b.toml", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["format"], report["verdict"]) == (0, 1, "not known")
    assert [each["verdict"] for each in report["files"]] == ["not known", "yes"]
    assert cli("check", folder, "--board", "pi4-trixie").returncode == 1


@pytest.mark.parametrize(
    ("file", "words"), [("gone.whl", "No such file"), (".", "holds no wheel"), (__file__, "not a wheel")]
)
def test_what_cannot_be_read_is_bad_usage(file, words):
    with pytest.raises(UsageError, match=words):
        told(file)
