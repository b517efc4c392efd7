"""Hash, copy, replace and remove files."""

import contextlib
import hashlib
import os
import shutil
import tarfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import BaseFileLock

from wheelforge._util.paths import user_path
from wheelforge.errors import UsageError, cannot

_LITTER = {"__pycache__", ".git", ".DS_Store"}


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_under(path: Path) -> dict[str, Path]:
    """A file, or each file in a folder, by a name that starts with `path`'s own."""
    if path.name in _LITTER:
        return {}
    if not path.is_dir():
        return {path.name: path} if path.is_file() else {}
    if path.is_symlink() and path.resolve() in (path.parent.resolve() / path.name).parents:
        raise UsageError(f"{path} is a link to a folder that holds it. Remove the link.")
    return {
        f"{path.name}/{name}": file
        for child in sorted(path.iterdir(), key=lambda each: each.name)  # Windows would ignore case
        for name, file in files_under(child).items()
    }


def hashes_under(path: Path) -> dict[str, str]:
    return {name: sha256_of(file) for name, file in files_under(path).items()}


def copy_files(path: Path, folder: Path) -> Path:
    """Put into `folder` a writable copy of `files_under(path)`."""
    for name, file in files_under(path).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return folder / path.name


def output_file(given: str | Path, flag: str, kind: str, is_ours: Callable[[bytes], object]) -> Path:
    """The file that `flag` names, past any links. It must be new, empty, or of our `kind` by its start."""
    file = Path(os.path.realpath(user_path(given)))
    if os.path.lexists(file):
        if not file.is_file():
            raise UsageError(f"{given} is not a regular file. Give {flag} a file's name.")
        with cannot("read", f"Give {flag} another name."), file.open("rb") as stream:
            start = stream.read(1 << 20)
        if start and not is_ours(start):
            raise UsageError(
                f"This would overwrite {file}, which is not {kind}. Give {flag} another name, or remove it."
            )
    if not (os.path.isdir(file.parent) and os.access(file.parent, os.W_OK)):  # noqa: PTH112 (Path's own can raise)
        raise UsageError(f"Cannot write {given}. Give {flag} a file in a folder that you may write to.")
    return file


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `file` if all goes well."""
    partial = file.parent / f".{uuid.uuid4().hex}.part"
    try:
        yield partial
        partial.replace(file)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def holding(lock: BaseFileLock, on_wait: Callable[[], object]) -> contextlib.AbstractContextManager[object]:
    """Take a lock until the block ends, and call `on_wait` first if another has it."""
    try:
        return lock.acquire(blocking=False)
    except TimeoutError:
        on_wait()
        return lock.acquire()


def plain_member(member: tarfile.TarInfo, date: int = 0) -> tarfile.TarInfo:
    """A member of a tar file without this machine's owners, dates and umask."""
    member.mtime, member.mode = date, 0o755 if member.mode & 0o100 else 0o644
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # a build left read-only folders, or on Windows read-only files
        path.chmod(0o700)
        for parent, folders, files in os.walk(path):
            for child in (Path(parent, name) for name in folders + files):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(path)
