"""Choose wheels from the package index for another machine, which pip's markers and uv's platforms cannot."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelforge._util.pins import Pin
from wheelforge._util.wheels import Distribution
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.targets.requirements import Resolve, Resolved
from wheelforge.targets.requirements.index import Index

_MAX_ROUNDS = 1000
_Key = tuple[str, frozenset[str]]  # a name with extras is a package of its own, which needs the plain one


@dataclass(frozen=True)
class _Candidate:
    name: str
    version: str
    extras: frozenset[str]
    source: Pin | Distribution = field(compare=False)


def resolve(step: Resolve, index: Index, tries: int | None = None) -> Resolved:
    """`tries` limits how many of a requirement's releases in the index are tried, from the newest."""
    resolver = resolvelib.Resolver(_Provider(step, index, tries), resolvelib.BaseReporter())
    try:
        chosen = resolver.resolve(map(Requirement, step.requirements), _MAX_ROUNDS).mapping.values()
    except resolvelib.ResolutionImpossible as error:
        wanted = " and ".join(sorted({str(cause.requirement) for cause in error.causes}))
        kind = "wheel or sdist" if step.sdists else "wheel"
        return Resolved(problem=f"no {kind} for {step.machine} satisfies {wanted}")
    except UsageError as error:  # a wheel's own requirement, which the user cannot change from here
        return Resolved(problem=str(error).rstrip("."))
    except resolvelib.ResolutionTooDeep as error:
        raise WheelforgeError("there are too many versions to try. Give the requirements bounds.") from error
    sources = dict(sorted({each.name: each.source for each in chosen}.items()))
    return Resolved(
        pins=tuple(each for each in sources.values() if isinstance(each, Pin)),
        present=tuple(name for name, each in sources.items() if isinstance(each, Distribution)),
    )


class _Provider(resolvelib.AbstractProvider[Requirement, _Candidate, _Key]):
    def __init__(self, step: Resolve, index: Index, tries: int | None) -> None:
        self._step, self._index, self._tries = step, index, tries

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
            for version, source in self._offers(name, wanted):
                if (candidate := _Candidate(name, version, extras, source)) not in refused:
                    yield candidate

        return candidates

    def is_satisfied_by(self, requirement: Requirement, candidate: _Candidate) -> bool:
        return _fits(candidate.version, requirement.specifier)

    def get_dependencies(self, candidate: _Candidate) -> Iterable[Requirement]:
        source = candidate.source
        requires = (self._index.metadata(source) if isinstance(source, Pin) else source).requires
        if candidate.extras:
            requires += (f"{candidate.name}=={candidate.version}" if candidate.version else candidate.name,)
        return map(Requirement, self._step.machine.select(requires, candidate.extras))

    def _offers(self, name: str, wanted: SpecifierSet) -> Iterator[tuple[str, Pin | Distribution]]:
        """The versions that fit, each with its source, best first."""
        for present in (*self._step.built, *self._step.installed):
            if present.name == name and _fits(present.version, wanted):
                yield present.version, present
        if name not in [each.name for each in self._step.built]:
            exact = any(each.operator in ("==", "===") for each in wanted)
            wheels = self._index.wheels(name, yanked=exact)
            files = (self._index.sdists(name, yanked=exact) if self._step.sdists else {}) | wheels
            versions = sorted(wanted.filter(files), key=lambda each: (each in wheels, each), reverse=True)
            yield from ((str(each), files[each]) for each in versions[: self._tries])


def _fits(version: str, wanted: SpecifierSet) -> bool:
    return not version or wanted.contains(version, prereleases=True)
