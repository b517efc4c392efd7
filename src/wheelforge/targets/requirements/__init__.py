"""The packages that a project or a wheel needs. A build chooses them once, and pins them."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging import tags
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelforge._util.documents import Document
from wheelforge._util.pins import Pin, without_secrets
from wheelforge._util.wheels import Distribution, install
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import UsageError, WheelforgeError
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
        return accepted_tags(Board(name="", arch=self.machine, python=self.python).model_copy(update=libc))

    def select(self, requirements: Iterable[str], extras: Iterable[str] = ()) -> tuple[str, ...]:
        """The requirements whose markers hold here, without the markers."""
        selected, extras = set(), tuple(extras)
        for requirement in map(_parse, requirements):
            if self.needs(requirement, extras):
                requirement.marker = None
                if requirement.url:
                    raise UsageError(
                        f"The requirement {requirement.name} is a URL, and only the package index is asked. "
                        "Name a released version."
                    )
                selected.add(str(requirement))
        return tuple(sorted(selected))

    def needs(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        """Whether a requirement's marker holds here."""
        environments = [markers(self.python, self.machine) | {"extra": extra} for extra in ("", *extras)]
        try:
            return not requirement.marker or any(map(requirement.marker.evaluate, environments))
        except (UndefinedComparison, UndefinedEnvironmentName) as error:
            raise UsageError(
                f"The requirement {requirement.name} has a marker with no meaning: {requirement.marker}. "
                "Write one such as python_version < '3.12'."
            ) from error


@dataclass(frozen=True)
class BoardMachine(Machine):
    board: Board

    def __str__(self) -> str:
        return self.board.name

    def tags(self) -> list[tags.Tag]:
        return accepted_tags(self.board)


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        raise UsageError(
            f"{without_secrets(text)!r} is not a requirement. Name each package, as in 'pytest >= 8': "
            "pip's options, such as -r, are not taken."
        ) from error


def is_exact(wanted: SpecifierSet) -> bool:
    """Whether it names one release, which may then be a yanked one."""
    return any(each.operator in ("==", "===") and "*" not in each.version for each in wanted)


def is_sdist(pin: Pin) -> bool:
    return not pin.filename.endswith(".whl")


def project_of(pin: Pin) -> str:
    """The name under which the index lists a file."""
    return pin.locations[0].removeprefix("pypi:").partition("/")[0]


class Resolved(Document):
    pins: tuple[Pin, ...] = ()
    present: tuple[str, ...] = ()  # the names that need no download
    problem: str = ""  # why there is no answer


class Resolve(Step):
    """Chooses a wheel for each requirement."""

    phase = Phase.FETCH
    kind = "resolve"
    on_host = True

    requirements: tuple[str, ...]
    machine: Machine
    index: str | None  # another may have other wheels
    built: tuple[Distribution, ...] = ()  # never taken from the index
    installed: tuple[Distribution, ...] = ()  # taken from the index only if they do not fit
    sdists: bool = False  # whether to take one where no release has a wheel that fits
    vital: bool = False  # then a problem is an error, so that the next build asks the index again

    def run(self, job: Job) -> Resolved:
        # Slow to import.
        from wheelforge.targets.requirements.index import Index
        from wheelforge.targets.requirements.resolver import resolve

        facts = resolve(self, Index(self.machine, job.settings, job.progress))
        if self.vital and facts.problem:
            raise WheelforgeError(
                f"{facts.problem}. Check the project's build requirements, "
                "or set WHEELFORGE_PYPI_INDEX to an index that has such a wheel."
            )
        return facts


class Site(Step):
    """Installed wheels. The same ones give the same key, whatever asked for them."""

    phase = Phase.FETCH
    kind = "site"

    wheels: tuple[Step, ...]  # downloaded, or built

    def run(self, job: Job) -> None:
        from installer.exceptions import InstallerError  # slow to import

        for wheel in self.wheels:
            try:
                install(job.file(wheel), job.out)
            except (InstallerError, ValueError) as error:
                raise WheelforgeError(f"cannot install {wheel.label}: {error}. Require another.") from error
