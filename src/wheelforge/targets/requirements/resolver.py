"""Choose wheels from the package index for another machine, which pip's markers and uv's platforms cannot."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import requests
import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pypi_simple import NoSuchProjectError

from wheelforge._util.pins import Pin
from wheelforge._util.wheels import Distribution
from wheelforge.engine.step import Job
from wheelforge.errors import UsageError, WheelforgeError, root_cause
from wheelforge.inputs.fetch import locate
from wheelforge.inputs.fetch.download import download
from wheelforge.targets.requirements import Resolve, Resolved

_MAX_ROUNDS = 1000
_Key = tuple[str, frozenset[str]]  # a name with extras is a package of its own, which needs the plain one


@dataclass(frozen=True)
class _Candidate:
    name: str
    version: str
    extras: frozenset[str]
    source: Pin | Distribution = field(compare=False)


def resolve(job: Job, step: Resolve) -> Resolved:
    resolver = resolvelib.Resolver(_Provider(job, step), resolvelib.BaseReporter())
    try:
        chosen = resolver.resolve(map(Requirement, step.requirements), _MAX_ROUNDS).mapping.values()
    except resolvelib.ResolutionImpossible as error:
        wanted = " and ".join(sorted({str(cause.requirement) for cause in error.causes}))
        return Resolved(problem=f"no wheel for {step.machine} satisfies {wanted}")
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
    def __init__(self, job: Job, step: Resolve) -> None:
        self._job, self._step = job, step
        self._ranks = {tag: rank for rank, tag in enumerate(step.machine.tags())}
        self._metadata = functools.cache(self._read_metadata)

    def identify(self, requirement_or_candidate: Requirement | _Candidate) -> _Key:
        return canonicalize_name(requirement_or_candidate.name), frozenset(requirement_or_candidate.extras)

    def get_preference(self, identifier: _Key, *_: Any, **__: Any) -> tuple[bool, str]:
        return not identifier[1], identifier[0]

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
        requires = (self._metadata(source) if isinstance(source, Pin) else source).requires
        if candidate.extras:
            requires += (f"{candidate.name}=={candidate.version}" if candidate.version else candidate.name,)
        return map(Requirement, self._step.machine.select(requires, candidate.extras))

    def _offers(self, name: str, wanted: SpecifierSet) -> Iterator[tuple[str, Pin | Distribution]]:
        """The versions that fit, each with its source, best first."""
        for present in (*self._step.built, *self._step.installed):
            if present.name == name and _fits(present.version, wanted):
                yield present.version, present
        if name not in [each.name for each in self._step.built]:
            wheels = self._wheels(name, yanked=any(each.operator in ("==", "===") for each in wanted))
            yield from ((str(each), wheels[each]) for each in wanted.filter(sorted(wheels, reverse=True)))

    def _wheels(self, name: str, *, yanked: bool) -> dict[Version, Pin]:
        """The best file of each version."""
        settings, found = self._job.settings, []
        if settings.offline:
            raise WheelforgeError(f"{name} is not chosen yet, and this build is offline. Run it once online.")
        try:
            files = locate.pypi_files(name, settings)
        except requests.RequestException as error:
            cause = error.response.reason if error.response is not None else root_cause(error)
            raise WheelforgeError(
                f"the package index gave no page for {name} ({cause}). "
                "Check the network, or set WHEELFORGE_PYPI_INDEX to a mirror."
            ) from error
        except WheelforgeError as error:
            if isinstance(error.__cause__, NoSuchProjectError):  # a private package, say
                return {}
            raise WheelforgeError(f"{error}. Check WHEELFORGE_PYPI_INDEX.") from error
        for file in files:
            with contextlib.suppress(InvalidWheelFilename):
                _, version, build, offered = parse_wheel_filename(file.filename)
                ranks = [self._ranks[tag] for tag in offered if tag in self._ranks]
                usable = "sha256" in file.digests and (yanked or not file.is_yanked)
                if ranks and usable and self._step.machine.runs(file.requires_python):
                    pin = {"from": f"pypi:{name}/{file.filename}", "sha256": file.digests["sha256"]}
                    found.append(((-min(ranks), build), version, pin | {"size": file.size or 0}))
        return {version: Pin.model_validate(pin) for _, version, pin in sorted(found, key=lambda x: x[0])}

    def _read_metadata(self, pin: Pin) -> Distribution:
        download(pin, file := self._job.work / pin.filename, self._job.settings, self._job.progress)
        return Distribution.of(file)


def _fits(version: str, wanted: SpecifierSet) -> bool:
    return not version or wanted.contains(version, prereleases=True)
