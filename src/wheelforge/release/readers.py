"""Read what was published, from a folder, a site's URL or a release."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

import requests

from wheelforge._util.files import sha256_of
from wheelforge._util.pins import without_secrets
from wheelforge.engine.step import Progress
from wheelforge.errors import UsageError, WheelforgeError, cannot, root_cause
from wheelforge.inputs.fetch import locate
from wheelforge.inputs.fetch.download import save_first
from wheelforge.release import index
from wheelforge.release.github.assets import Assets
from wheelforge.release.index import Entry
from wheelforge.release.places import Release, Url, find_place
from wheelforge.release.transfer import TransferObserver
from wheelforge.settings import Settings

_NOT_PUBLISHED = "Give --from a place that `wheelforge publish` wrote."


class Reader(Protocol):
    address: str  # for people, so with no password

    def entries(self) -> dict[str, Entry]: ...

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        """Save `name` as `file`, which may hold its start already. A wrong file is removed."""


def find_reader(settings: Settings, observer: TransferObserver) -> Reader:
    if settings.from_ is None:
        raise UsageError(
            "Say where the files were published: --from URL, DIR or github:OWNER/REPO, or WHEELFORGE_FROM."
        )
    place = find_place(settings.from_, "--from")
    match place:
        case Path():
            return _FolderReader(place)
        case _ if settings.offline:
            raise UsageError("That place needs the network, and `offline` is set. Give --from a folder.")
        case Url():
            return _SiteReader(place)
        case Release():
            return _ReleaseReader(place, observer)


class _FolderReader:
    def __init__(self, folder: Path) -> None:
        self.address = str(folder)
        self._folder = folder

    def entries(self) -> dict[str, Entry]:
        file = self._folder / index.NAME
        with cannot(f"read {file}", _NOT_PUBLISHED):
            return index.parse(index.chunks_of(file), file)

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        origin = self._folder / index.FILES / name
        if not origin.is_file():
            raise WheelforgeError(f"{origin} is listed, but missing. Publish it again.")
        _save_whole(index.chunks_of(origin), name, sha256, file, progress)


class _SiteReader:
    def __init__(self, url: Url) -> None:
        self.address = without_secrets(url.top)
        self._top = url.top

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
                return index.parse(response.iter_content(1 << 18), origin)
        except requests.RequestException as error:
            cause = without_secrets(str(root_cause(error)))
            raise WheelforgeError(
                f"No answer from {origin} ({cause}). Check the address and the network."
            ) from None

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        _resume(f"{self._top}/{index.FILES}/{quote(name)}", name, sha256, file, progress)


class _ReleaseReader(Assets):
    def entries(self) -> dict[str, Entry]:
        info = self.published()
        if not info:
            raise UsageError(
                f"There is no published release at {self.address}. "
                "Check the name and the tag; for a private repository, set GITHUB_TOKEN."
            )
        self.load(info)
        found = self.listed()
        if not found:
            raise UsageError(
                f"{self.address} ({info.tag_name}) has no index of wheelforge's. {_NOT_PUBLISHED}"
            )
        return found

    def save(self, name: str, sha256: str, file: Path, progress: Progress) -> None:
        asset = self.whole(name)
        if not asset:
            raise WheelforgeError(f"{name} is listed in {self.address}, but missing. Publish it again.")
        url = asset.browser_download_url
        if self.client.has_token:
            # The API either sends the file, or names a signed address that needs no token.
            with contextlib.closing(self.request(asset, leave=False)) as response:
                if not response.is_redirect:
                    return _save_whole(self.body(asset, response), name, sha256, file, progress)
                url = response.headers["Location"]
        return _resume(url, name, sha256, file, progress)


def _resume(url: str, name: str, sha256: str, file: Path, progress: Progress) -> None:
    problems: list[str] = []
    if not save_first([url], sha256, file, progress, problems):
        advice = "Run the command again to go on." if file.exists() else "Try again, or tell the publisher."
        raise WheelforgeError(f"Cannot download {name}: {without_secrets(problems[0])}. {advice}")


def _save_whole(chunks: Iterable[bytes], name: str, sha256: str, file: Path, progress: Progress) -> None:
    with file.open("wb") as stream:
        for chunk in chunks:
            stream.write(chunk)
            progress(stream.tell(), 0)
    found = sha256_of(file)
    if found != sha256:
        file.unlink()
        raise WheelforgeError(
            f"{name} has the wrong hash: sha256 is {found}, and the index says {sha256}. Tell the publisher."
        )
