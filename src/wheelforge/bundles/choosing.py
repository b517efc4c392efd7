"""Choose one offer for each package, so that all their requirements are met."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from wheelforge._util.wheels import Distribution
from wheelforge.bundles.asking.wishes import Wish, Wishes
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.ranking import Ranking
from wheelforge.bundles.shelf import Shelf
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.targets.requirements.resolver import fits, solve
from wheelforge.verify.checking.subjects import requirement_in

_DEAD_ENDS = 10  # going through all releases would take minutes, and end at an ancient one
_LOOKUPS = threading.Semaphore(8)


class Chooser:
    def __init__(self, wishes: Wishes, ranking: Ranking, shelf: Shelf) -> None:
        self.wishes, self.ranking, self._shelf = wishes, ranking, shelf
        self.built: dict[Offer, Distribution] = {}  # a finished wheel has the last word on what it requires
        self.asked_by: dict[str, Offer] = {}  # the first that required each name
        self.roots: list[Requirement] = []
        self.overridden: set[str] = set()
        self._linked: dict[str, Wish] = {}  # what projects require by URL
        self._looking: dict[str, threading.Thread] = {}

    def choose(self) -> dict[str, Offer]:
        """Raises Unmet."""
        wishes, linked = self.wishes, len(self._linked)
        wanted = [self._renamed(wish) for wish in wishes.wanted]
        stated = [*wanted, *wishes.constraints, *self._linked.values()]
        stated = [wish for wish in stated if wish.requirement.name not in wishes.overrides]
        self.ranking.named = {}
        for wish in (*stated, *(wish for each in wishes.overrides.values() for wish in each)):
            self.ranking.named.setdefault(wish.requirement.name, []).append(wish)
        self.roots = self._overridden(wish.requirement for wish in wanted)
        chosen = solve(self.roots, self)
        for thread in self._looking.values():
            thread.join()
        return chosen if linked == len(self._linked) else self.choose()

    def _renamed(self, wish: Wish) -> Wish:
        """A project may not say its name until it is read or built."""
        if not wish.offers or wish.offers[0].version:
            return wish
        name, extras = self.distribution(wish.offers[0]).name, ",".join(wish.requirement.extras)
        return replace(wish, requirement=Requirement(f"{name}[{extras}]"))

    def distribution(self, offer: Offer) -> Distribution:
        return self.built.get(offer) or self._shelf.distribution(self._sibling(offer) or offer)

    def _sibling(self, offer: Offer) -> Offer | None:
        """A wheel of an sdist's release, whose metadata spares a download."""
        files = self.ranking.listing.files(offer.name) if offer.source == "sdist" and offer.listed else []
        wheels = [each for each in files if each.version == offer.version and each.source != "sdist"]
        return max(wheels, key=lambda each: "linux" in each.file, default=None)

    def requires(self, source: Offer, extras: frozenset[str]) -> list[Requirement]:
        if any(wish.is_locked for wish in self.ranking.named.get(source.name, ())):
            return []
        found = self.needs_of(source, extras)
        if source in self.ranking.numpy and "numpy" not in self.wishes.overrides:
            found.append(Requirement(f"numpy{self.ranking.numpy[source]}"))
        for each in found:
            self.asked_by.setdefault(each.name, source)
            if each.url and not any(wish.offers for wish in self.ranking.named.get(each.name, ())):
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
            if each.name not in self._looking and each.name not in self.ranking.earlier:
                self._looking[each.name] = thread = threading.Thread(target=self._look_ahead, args=[each])
                thread.daemon = True  # so that Ctrl-C waits for no index
                thread.start()
        return found

    def _look_ahead(self, requirement: Requirement) -> None:
        """Fetch a page and metadata early, since the resolver asks for them one at a time."""
        with _LOOKUPS, suppress(WheelforgeError, OSError):  # it will meet the same trouble itself
            first = next(self.ranking.fitting(requirement.name, requirement.specifier), None)
            if first:
                self.distribution(first)

    def offers(self, name: str, wanted: SpecifierSet) -> Iterator[tuple[str, Offer]]:
        if thread := self._looking.get(name):
            thread.join()
        dead_ends: set[str] = set()
        for offer in self.ranking.fitting(name, wanted):
            try:
                found = self.distribution(offer)
            except UsageError as error:
                if not offer.listed:  # the user's own
                    raise
                self.ranking.refuse(offer, f"its metadata cannot be read ({error.__cause__ or error})")
                continue
            if not self.wishes.machine.runs(found.requires_python):
                self.ranking.unfit[offer] = f"it needs Python {found.requires_python}"
            elif fits(version := found.version if offer in self.built else offer.version, wanted):
                yield version, offer
                dead_ends |= {version} if self._is_dead_end(offer) else set()
                if len(dead_ends) == _DEAD_ENDS:
                    return

    def _is_dead_end(self, offer: Offer) -> bool:
        """Whether it requires what cannot be had at all, and not for a bound of the user's."""
        others = [each for each in self.needs_of(offer, ()) if each.name not in self.ranking.named]
        return any(not any(self.ranking.fitting(each.name, each.specifier)) for each in others)
