"""Read what was published, from a folder, a site's URL or a release."""

import contextlib
import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

import requests

from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Pin, without_secrets
from wheelforge.engine.step import Progress
from wheelforge.errors import UsageError, WheelforgeError, root_cause
from wheelforge.inputs.fetch import locate
from wheelforge.inputs.fetch.download import download
from wheelforge.release import index
from wheelforge.release.github.assets import Assets
from wheelforge.release.index import Entry
from wheelforge.release.places import Release, Url, find_place
from wheelforge.release.transfer import TransferObserver
from wheelforge.settings import Settings

_NOT_PUBLISHED = "Give --from a place that `wheelforge publish` wrote."


class Shelf(Protocol):
    address: str  # for people, so with no password

    def entries(self) -> dict[str, Entry]: ...

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        """`file` may hold the start from an earlier try. If it comes out wrong, it is removed."""


def find_shelf(settings: Settings, observer: TransferObserver) -> Shelf:
    if settings.from_ is None:
        raise UsageError(
            "Say where the files were published: --from URL, DIR or github:OWNER/REPO, or WHEELFORGE_FROM."
        )
    match place := find_place(settings.from_, "--from"):
        case Path():
            return _Folder(place)
        case _ if settings.offline:
            raise UsageError("That place needs the network, and `offline` is set. Give --from a folder.")
        case Url():
            return _Site(place, settings)
        case Release():
            return _Release(place, settings, observer)


class _Folder:
    def __init__(self, folder: Path) -> None:
        self.address = str(folder)
        self._folder = folder

    def entries(self) -> dict[str, Entry]:
        try:
            return index.read(file := self._folder / index.NAME)
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}. {_NOT_PUBLISHED}") from error

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        if not (origin := self._folder / index.FILES / name).is_file():
            raise WheelforgeError(f"{origin} is listed, but missing. Publish it again.")
        with origin.open("rb") as stream:
            _save_whole(iter(functools.partial(stream.read, 1 << 20), b""), name, sha256, file, progress)


class _Site:
    def __init__(self, url: Url, settings: Settings) -> None:
        self.address = without_secrets(url.top)
        self._top = url.top
        self._settings = settings

    def entries(self) -> dict[str, Entry]:
        origin = f"{self.address}/{index.NAME}"
        try:
            url, fresh = f"{self._top}/{index.NAME}", {"Cache-Control": "no-cache"}
            with locate.session().get(url, headers=fresh, stream=True, timeout=locate.TIMEOUT) as response:
                if response.status_code == requests.codes.not_found:
                    raise UsageError(f"There is no {origin}. {_NOT_PUBLISHED}")
                if not response.ok:
                    status = f"HTTP {response.status_code} {response.reason}"
                    raise WheelforgeError(f"{origin} gave {status}. Check the address and any password.")
                return index.parse(index.read_chunks(response.iter_content(1 << 18)), origin)
        except requests.RequestException as error:
            cause = without_secrets(str(root_cause(error)))
            raise WheelforgeError(
                f"No answer from {origin} ({cause}). Check the address and the network."
            ) from None

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        _resume(f"{self._top}/{index.FILES}/{quote(name)}", name, sha256, file, progress, self._settings)


class _Release:
    def __init__(self, release: Release, settings: Settings, observer: TransferObserver) -> None:
        self.address = str(release)
        self._assets = Assets(release, observer)
        self._settings = settings

    def entries(self) -> dict[str, Entry]:
        if not (info := self._assets.published()):
            raise UsageError(
                f"There is no published release at {self.address}. "
                "Check the name and the tag; for a private repository, set GITHUB_TOKEN."
            )
        self._assets.load(info)
        if not (found := self._assets.entries()):
            raise UsageError(
                f"{self.address} ({info.tag_name}) has no index of wheelforge's. {_NOT_PUBLISHED}"
            )
        return found

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        if not (asset := self._assets.whole(name)):
            raise WheelforgeError(f"{name} is listed in {self.address}, but missing. Publish it again.")
        url = asset.browser_download_url
        if self._assets.client.has_token:
            # The API either sends the file, or names a signed address that needs no token.
            with contextlib.closing(self._assets.request(asset, leave=False)) as response:
                if not response.is_redirect:
                    return _save_whole(self._assets.body(asset, response), name, sha256, file, progress)
                url = response.headers["Location"]
        return _resume(url, name, sha256, file, progress, self._settings)


def _resume(url: str, name: str, sha256: str, file: Path, progress: Progress, settings: Settings) -> None:
    pin = Pin.model_construct(None, sha256=sha256, locations=(url,))
    try:
        download(pin, file, settings.model_copy(update={"source_mirror": ()}), progress)
    except WheelforgeError as error:
        causes = [
            line.strip() for line in str(error).splitlines() if line.startswith(" ")
        ]  # its advice is for recipes
        advice = "Run the command again to go on." if file.exists() else "Try again, or tell the publisher."
        raise WheelforgeError(f"Cannot download {name}: {'; '.join(causes)}. {advice}") from None


def _save_whole(chunks: Iterable[bytes], name: str, sha256: str, file: Path, progress: Progress) -> None:
    with file.open("wb") as stream:
        for chunk in chunks:
            stream.write(chunk)
            progress(stream.tell(), 0)
    if (found := sha256_of(file)) != sha256:
        file.unlink()
        raise WheelforgeError(
            f"{name} has the wrong hash: sha256 is {found}, and the index says {sha256}. Tell the publisher."
        )
