"""Read a release: its assets, and the index that they hold."""

import contextlib
import re
from collections.abc import Iterator
from urllib.parse import quote

import requests

from wheelforge._util.documents import Stored
from wheelforge.errors import WheelforgeError
from wheelforge.release import index
from wheelforge.release.github.client import BINARY, Client, Refused, parse
from wheelforge.release.index import Entry
from wheelforge.release.places import Release
from wheelforge.release.transfer import TransferObserver

_INDEX_PART = re.compile(r"wheelforge-index-[0-9a-f]+\.json")


class Asset(Stored):
    id: int
    name: str
    label: str | None = None
    state: str
    digest: str | None = None  # older assets have none
    url: str
    browser_download_url: str


class ReleaseInfo(Stored):
    id: int
    tag_name: str
    draft: bool
    body: str | None = None
    url: str
    assets_url: str
    upload_url: str


def index_part_name(sha256: str) -> str:
    """The name of a publisher's part of the index. It has parts, since no asset can be replaced at once."""
    return f"wheelforge-index-{sha256[:16]}.json"


class Assets:
    def __init__(self, release: Release, observer: TransferObserver) -> None:
        self.address = str(release)
        self.client = Client(observer)
        self.releases_url = f"{self.client.api}/repos/{release.repository}/releases"
        self.by_name: dict[str, Asset] = {}
        self.tag = release.tag

    def published(self) -> ReleaseInfo | None:
        which = f"tags/{quote(self.tag, safe='')}" if self.tag else "latest"
        try:
            return parse(ReleaseInfo, self.client.call("GET", f"{self.releases_url}/{which}"))
        except Refused as error:
            if error.status != 404:
                raise
        return None

    def load(self, info: ReleaseInfo) -> None:
        self.by_name = {}
        for asset in self.client.pages(Asset, info.assets_url):
            self.remember(asset)

    def remember(self, asset: Asset) -> None:
        # GitHub may rename an asset, by rules that it does not give. The label keeps the true name.
        self.by_name.setdefault(asset.label or asset.name, asset)
        self.by_name[asset.name] = asset

    def whole(self, name: str) -> Asset | None:
        asset = self.by_name.get(name)
        return asset if asset and asset.state == "uploaded" else None

    def listed(self) -> dict[str, Entry]:
        parts = [self.whole(name) for name in self.by_name if _INDEX_PART.fullmatch(name)]
        found: dict[str, Entry] = {}
        for part in sorted(filter(None, parts), key=lambda asset: asset.id):
            found |= index.parse(self.body(part), f"{part.name} in {self.address}")
        return found

    def request(self, asset: Asset, *, leave: bool = True) -> requests.Response:
        """Ask the API, which serves private files; or with no token, the address that has no rate limit."""
        url = asset.url if self.client.has_token else asset.browser_download_url
        return self.client.call("GET", url, headers={"Accept": BINARY}, leave=leave)

    def body(self, asset: Asset, response: requests.Response | None = None) -> Iterator[bytes]:
        try:
            with contextlib.closing(response or self.request(asset)) as response:
                yield from response.iter_content(1 << 18)
        except requests.RequestException:
            raise WheelforgeError(f"The transfer of {asset.name} was cut off. Try again.") from None
