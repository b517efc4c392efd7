"""Choose wheels from the package index for another machine, which pip's markers and uv's platforms cannot."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelforge._util.pins import Pin
from wheelforge._util.wheels import Distribution
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.targets.requirements import Resolve, Resolved, is_exact
from wheelforge.targets.requirements.index import Index

_MAX_ROUNDS = 1000
_Key = tuple[str, frozenset[str]]  # a name with extras is a package of its own, which needs the plain one
SourceT = TypeVar("SourceT", bound=Hashable)


class Supply(Protocol[SourceT]):
    """Where packages come from. A source is whatever tells it one file from another."""

    def offers(self, name: str, wanted: SpecifierSet) -> Iterator[tuple[str, SourceT]]:
        """The versions that fit, each with its source, best first."""

    def requires(self, source: SourceT, extras: frozenset[str]) -> Iterable[Requirement]:
        """Its requirements on the machine."""


class Unmet(WheelforgeError):
    """No choice meets all of `causes`: requirements, each with the source that has it, if any."""

    def __init__(self, causes: list[tuple[Requirement, Any]]) -> None:
        super().__init__(" and ".join(sorted({str(requirement) for requirement, _ in causes})))
        self.causes = causes


def solve(requirements: Iterable[Requirement], supply: Supply[SourceT]) -> dict[str, SourceT]:
    """A source for each package that is needed, in the order of their names. Raises Unmet."""
    resolver = resolvelib.Resolver(_Provider(supply), resolvelib.BaseReporter())
    try:
        chosen = resolver.resolve(requirements, _MAX_ROUNDS).mapping
    except resolvelib.ResolutionImpossible as error:
        causes = [(each.requirement, each.parent and each.parent.source) for each in error.causes]
        raise Unmet(causes) from error
    except resolvelib.ResolutionTooDeep as error:
        raise WheelforgeError("there are too many versions to try. Give the requirements bounds.") from error
    plain = {name: each.source for (name, extras), each in chosen.items() if not extras}
    return {name: plain[name] for name in sorted(plain)}


def resolve(step: Resolve, index: Index, tries: int | None = None) -> Resolved:
    """`tries` limits how many of a requirement's releases in the index are tried, from the newest."""
    try:
        sources = solve(map(Requirement, step.requirements), _IndexSupply(step, index, tries))
    except Unmet as wanted:
        kind = "wheel or sdist" if step.sdists else "wheel"
        return Resolved(problem=f"no {kind} for {step.machine} satisfies {wanted}")
    except UsageError as error:  # a wheel's own requirement, which the user cannot change from here
        return Resolved(problem=str(error).rstrip("."))
    return Resolved(
        pins=tuple(each for each in sources.values() if isinstance(each, Pin)),
        present=tuple(name for name, each in sources.items() if isinstance(each, Distribution)),
    )


def fits(version: str, wanted: SpecifierSet) -> bool:
    return not version or wanted.contains(version, prereleases=True)


@dataclass(frozen=True)
class _IndexSupply:
    step: Resolve
    index: Index
    tries: int | None

    def offers(self, name: str, wanted: SpecifierSet) -> Iterator[tuple[str, Pin | Distribution]]:
        for present in (*self.step.built, *self.step.installed):
            if present.name == name and fits(present.version, wanted):
                yield present.version, present
        if name not in [each.name for each in self.step.built]:
            wheels = self.index.wheels(name, yanked=is_exact(wanted))
            files = (self.index.sdists(name, yanked=is_exact(wanted)) if self.step.sdists else {}) | wheels
            versions = sorted(wanted.filter(files), key=lambda each: (each in wheels, each), reverse=True)
            yield from ((str(each), files[each]) for each in versions[: self.tries])

    def requires(self, source: Pin | Distribution, extras: frozenset[str]) -> Iterable[Requirement]:
        found = self.index.metadata(source) if isinstance(source, Pin) else source
        return map(Requirement, self.step.machine.select(found.requires, extras))


@dataclass(frozen=True)
class _Candidate:
    name: str
    version: str
    extras: frozenset[str]
    source: Any


class _Provider(resolvelib.AbstractProvider[Requirement, _Candidate, _Key]):
    def __init__(self, supply: Supply[Any]) -> None:
        self._supply = supply

    def identify(self, requirement_or_candidate: Requirement | _Candidate) -> _Key:
        return canonicalize_name(requirement_or_candidate.name), frozenset(requirement_or_candidate.extras)

    def get_preference(self, identifier: _Key, *_: Any, **state: Any) -> tuple[bool, bool, str]:
        # What led to a dead end goes first, or it would be met again under each choice of the others.
        blamed = {each.parent.name for each in state["backtrack_causes"] if each.parent}
        return not identifier[1], identifier[0] not in blamed, identifier[0]

    def find_matches(
        self,
        identifier: _Key,
        requirements: Mapping[_Key, Iterator[Requirement]],
        incompatibilities: Mapping[_Key, Iterator[_Candidate]],
    ) -> Any:
        name, extras = identifier
        wanted = SpecifierSet(",".join(str(each.specifier) for each in requirements[identifier]))
        refused = set(incompatibilities[identifier])

        def candidates() -> Iterator[_Candidate]:  # lazily, so that what is present needs no network
            for version, source in self._supply.offers(name, wanted):
                if (candidate := _Candidate(name, version, extras, source)) not in refused:
                    yield candidate

        return candidates

    def is_satisfied_by(self, requirement: Requirement, candidate: _Candidate) -> bool:
        return fits(candidate.version, requirement.specifier)

    def get_dependencies(self, candidate: _Candidate) -> Iterable[Requirement]:
        yield from self._supply.requires(candidate.source, candidate.extras)
        if candidate.extras:
            yield Requirement(
                f"{candidate.name}=={candidate.version}" if candidate.version else candidate.name
            )
