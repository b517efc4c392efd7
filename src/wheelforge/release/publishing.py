"""Add built files to a site or a release."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge._util import wheels
from wheelforge._util.printing import indented
from wheelforge.engine.context import Context
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.release import index, intake
from wheelforge.release.index import FILES, Entry
from wheelforge.release.places import Release, find_place
from wheelforge.release.sbom import make_sbom
from wheelforge.release.store import Store, Upload
from wheelforge.release.transfer import TransferObserver, counted
from wheelforge.settings import Settings


@dataclass(frozen=True)
class Published:
    to: str
    added: list[str]  # wheels, archives and sdists
    unchanged: list[str]  # those that were there already
    indexes: list[str]  # on a site, the package indexes that hold them, as paths from its top
    sources: int  # pinned downloads added to the mirror
    notes: list[str]


def publish(
    folder: str | Path | Sequence[str | Path],
    *,
    to: str | Path,
    allow_unproved: bool = False,
    sources: bool = False,
    settings: Settings | None = None,
    observer: TransferObserver = lambda transfer: None,
) -> Published:
    """Add what `build` left in `folder`, or in several, to a site's folder or to github:OWNER/REPO@TAG."""
    context = Context.of(settings)
    store = _store(to, context.settings, observer)
    folders = [folder] if isinstance(folder, str | Path) else folder
    if not folders or not all(folders):
        raise UsageError("The name of the folder to publish is empty. Give the --out folder of a build.")
    files = intake.read_folders([Path(each) for each in folders], allow_unproved, observer)
    with contextlib.ExitStack() as stack:
        listed = stack.enter_context(store.opened())
        _refuse_changes(files.values(), listed, store)
        new = [path for path in files if not _is_whole(listed.get(path.name), store)]
        pinned: list[Upload] = []
        if sources:
            from wheelforge.release import mirror  # slow to import

            pinned = stack.enter_context(mirror.lacking(files, store, context, observer))
        uploads = [Upload(FILES, path.name, path, files[path].sha256) for path in new]
        store.check_room([*uploads, *pinned], beside=len(new) * len(store.suffixes))
        added = [_add(path, files[path], store) for path in counted("publish", new, observer)]
        for each in counted("publish the sources", pinned, observer):
            store.add(each)
        notes = store.finish(listed, added)
    names = {entry.file for entry in added}
    unchanged = [path.name for path in files if path.name not in names]
    indexes = {index.simple_folder(entry.channel) for entry in files.values() if entry.package}
    on_site = sorted(indexes) if index.METADATA in store.suffixes else []  # only a site serves pip
    return Published(store.address, sorted(names), unchanged, on_site, len(pinned), notes)


def _store(to: str | Path, settings: Settings, observer: TransferObserver) -> Store:
    # Both are slow to import.
    match find_place(to, "--to"):
        case Path() as folder:
            from wheelforge.release.site import SiteStore

            return SiteStore(folder, observer)
        case Release() as release:
            from wheelforge.release.github.upload import ReleaseStore

            return ReleaseStore(release, settings, observer)
    raise UsageError("--to takes a folder or github:OWNER/REPO@TAG. Publish to a folder, and serve that.")


def _refuse_changes(entries: Iterable[Entry], listed: Mapping[str, Entry], store: Store) -> None:
    def published_hash(name: str) -> str | None:
        if name in listed:
            return listed[name].sha256
        return store.hash_of(FILES, name) if store.has(FILES, name) else None

    if names := [entry.file for entry in entries if published_hash(entry.file) not in (None, entry.sha256)]:
        raise _would_change(names, store)


def _would_change(names: Sequence[str], store: Store) -> WheelforgeError:
    return WheelforgeError(
        f"{store.address} has other bytes under these names, and a published file never changes:"
        f"{indented(names, intake.MAX_NAMED)}\n"
        "Leave them out, give them a new version, or publish to a new place."
    )


def _is_whole(entry: Entry | None, store: Store) -> bool:
    return entry is not None and all(store.has(FILES, entry.file + end) for end in ("", *entry.beside))


def _add(path: Path, entry: Entry, store: Store) -> Entry:
    stored = store.add(Upload(FILES, entry.file, path, entry.sha256))
    if stored != entry.sha256:  # another publisher came first
        raise _would_change([entry.file], store)
    contents = {
        index.RECORD: intake.record_file(path).read_bytes(),
        index.SBOM: make_sbom(entry, intake.read_record(path)),
    }
    if entry.kind == "wheel" and index.METADATA in store.suffixes:
        contents[index.METADATA] = wheels.metadata(path)
    beside = {end: store.add(Upload.of(FILES, entry.file + end, data)) for end, data in contents.items()}
    return entry.model_copy(update={"beside": beside})
