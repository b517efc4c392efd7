"""Put the ways to get a package in order, less those that the user's words or the board rule out."""

from collections import Counter
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelforge.bundles.asking.wishes import Wish, Wishes, is_chosen
from wheelforge.bundles.listing import Listing
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.runtimes import Ours
from wheelforge.bundles.shelf import Shelf
from wheelforge.targets.requirements import is_exact
from wheelforge.targets.requirements.resolver import fits

_TRIES = 3  # unfit files from one source, after which older ones are taken to be no better
_RECENT = 10  # releases; a wheel from before these is hardly the same package, so sdists come first


class Ranking:
    """`earlier` are the packages of the bundle that is being made again."""

    def __init__(self, wishes: Wishes, listing: Listing, ours: Ours, shelf: Shelf, earlier: dict[str, Offer]):
        self._wishes, self._shelf = wishes, shelf
        self.listing, self.ours, self.earlier = listing, ours, earlier
        self._ranks = {tag: rank for rank, tag in reversed(list(enumerate(wishes.machine.tags())))}
        self._refused = Counter[tuple[str, str]]()
        self.named: dict[str, list[Wish]] = {}  # all that the user says of each package
        self.unfit: dict[Offer, str] = {}  # with the reason
        self.numpy: dict[Offer, str] = {}  # the bound that a wheel's metadata leaves out

    def refuse(self, offer: Offer, reason: str) -> None:
        """Never choose this again. It took a download to learn that."""
        self.unfit[offer] = reason
        self._refused[offer.name, offer.source] += 1

    def fitting(self, name: str, wanted: SpecifierSet) -> Iterator[Offer]:
        """The offers that can be chosen, best first."""
        for wish in self.named.get(name, ()):
            wanted &= wish.requirement.specifier
        own = [each for wish in self.named.get(name, ()) for each in wish.offers]
        offers = self.ranked(name, own, wanted) if own else filter(self._is_allowed, self._all(name, wanted))
        return (each for each in offers if each not in self.unfit and self._has_hash(each))

    def newer(self, offer: Offer, wanted: Requirement) -> str | None:
        """The index's newest release that a requirement allows, if a fresh offer is older."""
        if offer.name in self.earlier or not offer.listed or len(self.named.get(offer.name, ())) > 1:
            return None
        files = self.listing.files(offer.name)
        versions = {each.version for each in files if each.listed and not each.listed.is_yanked}
        newest = max(wanted.specifier.filter(versions), key=Version, default=offer.version)
        return newest if Version(newest) > Version(offer.version) else None

    def _all(self, name: str, wanted: SpecifierSet) -> Iterator[Offer]:
        """Each source is asked only when those before it have nothing that will do."""
        earlier = self.earlier.get(name)
        if earlier and fits(earlier.version, wanted):
            if earlier.record and self._has_tag(earlier):
                yield earlier
            same = wanted & f"=={Version(earlier.version).public}"
            again = self.ours.from_recipe(name) if earlier.source == "recipe" else self.afresh(name, same)
            yield from (each for each in again if each.source == earlier.source and fits(each.version, same))
        yield from self.afresh(name, wanted)

    def afresh(self, name: str, wanted: SpecifierSet) -> Iterator[Offer]:
        yield from (each for each in self.ours.from_site(name) if fits(each.version, wanted))
        files = [] if self.ours.variants_for(name) else self.ranked(name, self.listing.files(name), wanted)
        recent = list(dict.fromkeys(each.version for each in files))[:_RECENT]
        # Our own runtime is better than one that holds NumPy back.
        late = self.numpy if name in self.ours.recipes else {}
        wheels = [each for each in files if each.is_wheel and each.version in recent and each not in late]
        yield from wheels
        yield from (each for each in self.ours.from_recipe(name) if fits(each.version, wanted))
        yield from (each for each in files if each not in wheels)

    def ranked(self, name: str, files: list[Offer], wanted: SpecifierSet) -> list[Offer]:
        """The files that the board takes: the newest first, and of one release, in pip's order."""
        if unversioned := [each for each in files if not each.version]:
            return unversioned
        wishes, yanked = self._wishes, is_exact(wanted)
        usable = [each for each in files if self._is_listed(each, yanked=yanked) and self._has_tag(each)]
        early: bool | None = is_chosen(name, wishes.prereleases, wishes.only_final) or None
        early = False if is_chosen(name, wishes.only_final, wishes.prereleases) else early
        versions = set(wanted.filter({each.version for each in usable}, prereleases=early))
        return sorted((each for each in usable if each.version in versions), key=self._order, reverse=True)

    def _order(self, offer: Offer) -> tuple[object, ...]:
        if not offer.is_wheel:
            return Version(offer.version), False, offer.file.endswith(".tar.gz")
        _, version, build, tags = parse_wheel_filename(offer.file)
        return version, True, -min(self._ranks[tag] for tag in tags if tag in self._ranks), build

    def _is_listed(self, offer: Offer, *, yanked: bool) -> bool:
        file = offer.listed
        return not file or (
            (yanked or not file.is_yanked) and self._wishes.machine.runs(file.requires_python)
        )

    def _has_tag(self, offer: Offer) -> bool:
        return not offer.is_wheel or not self._ranks.keys().isdisjoint(parse_wheel_filename(offer.file)[3])

    def _has_hash(self, offer: Offer) -> bool:
        lists = [wish.hashes for wish in self.named.get(offer.name, ()) if wish.hashes]
        if not lists or offer.source == "project":
            return True
        own = {offer.sha256 or (offer.file and self._shelf.file(offer)[1]), offer.sdist_sha256}
        return all(own & each for each in lists)

    def _is_allowed(self, offer: Offer) -> bool:
        name, built, binary = offer.name, self._wishes.no_binary, self._wishes.only_binary
        if offer.record and not self.ours.suits(name, offer.record.variants):
            return False
        if offer.source == "sdist" and is_chosen(name, binary, built):
            return False
        if offer.source in ("site", "index") and is_chosen(name, built, binary):
            return False
        return self._refused[name, offer.source] < _TRIES
