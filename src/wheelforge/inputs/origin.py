"""Make sense of what the user gave as --source."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from wheelforge._util.documents import validate
from wheelforge._util.files import sha256_of
from wheelforge._util.paths import user_path
from wheelforge._util.pins import Pin, without_secrets
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError
from wheelforge.inputs import git
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.local import ArchiveCopy, FolderSnapshot

_ARCHIVE = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|zip)$", re.IGNORECASE)
_URL = re.compile(r"[a-z+]+://|[\w.-]+@[\w.-]+:", re.IGNORECASE)


@dataclass(frozen=True)
class Origin:
    name: str  # for messages and the record, so with no path of this machine and no password
    archive: Callable[[tuple[str, ...]], Step]  # given `keep` patterns, the step that makes one archive
    strip: int | None  # None: the top folder, if there is just one
    folder: Path | None = None  # where the files can be read at once


def find_origin(source: str | Path, *, offline: bool) -> Origin:
    text = str(source).strip()
    if isinstance(source, str) and _URL.match(text):
        if re.match(r"[^/]+//[^/@]*:(?!\d*(/|$))[^/@]*/", text):  # so no message can hide the password
            raise UsageError("The --source URL has a bad port, or a '/' in its password. Write that as %2F.")
        url, _, fragment = text.partition("#")
        if text.startswith(("http://", "https://")) and _ARCHIVE.search(url.partition("?")[0]):
            return _download(url, fragment)
        checkout = git.resolve(text, offline=offline)
        return Origin(checkout.label, lambda keep: checkout, 0)
    path = user_path(text).resolve()
    if text and path.is_dir():
        return Origin(path.name, functools.cache(functools.partial(FolderSnapshot.of, path)), 0, path)
    if not path.is_file():
        raise UsageError(f"--source {text!r} does not exist. Give a folder, an archive or a git URL.")
    if not _ARCHIVE.search(path.name):
        raise UsageError(
            f"--source {text!r} is not a .tar, .tar.gz, .tar.bz2, .tar.xz or .zip file. Unpack it."
        )
    copy = ArchiveCopy(path.name, sha256_of(path), str(path))
    return Origin(path.name, lambda keep: copy, None)


def version_in(folders: Iterable[Path], patterns: Mapping[str, re.Pattern[str]]) -> str | None:
    """The version in the first file that has its pattern, whose groups are the numbers."""
    for folder, (name, pattern) in itertools.product(folders, patterns.items()):
        if (folder / name).is_file() and (match := pattern.search((folder / name).read_text("latin-1"))):
            with contextlib.suppress(InvalidVersion):
                return Version(".".join(filter(None, match.groups()))).public
    return None


def _download(url: str, fragment: str) -> Origin:
    if not fragment.lower().startswith("sha256="):
        raise UsageError("Nothing is downloaded without a hash. End the --source URL with #sha256=HASH.")
    pin = validate(Pin, {"from": url, "sha256": fragment.partition("=")[2]}, "--source", Path())
    return Origin(without_secrets(url), lambda keep: Download.of(pin), None)
