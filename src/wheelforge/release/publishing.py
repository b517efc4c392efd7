"""Add built files to a site or a release."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge._util import wheels
from wheelforge._util.printing import indented
from wheelforge.engine import keys
from wheelforge.engine.context import Context
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.release import index, intake
from wheelforge.release.bundle_record import read_bundle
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
    install: list[str]  # for each bundle on a site, pip's command, with SITE for the site's address


def publish(
    folder: str | Path | Sequence[str | Path],
    *,
    to: str | Path,
    allow_unproved: bool = False,
    sources: bool = False,
    settings: Settings | None = None,
    observer: TransferObserver = lambda transfer: None,
) -> Published:
    """Add what `build` or `bundle` left in folders to a site's folder, or to github:OWNER/REPO@TAG."""
    context = Context.of(settings)
    store = _store(to, context.settings, observer)
    folders = [folder] if isinstance(folder, str | Path) else folder
    if not folders or not all(folders):
        raise UsageError("The name of the folder to publish is empty. Give the --out folder of a build.")
    files = intake.read_folders([Path(each) for each in folders], allow_unproved, observer)
    bundles = [found for each in folders if (found := _bundle_in(Path(each), files.values()))]
    with contextlib.ExitStack() as stack:
        listed = stack.enter_context(store.opened())
        new = [path for path in files if not _is_whole(listed.get(path.name), store)]
        uploads = [Upload(FILES, path.name, path, files[path].sha256) for path in new]
        changed = {e.file for e in files.values() if listed.get(e.file, e).sha256 != e.sha256}
        if changed := changed | {each.name for each in uploads if store.has_other(each)}:
            raise _would_change(sorted(changed), store)
        pinned: list[Upload] = []
        if sources:
            from wheelforge.release import mirror  # slow to import

            pinned = stack.enter_context(mirror.lacking(files, store, context, observer))
        store.check_room(
            [*uploads, *pinned, *(upload for upload, _ in bundles)], beside=len(new) * len(store.suffixes)
        )
        added = [_add(path, files[path], listed, store) for path in counted("publish", new, observer)]
        mirrored = sum(store.add(e) == e.sha256 for e in counted("publish the sources", pinned, observer))
        for upload, _ in bundles:
            store.add(upload)
        notes = store.finish(listed, added)
    names = {entry.file for entry in added}
    unchanged = [path.name for path in files if path.name not in names]
    indexes = {index.simple_folder(entry.channel) for entry in files.values() if entry.package}
    on_site = sorted(indexes) if index.METADATA in store.suffixes else []  # only a site serves pip
    install = [command for _, command in bundles] if on_site else []
    return Published(store.address, sorted(names), unchanged, on_site, mirrored, notes, install)


def _bundle_in(folder: Path, entries: Iterable[Entry]) -> tuple[Upload, str] | None:
    """A bundle's requirements, named by their contents, and the command that installs them from a site."""
    if not (bundle := read_bundle(folder)):
        return None
    found, channels = {entry.file: entry for entry in entries}, set()
    for record in (each.record for each in bundle.packages):
        if record.file not in found or found[record.file].sha256 != record.sha256:
            raise UsageError(f"{folder} has lost {record.file}. Make the bundle again.")
        channels.add(found[record.file].channel)
    data = bundle.requirements().encode()
    name = f"{bundle.name}-{bundle.arch}-{bundle.python}-{keys.digest(data.decode())[:8]}.txt"
    first, *others = (f"SITE/{index.simple_folder(each)}" for each in sorted(channels))
    indexes = "".join(f" --extra-index-url {each}" for each in others)
    return Upload.of(FILES, name, data), f"pip install --no-deps -i {first}{indexes} -r SITE/{FILES}/{name}"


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


def _would_change(names: Sequence[str], store: Store) -> WheelforgeError:
    return WheelforgeError(
        f"{store.address} has other bytes under these names, and a published file never changes:"
        f"{indented(names, intake.MAX_NAMED)}\n"
        "Leave them out, give them a new version, or publish to a new place."
    )


def _is_whole(entry: Entry | None, store: Store) -> bool:
    if not entry:
        return False
    hashes = {"": entry.sha256, **entry.beside}
    return all(store.has(FILES, entry.file + end, sha256) for end, sha256 in hashes.items())


def _add(path: Path, entry: Entry, listed: Mapping[str, Entry], store: Store) -> Entry:
    stored = store.add(Upload(FILES, entry.file, path, entry.sha256))
    if stored != entry.sha256:  # another publisher came first
        raise _would_change([entry.file], store)
    contents = {
        index.RECORD: intake.record_bytes(path),
        index.SBOM: make_sbom(entry, intake.read_record(path)),
    }
    if entry.kind == "wheel" and index.METADATA in store.suffixes:
        contents[index.METADATA] = wheels.metadata(path)
    uploads = {end: Upload.of(FILES, entry.file + end, data) for end, data in contents.items()}
    beside = {end: store.add(upload) for end, upload in uploads.items()}
    # A record from an earlier build of the same bytes stays, but the index never vouches for an altered one.
    for end, sha256 in listed.get(entry.file, entry).beside.items():
        if end in uploads and beside[end] not in (sha256, uploads[end].sha256):
            raise _would_change([entry.file + end], store)
    return entry.model_copy(update={"beside": beside})
