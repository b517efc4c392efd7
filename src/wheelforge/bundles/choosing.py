"""Choose a version and a source for each package, and learn from each one that proves unfit."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelforge._util.wheels import Distribution
from wheelforge.bundles.asking.wishes import Wish, Wishes, is_chosen
from wheelforge.bundles.listing import Listing
from wheelforge.bundles.offer import BUILT, Offer
from wheelforge.bundles.runtimes import Ours
from wheelforge.bundles.shelf import Shelf
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.targets.requirements import is_exact
from wheelforge.targets.requirements.resolver import fits, solve
from wheelforge.verify.checking.subjects import requirement_in

_TRIES = 3  # unfit files from one source, after which older ones are taken to be no better
_RECENT = (
    10  # an older wheel than these releases comes after their sdists, since it is hardly the same package
)
_LOOKUPS = threading.Semaphore(8)


class Chooser:
    """`earlier` are the packages of the bundle that is being made again."""

    def __init__(self, wishes: Wishes, listing: Listing, ours: Ours, shelf: Shelf, earlier: dict[str, Offer]):
        self.wishes, self.listing, self.ours = wishes, listing, ours
        self._shelf, self._earlier = shelf, earlier
        self._ranks = {tag: rank for rank, tag in reversed(list(enumerate(wishes.machine.tags())))}
        self.built: dict[Offer, Distribution] = {}  # a finished wheel has the last word on what it requires
        self.unfit: dict[Offer, str] = {}  # with the reason
        self._refused = Counter[tuple[str, str]]()
        self.numpy: dict[Offer, str] = {}  # the bound that a wheel's metadata leaves out
        self.asked_by: dict[str, tuple[Requirement, Offer]] = {}  # the first that required each name
        self.roots: list[Requirement] = []
        self.overridden: set[str] = set()
        self._linked: dict[str, Wish] = {}  # what projects require by URL
        self._looking: dict[str, threading.Thread] = {}
        self.named: dict[str, list[Wish]] = {}  # all that the user says of each package

    def choose(self) -> dict[str, Offer]:
        """Raises Unmet."""
        wishes, linked = self.wishes, len(self._linked)
        wanted = [self._renamed(wish) for wish in wishes.wanted]
        self.named = defaultdict(list)
        for wish in (*wanted, *wishes.constraints, *self._linked.values()):
            if wish.requirement.name not in wishes.overrides:
                self.named[wish.requirement.name].append(wish)
        for wish in (wish for each in wishes.overrides.values() for wish in each):
            self.named[wish.requirement.name].append(wish)
        self.named = dict(self.named)
        self.roots = self._overridden(wish.requirement for wish in wanted)
        chosen = solve(self.roots, self)
        for thread in self._looking.values():
            thread.join()
        return chosen if linked == len(self._linked) else self.choose()

    def _renamed(self, wish: Wish) -> Wish:
        """A project may not say its name until it is read or built."""
        if not wish.offers or wish.offers[0].version:
            return wish
        requirement = Requirement(
            f"{self.distribution(wish.offers[0]).name}[{','.join(wish.requirement.extras)}]"
        )
        return replace(wish, requirement=requirement)

    def distribution(self, offer: Offer) -> Distribution:
        return self.built.get(offer) or self._shelf.distribution(self._sibling(offer) or offer)

    def _sibling(self, offer: Offer) -> Offer | None:
        """A wheel of an sdist's release, whose metadata spares a download."""
        files = self.listing.files(offer.name) if offer.source == "sdist" and offer.listed else []
        wheels = [each for each in files if each.version == offer.version and each.source != "sdist"]
        return max(wheels, key=lambda each: "linux" in each.file, default=None)

    def requires(self, source: Offer, extras: frozenset[str]) -> list[Requirement]:
        if any(wish.is_locked for wish in self.named.get(source.name, ())):
            return []
        found = self.needs_of(source, extras)
        if source in self.numpy:
            found += [] if "numpy" in self.wishes.overrides else [Requirement(f"numpy{self.numpy[source]}")]
        for each in found:
            self.asked_by.setdefault(each.name, (each, source))
            if each.url and not any(wish.offers for wish in self.named.get(each.name, ())):
                self._link(each, source)
        return found

    def needs_of(self, offer: Offer, extras: Iterable[str]) -> list[Requirement]:
        """Its requirements on the board, after the overrides."""
        stated = filter(None, map(requirement_in, self.distribution(offer).requires))
        return self._overridden(each for each in stated if self.wishes.machine.needs(each, extras))

    def _link(self, requirement: Requirement, parent: Offer) -> None:
        if parent.listed or parent.source == "site":  # pip refuses this too
            raise UsageError(
                f"{parent} requires {requirement.name} from a URL. Name its source with --override."
            )
        offers = (Offer.at(str(requirement.url), requirement.name),)
        self._linked[requirement.name] = Wish(requirement, str(parent), offers=offers)

    def _overridden(self, requirements: Iterable[Requirement]) -> list[Requirement]:
        found = []
        for each in requirements:
            others = self.wishes.overrides.get(each.name)
            self.overridden |= set() if others is None else {each.name}
            found += [each] if others is None else [wish.requirement for wish in others]
        for each in found:
            if each.name not in self._looking and each.name not in self._earlier:
                self._looking[each.name] = thread = threading.Thread(target=self._look_ahead, args=[each])
                thread.daemon = True  # so that Ctrl-C waits for no index
                thread.start()
        return found

    def _look_ahead(self, requirement: Requirement) -> None:
        """Fetch the page and the metadata that the resolver is about to ask for, one at a time."""
        with _LOOKUPS, suppress(WheelforgeError, OSError):  # it will meet the same trouble itself
            first = next(self.fitting(requirement.name, requirement.specifier), None)
            if first:
                self.distribution(first)

    def offers(self, name: str, wanted: SpecifierSet) -> Iterator[tuple[str, Offer]]:
        if thread := self._looking.get(name):
            thread.join()
        for offer in self.fitting(name, wanted):
            try:
                found = self.distribution(offer)
            except UsageError as error:
                if not offer.listed:  # the user's own
                    raise
                self.refuse(offer, f"its metadata cannot be read ({error.__cause__ or error})")
                continue
            if not self.wishes.machine.runs(found.requires_python):
                self.unfit[offer] = f"it needs Python {found.requires_python}"
            elif fits(version := found.version if offer in self.built else offer.version, wanted):
                yield version, offer

    def fitting(self, name: str, wanted: SpecifierSet) -> Iterator[Offer]:
        """The offers that the user's words allow, best first."""
        for wish in self.named.get(name, ()):
            wanted &= wish.requirement.specifier
        own = [each for wish in self.named.get(name, ()) for each in wish.offers]
        offers = self.ranked(name, own, wanted) if own else self._all(name, wanted)
        for offer in offers:
            if offer not in self.unfit and self._is_allowed(offer, is_named=bool(own)):
                yield offer

    def newer(self, offer: Offer, wanted: Requirement) -> str | None:
        """The index's newest release that a requirement allows, if a fresh offer is older."""
        if offer.name in self._earlier or not offer.listed or len(self.named.get(offer.name, ())) > 1:
            return None
        versions = {
            each.version
            for each in self.listing.files(offer.name)
            if each.listed and not each.listed.is_yanked
        }
        newest = max(wanted.specifier.filter(versions), key=Version, default=offer.version)
        return newest if Version(newest) > Version(offer.version) else None

    def _all(self, name: str, wanted: SpecifierSet) -> Iterator[Offer]:
        """Each source is asked only when those before it have nothing that will do."""
        earlier = self._earlier.get(name)
        if earlier and earlier.known and fits(earlier.version, wanted) and self._has_tag(earlier):
            yield earlier
        if earlier and fits(earlier.version, wanted):
            same = SpecifierSet(f"=={Version(earlier.version).public}")
            if earlier.source == "recipe":
                yield from (each for each in self.ours.from_recipe(name) if fits(each.version, same))
            yield from (each for each in self._afresh(name, wanted & same) if each.source == earlier.source)
        yield from self._afresh(name, wanted)

    def _afresh(self, name: str, wanted: SpecifierSet) -> Iterator[Offer]:
        yield from (each for each in self.ours.from_site(name) if fits(each.version, wanted))
        files = [] if self.ours.variants_for(name) else self.ranked(name, self.listing.files(name), wanted)
        recent = sorted({Version(each.version) for each in files}, reverse=True)[:_RECENT]
        # Our own runtime is better than one that holds NumPy back.
        held_back = self.numpy if name in self.ours.recipes else {}
        wheels = [
            e for e in files if e.source != "sdist" and Version(e.version) in recent and e not in held_back
        ]
        yield from wheels
        yield from (each for each in self.ours.from_recipe(name) if fits(each.version, wanted))
        yield from (each for each in files if each not in wheels)

    def ranked(self, name: str, files: list[Offer], wanted: SpecifierSet) -> list[Offer]:
        """The files that the board takes: the newest first, and of one release, in pip's order."""
        if len(files) == 1 and not files[0].version:
            return files
        wishes, usable = self.wishes, []
        for each in files:
            listed, needed = each.listed, each.listed.requires_python if each.listed else None
            is_offered = not listed or is_exact(wanted) or not listed.is_yanked
            if is_offered and self._has_tag(each) and wishes.machine.runs(needed):
                usable.append(each)
        early: bool | None = is_chosen(name, wishes.prereleases, wishes.only_final) or None
        early = False if is_chosen(name, wishes.only_final, wishes.prereleases) else early
        versions = set(wanted.filter({each.version for each in usable}, prereleases=early))
        return sorted((each for each in usable if each.version in versions), key=self._order, reverse=True)

    def _order(self, offer: Offer) -> tuple[object, ...]:
        if not offer.file.endswith(".whl"):
            return Version(offer.version), False, offer.file.endswith(".tar.gz")
        _, version, build, tags = parse_wheel_filename(offer.file)
        return version, True, -min(self._ranks[tag] for tag in tags if tag in self._ranks), build

    def _has_tag(self, offer: Offer) -> bool:
        return offer.source in BUILT or not self._ranks.keys().isdisjoint(parse_wheel_filename(offer.file)[3])

    def _is_allowed(self, offer: Offer, *, is_named: bool) -> bool:
        wishes, name = self.wishes, offer.name
        lists = [wish.hashes for wish in self.named.get(name, ()) if wish.hashes]
        if lists and offer.source != "project":
            sha256 = offer.sha256 or (offer.file and self._shelf.file(offer)[1])
            if not all(sha256 in each for each in lists):
                return False
        if is_named:
            return True
        if offer.record and not self.ours.suits(name, offer.record.variants):
            return False
        refusing = (wishes.only_binary, wishes.no_binary)[:: 1 if offer.source == "sdist" else -1]
        if offer.source != "recipe" and is_chosen(name, *refusing):
            return False
        return self._refused[name, offer.source] < _TRIES

    def is_kept(self, offer: Offer) -> bool:
        return self._earlier.get(offer.name) == offer

    def refuse(self, offer: Offer, reason: str) -> None:
        """Never choose this again. It took a download to learn that."""
        self.unfit[offer] = reason
        self._refused[offer.name, offer.source] += 1
