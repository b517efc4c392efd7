"""Say why nothing fits: the package, the chain that asked for it, and the ways out."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelforge._util.pins import without_secrets
from wheelforge._util.printing import indented
from wheelforge.bundles.choosing import Chooser
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.ranking import Ranking
from wheelforge.errors import WheelforgeError
from wheelforge.targets.requirements.resolver import Unmet, fits

_MOST = 8


class NoFitError(WheelforgeError):
    """No version and source of `package` meets what is asked of it. Each of `chains` says who asks."""

    def __init__(self, message: str, package: str, chains: list[str]) -> None:
        super().__init__(without_secrets(message))
        self.package, self.chains = package, chains


def no_fit(unmet: Unmet, chooser: Chooser) -> NoFitError:
    causes: dict[str, list[tuple[Requirement, Offer | None]]] = defaultdict(list)
    for requirement, parent in unmet.causes:
        causes[requirement.name].append((requirement, parent))
    # One that cannot be had at all is nearer to the cause than a conflict is.
    can_be_had = {
        name: any(chooser.ranking.fitting(name, own[0][0].specifier)) for name, own in causes.items()
    }
    name = min(sorted(causes), key=can_be_had.__getitem__)
    # Of each package that asks, just the first release that was tried.
    first = {parent.name if parent else str(own): (own, parent) for own, parent in reversed(causes[name])}
    chains = [chain(chooser, *each) for each in reversed(first.values())]
    chains += [f"{each.origin} -> {_bare(each.requirement)}" for each in chooser.ranking.named.get(name, ())]
    chains = list(dict.fromkeys(chains))
    wanted = SpecifierSet(",".join(str(requirement.specifier) for requirement, _ in causes[name]))
    message = (
        f"Nothing fits {name} on {chooser.wishes.machine}. It is asked for by:{indented(chains, _MOST)}\n"
        f"What there is:{indented(list(_facts(chooser, name, wanted)), _MOST)}\n"
        f"Ways out:{indented(list(ways_out(chooser, name)), _MOST)}"
    )
    return NoFitError(message, name, chains)


def not_built(error: WheelforgeError, failed: list[Offer], chooser: Chooser) -> WheelforgeError:
    chains = [chain(chooser, Requirement(each.name), each).rpartition(" -> ")[0] for each in failed]
    ways = ["Name a library that its build lacks: --system-package NAME", *ways_out(chooser, failed[0].name)]
    return WheelforgeError(
        f"{error}\nSo no bundle was made. What failed is asked for by:{indented(chains, _MOST)}\n"
        f"Finished builds are kept. Ways out:{indented(ways, _MOST)}"
    )


def chain(chooser: Chooser, requirement: Requirement, parent: Offer | None) -> str:
    """From the user's own words down to a requirement."""
    links, name, seen = [_bare(requirement)], requirement.name, set[str]()
    roots = {wish.requirement.name: wish.origin for wish in reversed(chooser.wishes.wanted)}
    while parent and parent.name not in seen:
        seen.add(name := parent.name)
        links.insert(0, str(parent))
        parent = None if name in roots or name not in chooser.asked_by else chooser.asked_by[name]
    return " -> ".join([roots.get(name, "--override"), *links])


def ways_out(chooser: Chooser, name: str) -> Iterator[str]:
    for wish in chooser.ranking.named.get(name, ()):
        if wish.is_locked:
            yield f"To keep a lock file's versions and not its files, give it as -c {wish.origin}."
        elif wish.hashes:
            yield f"Add the hash of a file for the board, or of the sdist, to {wish.origin}."
    yield f"Take another version, whatever asks for it: --override '{name}==VERSION'"
    yield f"Take another package in its place: --override {name}=OTHER"
    yield f"Drop it, if it is never imported: --override {name}="
    yield "Give a wheel of your own as an argument, or a site that has one with --from."


def _bare(requirement: Requirement) -> str:
    return without_secrets(str(requirement).partition(";")[0].strip())


def _versions(ranking: Ranking, name: str) -> list[str]:
    """A few that can be had, whatever is asked. Where one sdist cannot be built, the others are no better."""
    unbuilt = {each.source for each in ranking.unfit if each.name == name and not each.is_wheel}
    offers = (each for each in ranking.afresh(name, SpecifierSet()) if each not in ranking.unfit)
    return list(dict.fromkeys(each.version for each in offers if each.source not in unbuilt))[:_MOST]


def _facts(chooser: Chooser, name: str, wanted: SpecifierSet) -> Iterator[str]:
    for offer, reason in chooser.ranking.unfit.items():
        if offer.name == name:
            yield f"{offer.file or f'The {offer.source} of {offer}'} will not do: {reason}"
    named = chooser.ranking.named.get(name, [])
    files = [each for wish in named for each in wish.offers]
    with suppress(WheelforgeError):
        files = files or chooser.ranking.listing.files(name)
    board = chooser.ranking.ours.board
    for wish in named:
        wanted &= wish.requirement.specifier
    matching = [each for each in files if fits(each.version, wanted)]
    if not files:
        yield "No index has a file of that name. Check its spelling, and the index's address."
    elif not matching:
        newest = max((each.version for each in files), key=Version)
        yield f"No release meets all of that. The newest is {newest}."
    elif not (usable := chooser.ranking.ranked(name, matching, wanted)):
        system = (
            f"{board.target.machine}, Python {board.python} and {board.target.libc.name} {board.libc_version}"
        )
        yield f"No release that meets that has a wheel or an sdist for {system}."
    elif any(each not in chooser.ranking.unfit for each in usable):
        yield "Hashes, --only-binary, --no-binary or other requirements rule out the rest of its files."
    if not any(wish.offers for wish in named) and (others := _versions(chooser.ranking, name)):
        yield f"These can be had: {', '.join(others)}."
