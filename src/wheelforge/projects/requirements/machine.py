"""A Python on a machine, as requirements and wheels tell one from another."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging import tags
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from wheelforge.boards.tags import manylinux_platforms
from wheelforge.errors import UsageError
from wheelforge.pins import without_secrets


@dataclass(frozen=True)
class Machine:
    python: str  # with its micro version
    machine: str
    glibc: str

    def __str__(self) -> str:
        return f"Python {self.python} on {self.machine}"

    def runs(self, requires_python: str | None) -> bool:
        try:
            return SpecifierSet(requires_python or "").contains(self.python)
        except InvalidSpecifier:  # pip passes over these too
            return True

    def tags(self) -> list[tags.Tag]:
        """Best first."""
        platforms = [tag for tag, _ in manylinux_platforms(self.glibc, self.machine)]
        platforms.append(f"linux_{self.machine}")
        version = Version(self.python).release[:2]
        abi = "cp{}{}".format(*version)
        return [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, abi, platforms)]

    def select(self, requirements: Iterable[str], extras: Iterable[str] = ()) -> tuple[str, ...]:
        """Those whose markers hold here, without the markers."""
        environments = [self._markers() | {"extra": extra} for extra in ("", *extras)]
        selected = set()
        for requirement in map(_parse, requirements):
            if _applies(requirement, environments):
                requirement.marker = None
                if requirement.url:
                    raise UsageError(
                        f"The requirement {requirement.name} is a URL, and only the package index is asked. "
                        "Name a released version."
                    )
                selected.add(str(requirement))
        return tuple(sorted(selected))

    def _markers(self) -> dict[str, str]:
        return {
            "implementation_name": "cpython",
            "implementation_version": self.python,
            "os_name": "posix",
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "",
            "platform_system": "Linux",
            "platform_version": "",
            "python_full_version": self.python,
            "python_version": self.python.rpartition(".")[0],
            "sys_platform": "linux",
        }


def _applies(requirement: Requirement, environments: list[dict[str, str]]) -> bool:
    try:
        return not requirement.marker or any(map(requirement.marker.evaluate, environments))
    except (UndefinedComparison, UndefinedEnvironmentName) as error:
        raise UsageError(
            f"The requirement {requirement.name} has a marker with no meaning: {requirement.marker}. "
            "Write one such as python_version < '3.12'."
        ) from error


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        raise UsageError(
            f"{without_secrets(text)!r} is not a requirement. Name each package, as in 'pytest >= 8': "
            "pip's options, such as -r, are not taken."
        ) from error
