"""Add built files to a site or a release."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.cache import Cache
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.releases import index, intake
from wheelforge.releases.index import FILES, Entry
from wheelforge.releases.intake import Parcel
from wheelforge.releases.places import Release, find_place
from wheelforge.releases.sbom import make_sbom
from wheelforge.releases.store import Store, Upload
from wheelforge.releases.transfer import Transfer, TransferObserver
from wheelforge.settings import Settings, load_settings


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
    settings = settings or load_settings()
    store = _store(to, settings, observer)
    folders = [folder] if isinstance(folder, str | Path) else folder
    if not folders or not all(folders):
        raise UsageError("The folder to publish is empty. Give the --out folder of a build.")
    parcels = intake.read_folders([Path(each) for each in folders], allow_unproved, observer)
    with contextlib.ExitStack() as stack:
        pinned = []
        if sources:
            from wheelforge.releases import mirror  # slow to import

            stack.enter_context(Cache(settings.cache).in_use())
            pinned = mirror.gather(parcels, settings, observer)
        listed = stack.enter_context(store.opened())
        _refuse_changes([parcel.entry for parcel in parcels], listed, store)
        new = [parcel for parcel in parcels if not _is_whole(listed.get(parcel.entry.file), store)]
        files = [Upload(FILES, each.entry.file, each.path, each.entry.sha256) for each in new]
        lacking = [each for each in pinned if not store.has(each.folder, each.name)]
        store.check_room([*files, *lacking], beside=len(new) * len(store.suffixes))
        notes = [
            f"The mirror keeps its {each.name}, which differs from the pin. Builds will pass over it."
            for each in pinned
            if store.has(each.folder, each.name) and store.hash_of(each.folder, each.name) != each.sha256
        ]
        added = []
        for done, (parcel, file) in enumerate(zip(new, files, strict=True), 1):
            if store.add(file) != file.sha256:  # another publisher came first
                raise _would_change([file.name], store)
            beside = {suffix: store.add(each) for suffix, each in _beside(parcel, store.suffixes)}
            added.append(parcel.entry.model_copy(update={"beside": beside}))
            observer(Transfer("publish", done, len(new), "files"))
        for done, each in enumerate(lacking, 1):
            store.add(each)
            observer(Transfer("publish the sources", done, len(lacking), "files"))
        notes += store.finish(listed, added)
    names = {entry.file for entry in added}
    unchanged = [parcel.entry.file for parcel in parcels if parcel.entry.file not in names]
    indexes = {index.simple_folder(parcel.entry.channel) for parcel in parcels if parcel.entry.package}
    on_site = sorted(indexes) if index.METADATA in store.suffixes else []
    return Published(store.address, sorted(names), unchanged, on_site, len(lacking), notes)


def _store(to: str | Path, settings: Settings, observer: TransferObserver) -> Store:
    # Both are slow to import.
    match find_place(to, "--to"):
        case Path() as folder:
            from wheelforge.releases.site import Site

            return Site(folder, observer)
        case Release() as release:
            from wheelforge.releases.github.upload import ReleaseStore

            return ReleaseStore(release, settings, observer)
    raise UsageError("--to takes a folder or github:OWNER/REPO@TAG. Publish to a folder, and serve that.")


def _refuse_changes(entries: Sequence[Entry], listed: Mapping[str, Entry], store: Store) -> None:
    def published_hash(name: str) -> str | None:
        if name in listed:
            return listed[name].sha256
        return store.hash_of(FILES, name) if store.has(FILES, name) else None

    if names := [entry.file for entry in entries if published_hash(entry.file) not in (None, entry.sha256)]:
        raise _would_change(names, store)


def _would_change(names: Sequence[str], store: Store) -> WheelforgeError:
    return WheelforgeError(
        f"{store.address} has other bytes under these names, and a published file never changes:"
        f"{intake.some_of(names)}\nLeave them out, give them a new version, or publish to a new place."
    )


def _is_whole(entry: Entry | None, store: Store) -> bool:
    return entry is not None and all(store.has(FILES, entry.file + end) for end in ("", *entry.beside))


def _beside(parcel: Parcel, suffixes: Sequence[str]) -> Iterator[tuple[str, Upload]]:
    contents = {
        index.RECORD: parcel.record_file.read_bytes(),
        index.SBOM: make_sbom(parcel.entry, intake.read_record(parcel.path)),
    }
    if parcel.entry.kind == "wheel" and index.METADATA in suffixes:
        contents[index.METADATA] = intake.wheel_metadata(parcel.path)
    for suffix, data in contents.items():
        yield suffix, Upload.of(FILES, parcel.entry.file + suffix, data)
