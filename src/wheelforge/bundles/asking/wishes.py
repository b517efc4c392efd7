"""What the user asks of a bundle, whichever file said it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelforge._util.pins import without_secrets
from wheelforge.bundles.offer import Offer
from wheelforge.errors import UsageError
from wheelforge.targets.requirements import Machine

ALL = ":all:"
COMMAND = "the command"  # the origin of an argument


@dataclass(frozen=True)
class Wish:
    requirement: Requirement  # one that applies on the board
    origin: str  # such as a file's line, for messages
    hashes: frozenset[str] = frozenset()
    offers: tuple[Offer, ...] = ()  # if it names its own files, or a project
    is_locked: bool = False  # a lock file lists what it requires, so that is not looked up


@dataclass
class Wishes:
    machine: Machine
    wanted: list[Wish] = field(default_factory=list)
    constraints: list[Wish] = field(default_factory=list)
    overrides: dict[str, list[Wish]] = field(default_factory=dict)  # none drops the requirement
    name: str = ""  # of the application, if a project says it
    notes: list[str] = field(default_factory=list)
    # These are pip's options.
    index: str | Path | None = None
    no_index: bool = False
    extra_indexes: list[str | Path] = field(default_factory=list)
    find_links: list[str | Path] = field(default_factory=list)
    no_binary: set[str] = field(default_factory=set)
    only_binary: set[str] = field(default_factory=set)
    prereleases: set[str] = field(default_factory=set)
    only_final: set[str] = field(default_factory=set)
    require_hashes: bool | None = None  # None: if any requirement has one

    def wish(self, text: str, origin: str, hashes: frozenset[str] = frozenset()) -> list[Wish]:
        """A requirement, or nothing if it is not for the board."""
        requirement = parse(text, origin)
        if not self.machine.needs(requirement):
            return []
        offers = (Offer.at(requirement.url, requirement.name),) if requirement.url else ()
        return [Wish(requirement, origin, hashes, offers)]

    def override(self, text: str, origin: str) -> None:
        """Take a requirement, as uv does; or NAME=REQUIREMENT; or NAME=, which drops it."""
        if found := re.fullmatch(r"\s*([\w.-]+)\s*=(?!=)>?\s*(.*)", text):
            name, text = str(canonicalize_name(found[1])), found[2]
            if re.fullmatch(r"\d[\d.*]*", text):
                raise UsageError(
                    f"{origin}: {name}={text} names a package called {text}. Write {name}=={text}."
                )
        else:
            name = parse(text, origin).name
        self.overrides.setdefault(name, []).extend(self.wish(text, origin) if text else [])


def parse(text: str, origin: str) -> Requirement:
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement as error:
        raise UsageError(
            f"{origin}: {without_secrets(text)[:200]!r} is not a requirement. "
            "Write one such as 'numpy >= 2', or the path of a project or a wheel."
        ) from error
    requirement.name = canonicalize_name(requirement.name)
    requirement.extras = {canonicalize_name(each) for each in requirement.extras}
    return requirement


def choose_names(value: str, into: set[str], opposite: set[str]) -> None:
    """Take a list such as that of --no-binary. As in pip, the later of two opposite options wins."""
    for name in value.replace(",", " ").split():
        if name in (ALL, ":none:"):
            into.clear()
            if name == ALL:
                opposite.clear()
                into.add(ALL)
        else:
            into.add(canonicalize_name(name))
            opposite.discard(canonicalize_name(name))


def is_chosen(name: str, names: set[str], opposite: set[str]) -> bool:
    return name in names or (ALL in names and name not in opposite)
