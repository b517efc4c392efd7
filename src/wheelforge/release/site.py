"""A static site in a folder."""

import contextlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import filelock

from wheelforge._util.files import holding, sha256_of
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.release import index, pages
from wheelforge.release.index import Entry
from wheelforge.release.store import Upload
from wheelforge.release.transfer import Transfer, TransferObserver

_WAITING = Transfer("Waiting for another publisher of this site.")


class SiteStore:
    """A site to publish to. It renames files into place, then the index, then pages, so no link is dead."""

    suffixes: tuple[str, ...] = (index.RECORD, index.SBOM, index.METADATA)

    def __init__(self, folder: Path, observer: TransferObserver) -> None:
        self.address = str(folder)
        self._folder = folder
        self._observer = observer
        # One name will do under the lock, and the next publisher then clears what a killed one left.
        self._partial = folder / ".wheelforge.part"

    @contextlib.contextmanager
    def opened(self) -> Iterator[dict[str, Entry]]:
        lock = filelock.FileLock(self._folder / ".wheelforge.lock")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with holding(lock, lambda: self._observer(_WAITING)):
                try:
                    yield self._listed()
                finally:
                    self._partial.unlink(missing_ok=True)
        except OSError as error:
            raise WheelforgeError(
                f"Cannot publish to {self._folder}: {error}. Mend that, or give --to another folder."
            ) from error

    def _listed(self) -> dict[str, Entry]:
        file = self._folder / index.NAME
        if file.exists():
            return index.parse(index.chunks_of(file), file)
        theirs = [name for name in ("index.html", "simple", "variants") if (self._folder / name).exists()]
        if theirs:
            raise UsageError(
                f"{self._folder} has no {index.NAME}, so its {theirs[0]} is not wheelforge's to replace. "
                "Give --to a new folder."
            )
        return {}

    def has(self, folder: str, name: str) -> bool:
        return (self._folder / folder / name).exists()

    def hash_of(self, folder: str, name: str) -> str:
        return sha256_of(self._folder / folder / name)

    def check_room(self, uploads: Sequence[Upload], beside: int) -> None:
        """Refuses nothing: a folder has no limit that can be known."""

    def add(self, upload: Upload) -> str:
        if self.has(upload.folder, upload.name):
            return self.hash_of(upload.folder, upload.name)
        if isinstance(upload.content, bytes):
            self._partial.write_bytes(upload.content)
        elif sha256_of(shutil.copyfile(upload.content, self._partial)) != upload.sha256:
            raise upload.changed()
        self._move_to(self._folder / upload.folder / upload.name)
        return upload.sha256

    def finish(self, listed: Mapping[str, Entry], added: Sequence[Entry]) -> list[str]:
        entries = list({**listed, **{entry.file: entry for entry in added}}.values())
        self._update(index.NAME, index.dump(entries))
        # All of them, even with nothing added: a publisher may have been killed before its pages.
        for path, text in pages.render(entries):
            self._update(path, text.encode(errors="replace"))
        return []

    def _update(self, path: str, data: bytes) -> None:
        file = self._folder / path
        if not file.exists() or file.read_bytes() != data:
            self._partial.write_bytes(data)
            self._move_to(file)

    def _move_to(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        self._partial.replace(file)
