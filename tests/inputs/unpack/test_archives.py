import gzip
import io
import tarfile
import zipfile

import pytest

from helpers import tarball
from wheelforge import WheelforgeError
from wheelforge._util import archive_guards
from wheelforge.inputs.unpack.archives import extract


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


def header(name, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    return member.tobuf(tarfile.GNU_FORMAT)


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def with_mode(name, mode):
    member = zipfile.ZipInfo(name)
    member.external_attr = mode << 16
    return member


def test_a_zip_keeps_its_programs_and_links(tmp_path):
    members = {
        with_mode("top/b/link", 0o120777): b"../run",
        with_mode("top/run", 0o100775): b"x",
        "top/c": b"",
    }
    (tmp_path / "a.zip").write_bytes(zipped(members))
    extract(tmp_path / "a.zip", root := tmp_path / "root", strip=1)
    assert (root / "b/link").resolve() == root / "run"
    assert [(root / name).stat().st_mode & 0o777 for name in ("run", "c")] == [0o755, 0o644]


REFUSED = {
    "link.zip": (zipped({with_mode("a", 0o120777): b"../mine"}), "outside the destination"),
    "absolute.tar": (header("/outside"), "outside the destination"),
    "link.tar": (header("a", type=tarfile.SYMTYPE, linkname="../mine"), "outside the destination"),
    "hard.tar": (header("a", type=tarfile.LNKTYPE, linkname="../mine"), "outside the destination"),
    "dangling.tar": (header("a", type=tarfile.LNKTYPE, linkname="gone"), "not a whole tar"),
    "device.tar": (header("a", type=tarfile.CHRTYPE), "special file"),
    "up.zip": (zipped({"a/../../outside": b"x"}), "outside the destination"),
    "empty.deb": (b"!<arch>\n", "not a whole tar"),
    "page.deb": (b"<html>", "not a whole tar"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_other_bad_members_and_packages_are_refused(tmp_path, name):
    data, message = REFUSED[name]
    (tmp_path / name).write_bytes(data)
    (tmp_path / "mine").touch()
    with pytest.raises(WheelforgeError, match=message):
        extract(tmp_path / name, tmp_path / "root")
    assert {path.name for path in tmp_path.rglob("*")} <= {name, "mine", "root"}


@pytest.mark.parametrize("options", [{}, {"strip": None}, {"keep": ("other",)}])
def test_a_member_past_the_limit_is_refused_from_its_header(tmp_path, options):
    with pytest.raises(WheelforgeError, match="more than the limit of 8 GiB"):
        unpack(tmp_path, gzip.compress(header("big", size=(8 << 30) + 1)), **options)
    assert not (tmp_path / "root/big").exists()


@pytest.mark.parametrize(("name", "pack"), [("a.tar.gz", tarball), ("a.zip", zipped)])
@pytest.mark.parametrize(("limit", "enough"), [("MAX_BYTES", 3000), ("MAX_FILES", 3)])
def test_the_limits_are_on_the_sum(tmp_path, monkeypatch, name, pack, limit, enough):
    (tmp_path / name).write_bytes(pack(dict.fromkeys("abc", bytes(1000))))
    monkeypatch.setattr(archive_guards, limit, enough)
    extract(tmp_path / name, tmp_path / "whole")
    monkeypatch.setattr(archive_guards, limit, enough - 1)
    with pytest.raises(WheelforgeError, match="more than the limit"):
        extract(tmp_path / name, tmp_path / "root")
    assert not (tmp_path / "root/c").exists()
