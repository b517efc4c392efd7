"""A Python on a machine, as requirements and wheels tell one from another."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging import tags
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelforge._util.pins import without_secrets
from wheelforge.errors import UsageError
from wheelforge.targets.boards import Board
from wheelforge.targets.tags import accepted_tags, markers
from wheelforge.targets.target import spellings, targets


@dataclass(frozen=True)
class Machine:
    python: str  # with its micro version
    machine: str
    libc_version: str

    def __str__(self) -> str:
        return f"Python {self.python} on {self.machine}"

    def runs(self, requires_python: str | None) -> bool:
        try:
            return SpecifierSet(requires_python or "").contains(self.python)
        except InvalidSpecifier:  # pip passes over these too
            return True

    def tags(self) -> list[tags.Tag]:
        """The tags of the wheels that it takes, best first."""
        libc = {spellings(targets())[self.machine].libc.name: self.libc_version}
        return accepted_tags(
            Board.model_validate({"name": "", "arch": self.machine, "python": self.python} | libc)
        )

    def select(self, requirements: Iterable[str], extras: Iterable[str] = ()) -> tuple[str, ...]:
        """The requirements whose markers hold here, without the markers."""
        environments = [markers(self.python, self.machine) | {"extra": extra} for extra in ("", *extras)]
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
