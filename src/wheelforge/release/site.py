"""A static site in a folder."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import filelock

from wheelforge._util import wheels
from wheelforge._util.files import holding, sha256_of
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.release import index, intake, pages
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
        self._unlisted: list[str] = []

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
            is_cut = _is_cut_json(file) and (self._folder / index.FILES).is_dir()
            return dict(self._from_records()) if is_cut else index.parse(index.chunks_of(file), file)
        theirs = [name for name in ("index.html", "simple", "variants") if (self._folder / name).exists()]
        if theirs:
            raise UsageError(
                f"{self._folder} has no {index.NAME}, so its {theirs[0]} is not wheelforge's to replace. "
                "Give --to a new folder."
            )
        return {}

    def _from_records(self) -> Iterator[tuple[str, Entry]]:
        """The entries of an index that was cut short."""
        for file in sorted((self._folder / index.FILES).iterdir()):
            if not file.name.endswith(intake.SUFFIXES):
                continue
            beside = {end: Path(f"{file}{end}") for end in self.suffixes if Path(f"{file}{end}").exists()}
            try:
                entry = intake.entry_of(file, intake.read_record(file))
                metadata = beside.get(index.METADATA)
                sound = not metadata or metadata.read_bytes() == wheels.metadata(file)
            except WheelforgeError:
                sound = False
            if sound and not any(map(_is_cut_json, beside.values())):
                hashes = {end: sha256_of(each) for end, each in beside.items()}
                yield file.name, entry.model_copy(update={"beside": hashes})
            else:
                self._unlisted.append(file.name)

    def has(self, folder: str, name: str, sha256: str) -> bool:
        file = self._folder / folder / name
        return file.exists() and sha256_of(file) == sha256

    def has_other(self, upload: Upload) -> bool:
        return self._whole_hash(upload) not in (None, upload.sha256)

    def _whole_hash(self, upload: Upload) -> str | None:
        """The hash of the file with that name. None if there is none, or just the start of one."""
        file = self._folder / upload.folder / upload.name
        if not file.exists() or _is_cut_json(file):
            return None
        with upload.open() as stream:
            is_start = all(chunk == stream.read(len(chunk)) for chunk in index.chunks_of(file))
            return None if is_start and stream.read(1) else sha256_of(file)

    def check_room(self, uploads: Sequence[Upload], beside: int) -> None:
        """Refuses nothing: a folder has no limit that can be known."""

    def add(self, upload: Upload) -> str:
        if sha256 := self._whole_hash(upload):
            return sha256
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
        lost = sorted(set(self._unlisted) - {entry.file for entry in added})
        return [f"{name} is damaged, and is left out of the index. Publish it again." for name in lost]

    def _update(self, path: str, data: bytes) -> None:
        file = self._folder / path
        if not file.exists() or file.read_bytes() != data:
            self._partial.write_bytes(data)
            self._move_to(file)

    def _move_to(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        self._partial.replace(file)


def _is_cut_json(file: Path) -> bool:
    """Whether an index, a record or an SBOM stops early. A record may differ from ours, and be whole."""
    if file.suffix != ".json" or file.stat().st_size > index.MAX_BYTES:
        return False
    text = file.read_text("utf-8-sig", errors="replace").lstrip()
    try:
        json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return text[:1] in ("", "{")
    return False
