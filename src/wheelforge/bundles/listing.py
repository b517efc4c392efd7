"""Find the files that indexes and --find-links have of a package."""

import functools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wheelforge._util.pins import without_secrets
from wheelforge.bundles.asking.wishes import Wishes
from wheelforge.bundles.offer import Offer, place_of
from wheelforge.errors import UsageError, WheelforgeError, cannot, root_cause
from wheelforge.settings import Settings
from wheelforge.targets.requirements.index import Index

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


class Listing:
    """`settings` name the main index, if that is a URL."""

    def __init__(self, wishes: Wishes, settings: Settings) -> None:
        self._wishes, self._settings = wishes, settings
        main = wishes.index if isinstance(wishes.index, Path) else settings.pypi_index
        self._indexes = [] if wishes.no_index else [main, *wishes.extra_indexes]
        self.files, self._links = functools.cache(self._files), functools.cache(self._read_links)
        self._client = functools.cache(
            lambda url: Index(wishes.machine, settings.model_copy(update={"pypi_index": url}))
        )

    def _files(self, name: str) -> list[Offer]:
        """Its wheels for any machine, and its sdists. As in pip, no index comes before another."""
        found = [each for place in self._wishes.find_links for each in self._links(place)]
        for index in self._indexes:
            if isinstance(index, Path):
                page = index / name / "index.html"
                found += self._links(page) if page.exists() else []
                continue
            for offer in _offers(self._client(index).page(name), index):
                # Under this name its build is that of `wheelforge build`, and shares its cache.
                is_main = offer.source == "sdist" and offer.sha256 and index == self._settings.pypi_index
                found.append(replace(offer, build_as=f"pypi:{name}=={offer.version}") if is_main else offer)
        return [each for each in found if each.name == name]

    def _read_links(self, place: str | Path) -> list[Offer]:
        from pypi_simple import DistributionPackage, Link, ProjectPage  # slow to import

        if not isinstance(place, Path):
            return list(_offers(ProjectPage.from_html("", *self._get(place)).packages, place))
        with cannot(f"read {place}", "Check that --find-links."):
            if place.is_dir():
                links = (Link(file.name, file.resolve().as_uri(), {}) for file in sorted(place.iterdir()))
                return list(_offers(list(map(DistributionPackage.from_link, links)), None))
            page = ProjectPage.from_html("", place.read_bytes(), place.resolve().as_uri())
            return list(_offers(page.packages, None))

    def _get(self, url: str) -> tuple[bytes, str]:
        from wheelforge.inputs.fetch import locate  # slow to import

        if self._settings.offline:
            raise UsageError(f"{without_secrets(url)} is not asked offline. Run it once online.")
        try:
            response = locate.session().get(url, timeout=locate.TIMEOUT)
            response.raise_for_status()
        except OSError as error:
            problem = without_secrets(f"{url} gave no page: {root_cause(error)}")
            raise WheelforgeError(f"{problem}. Check that --find-links, and the network.") from None
        return response.content, response.url


def _offers(files: list["DistributionPackage"], index: str | None) -> Iterator[Offer]:
    for file in files:
        if file.url.startswith("file:") and index:  # a server may not name this machine's files
            continue
        with suppress(ValueError, UsageError):  # eggs, installers, and the like
            place = (
                str(place_of(file.url, Path()))
                if file.url.startswith("file:")
                else _logged_in(file.url, index)
            )
            offer = Offer.of_file(file.filename, place, file.digests.get("sha256"), "index")
            yield replace(offer, listed=replace(file, url=place))


def _logged_in(url: str, index: str | None) -> str:
    """The URL with the index's password, if it is on the same server."""
    if not url.startswith(("http://", "https://")):
        raise ValueError(url)
    if not index or "@" not in index:
        return url
    own, top = urlsplit(url), urlsplit(index)
    is_there = (own.scheme, own.netloc) == (top.scheme, top.netloc.rpartition("@")[2])
    return own._replace(netloc=top.netloc).geturl() if is_there else url
