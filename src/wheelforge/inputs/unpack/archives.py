"""Extract tar, zip, Debian and conda files, never outside the given folder."""

import functools
import os
import shutil
import stat
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, cast

from debian.arfile import ArError, ArFile

from wheelforge._util.archive_guards import DAMAGE, Allowance, TooMuch, stays_inside
from wheelforge._util.paths import matcher
from wheelforge.errors import WheelforgeError

if TYPE_CHECKING or sys.version_info >= (3, 11, 4):
    import tarfile
else:  # Debian 12's Python has no extraction filters
    from backports import tarfile

Rename = Callable[[str], str | None]
_MAX_LINK_BYTES = 4096  # as in Linux
# StopIteration is a Debian package with no data, and KeyError a hard link to no member.
_BROKEN = (*DAMAGE, tarfile.TarError, ArError, StopIteration, KeyError, UnicodeDecodeError)


def extract(
    file: Path,
    root: Path,
    *,
    prefix: str = "",
    strip: int | None = 0,
    keep: tuple[str, ...] = (),
    folder: str = "",
) -> None:
    """Extract the `keep` patterns, or all, with `strip` folders dropped and `prefix` added.

    Given a `folder`, which is named as after `strip`, its contents stand for the whole archive.
    """
    wanted, inner = matcher(keep), PurePosixPath(folder).parts

    def rename(name: str) -> str | None:
        if folder not in name:  # quickly, since that is most of a shared archive
            return None
        if not stays_inside(name):
            raise WheelforgeError(
                f"cannot unpack {file.name}: {name!r} could lie outside the destination. Use another file."
            )
        parts = PurePosixPath(name).parts[strip:]
        parts = parts[len(inner) :] if parts[: len(inner)] == inner else ()
        path = str(PurePosixPath(prefix, *parts))
        return path if parts and wanted(path) else None

    try:
        if strip is None:
            strip = _top_folders(file)
        match file.suffix.lower():
            case ".conda":
                _extract_conda(file, root, rename)
            case ".whl" | ".zip":
                _extract_zip(file, root, rename)
            case ".deb":
                with file.open("rb") as stream:
                    data = next(part for part in ArFile(fileobj=stream) if part.name.startswith("data.tar"))
                    _extract_tar(cast(IO[bytes], data), root, rename)
            case _:
                with file.open("rb") as stream:
                    _extract_tar(stream, root, rename)
    except RuntimeError as error:  # zipfile's, for encryption and for methods such as Deflate64
        raise WheelforgeError(f"cannot unpack {file.name}: {error}. Use a folder or a tar file.") from error
    except TooMuch as error:
        raise WheelforgeError(f"cannot unpack {file.name}: it {error}. Use a smaller file.") from error
    except _BROKEN as error:
        reason = str(error) if isinstance(error, tarfile.FilterError) else "it is not a whole tar or zip file"
        raise WheelforgeError(f"cannot unpack {file.name}: {reason}. Use another file.") from error


def _top_folders(file: Path) -> int:
    """The number of folders to strip: 1 if everything is in one folder, and otherwise 0."""
    if file.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as zipped:
            names = zipped.namelist()
    else:
        with tarfile.open(file) as archive:
            names = [member.name for member in _members(archive)]
    tops = {top for name in names for top in PurePosixPath(name).parts[:1]}
    return int(len({top for top in tops if not top.startswith(("__MACOSX", "._"))}) == 1)


def _members(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """The members, held to the limits. Those not kept count too: skipping them takes as long."""
    allowance = Allowance()
    for member in archive:
        allowance.take(member.size)
        yield member


def _placed(member: tarfile.TarInfo, destination: str, rename: Rename) -> tarfile.TarInfo | None:
    if not (name := rename(member.name)):
        return None
    link = member.linkname
    if member.islnk():
        link = rename(link) or link
    elif member.issym() and link.startswith("/"):
        # Left absolute, the link would lead to the host's file.
        link = os.path.relpath(link, PurePosixPath("/", name).parent)
    return tarfile.data_filter(member.replace(name=name, linkname=link, deep=False), destination)


def _extract_tar(stream: IO[bytes], root: Path, rename: Rename) -> None:
    with tarfile.open(fileobj=stream) as archive:
        archive.extractall(root, _members(archive), filter=functools.partial(_placed, rename=rename))


def _extract_zip(file: Path, root: Path, rename: Rename) -> None:
    """Extract a zip file with its modes and links, which zipfile itself drops."""
    with zipfile.ZipFile(file) as archive:
        Allowance().take(*(member.file_size for member in archive.infolist()))
        links = []
        for member in archive.infolist():
            if stat.S_ISLNK(mode := member.external_attr >> 16):
                links.append(member)
            elif not member.is_dir() and (name := rename(member.filename)):
                member.filename = name
                Path(archive.extract(member, root)).chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        for member in links:  # last, so that no file is written through one
            link = tarfile.TarInfo(member.filename)
            with archive.open(member) as stream:
                link.type, link.linkname = tarfile.SYMTYPE, stream.read(_MAX_LINK_BYTES).decode()
            if placed := _placed(link, str(root), rename):
                (root / placed.name).parent.mkdir(parents=True, exist_ok=True)
                (root / placed.name).symlink_to(placed.linkname)


def _extract_conda(file: Path, root: Path, rename: Rename) -> None:
    from rattler import package_streaming  # the oldest boards have no wheel of it

    staging = root.with_name(file.name)
    package_streaming.extract(file, staging)
    shutil.rmtree(staging / "info")
    for path in list(staging.rglob("*")):
        if (path.is_symlink() or path.is_file()) and (name := rename(str(path.relative_to(staging)))):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(root / name)
