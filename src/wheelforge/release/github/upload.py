"""Publish to a release."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlencode

from wheelforge.errors import UsageError
from wheelforge.release import index
from wheelforge.release.github.assets import Asset, Assets, ReleaseInfo, index_part_name
from wheelforge.release.github.client import ATTEMPTS, BINARY, Refused, back_off, parse
from wheelforge.release.index import Entry
from wheelforge.release.places import Release
from wheelforge.release.store import Upload
from wheelforge.release.transfer import TransferObserver
from wheelforge.settings import Settings

_MAX_ASSETS = 1000
_ASSET_BYTES = 2 << 30  # each must be under this
_OURS = "<!-- wheelforge publishes this draft when its files are all here. -->"


class ReleaseStore(Assets):
    """A release to publish to. A new one is a draft until whole, since an immutable one takes no more."""

    suffixes: tuple[str, ...] = (index.RECORD, index.SBOM)

    def __init__(self, release: Release, settings: Settings, observer: TransferObserver) -> None:
        if not release.tag:
            raise UsageError(f"Give the release's tag too: --to {release}@TAG.")
        if settings.offline:
            raise UsageError(f"{release} needs the network, and `offline` is set. Give --to a folder.")
        super().__init__(release, observer)
        self._info: ReleaseInfo | None = None
        if not self.client.has_token:
            raise UsageError(
                f"Set GITHUB_TOKEN to a token that may write the contents of {release.repository}."
            )

    @contextlib.contextmanager
    def opened(self) -> Iterator[dict[str, Entry]]:
        self._info = self._find()
        if self._info:
            self.load(self._info)
        yield self.listed()

    def _find(self) -> ReleaseInfo | None:
        """The tag's published release, or else its oldest draft, so that all publishers take the same."""
        if found := self.published():
            return found
        listed = self.client.pages(ReleaseInfo, self.releases_url)  # only the list has drafts
        tagged = [each for each in listed if each.tag_name == self.tag]
        return min(tagged, key=lambda each: (each.draft, each.id), default=None)

    def _release(self) -> ReleaseInfo:
        """The release. It is made at the first upload, so that a refusal leaves nothing behind."""
        if not self._info:
            body = f"Install with `wheelforge download RECIPE --from {self.address}`.\n\n{_OURS}"
            draft = {"tag_name": self.tag, "name": self.tag, "body": body, "draft": True}
            made = parse(ReleaseInfo, self.client.call("POST", self.releases_url, json=draft))
            self._info = self._find() or made
            if self._info.id != made.id:  # another publisher made one at the same time
                self.client.call("DELETE", made.url)
        return self._info

    def has(self, folder: str, name: str, sha256: str) -> bool:
        return self.whole(name) is not None

    def has_other(self, upload: Upload) -> bool:
        return self.whole(upload.name) is not None and self._hash_of(upload.name) != upload.sha256

    def _hash_of(self, name: str) -> str:
        asset = self.by_name[name]
        if asset.digest and asset.digest.startswith("sha256:"):
            return asset.digest.removeprefix("sha256:")
        digest = hashlib.sha256()
        for chunk in self.body(asset):
            digest.update(chunk)
        return digest.hexdigest()

    def check_room(self, uploads: Sequence[Upload], beside: int) -> None:
        if large := [each.name for each in uploads if each.size >= _ASSET_BYTES]:
            raise UsageError(
                f"{large[0]} is too large for GitHub, which takes under 2 GiB. Publish to a folder."
            )
        present = {asset.id for asset in self.by_name.values()}
        count = len(present) + len(uploads) + beside + 1  # with the index
        if uploads and count > _MAX_ASSETS:
            raise UsageError(
                f"{self.address} would have {count:,} assets, records and SBOMs included, and GitHub allows "
                f"{_MAX_ASSETS:,}. Share them among several tags, or publish to a folder."
            )

    def add(self, upload: Upload) -> str:
        attempt = 0
        while not self.whole(upload.name):
            attempt += 1
            try:
                self._upload(upload)
                return upload.sha256
            except Refused as error:
                taken = error.status == 422 and "already_exists" in error.codes
                if attempt == ATTEMPTS or not (taken or error.may_pass):
                    raise
            # It may have arrived after all, or another publisher may be sending it.
            back_off(attempt)
            self.load(self._release())
        return self._hash_of(upload.name)

    def _upload(self, upload: Upload) -> None:
        if left := self.by_name.get(upload.name):  # the empty asset of a failed upload
            self._delete(left)
        query = urlencode({"name": upload.name, "label": upload.name})
        url = f"{self._release().upload_url.partition('{')[0]}?{query}"
        with upload.open() as body:
            asset = parse(Asset, self.client.call("POST", url, headers={"Content-Type": BINARY}, body=body))
        if asset.digest not in (None, f"sha256:{upload.sha256}"):
            self._delete(asset)
            raise upload.changed()
        self.remember(asset)

    def _delete(self, asset: Asset) -> None:
        try:
            self.client.call("DELETE", asset.url)
        except Refused as error:
            if error.status != 404:
                raise

    def finish(self, listed: Mapping[str, Entry], added: Sequence[Entry]) -> list[str]:
        if added:
            data = index.dump(added)
            self.add(Upload.of("", index_part_name(hashlib.sha256(data).hexdigest()), data))
        info = self._release()
        if not info.draft:
            return []
        if _OURS not in (info.body or ""):
            return [f"{self.address} is still your draft. `download` finds it when you publish it."]
        self.client.call("PATCH", info.url, json={"tag_name": self.tag, "draft": False})
        return []
