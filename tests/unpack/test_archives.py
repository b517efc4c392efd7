import pytest

from helpers import tarball
from wheelforge import WheelforgeError
from wheelforge.unpack.archives import extract


def unpack(tmp_path, data, **options):
    (tmp_path / "a.tar.gz").write_bytes(data)
    extract(tmp_path / "a.tar.gz", tmp_path / "root", **options)
    return tmp_path / "root"


def test_strip_and_keep(tmp_path):
    root = unpack(tmp_path, tarball({"top/src/a/b.c": b"1", "top/docs/c": b"2"}), strip=1, keep=("src/*",))
    assert [str(file.relative_to(root)) for file in root.rglob("*") if file.is_file()] == ["src/a/b.c"]


def test_absolute_links_stay_inside_the_root(tmp_path):
    root = unpack(tmp_path, tarball({"./lib/libm.so.6": b"ours", "./usr/lib/libm.so": "/lib/libm.so.6"}))
    assert (root / "usr/lib/libm.so").read_bytes() == b"ours"


@pytest.mark.parametrize("members", [{"../outside": b"x"}, {"link": "..", "link/outside": b"x"}])
def test_paths_that_leave_the_root_are_refused(tmp_path, members):
    with pytest.raises(WheelforgeError, match="outside the destination"):
        unpack(tmp_path, tarball(members))
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    "data", [b"<html>", tarball({"a": bytes(range(256)) * 999})[:300]], ids=["html", "cut"]
)
def test_what_is_no_archive_is_called_so(tmp_path, data):
    with pytest.raises(WheelforgeError, match=r"a\.tar\.gz: it is not a whole tar or zip file"):
        unpack(tmp_path, data)
