"""Read what a pyproject.toml or a pylock.toml asks for."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pydantic import AfterValidator, BaseModel, Field

from wheelforge._util.documents import MAX_BYTES, Document, read_toml, validate
from wheelforge._util.wheels import Distribution
from wheelforge.bundles.asking.wishes import Wish, Wishes, parse
from wheelforge.bundles.offer import Offer, place_of
from wheelforge.errors import UsageError
from wheelforge.pipeline.projects import MARKS
from wheelforge.targets.tags import markers

if TYPE_CHECKING:
    from packaging.pylock import Package


class _ProjectTable(BaseModel, defer_build=True):
    name: str = ""
    version: Annotated[str, AfterValidator(lambda text: str(Version(text)))] = ""
    requires_python: str = Field("", alias="requires-python")
    dependencies: list[str] = []
    extras: dict[str, list[str]] = Field({}, alias="optional-dependencies")
    dynamic: list[str] = []


class _UvTable(BaseModel, defer_build=True):
    package: bool | None = None
    overrides: list[str] = Field([], alias="override-dependencies")
    constraints: list[str] = Field([], alias="constraint-dependencies")
    excluded: list[str] = Field([], alias="exclude-dependencies")


class _ToolTable(BaseModel, defer_build=True):
    uv: _UvTable = _UvTable.model_construct()


class Manifest(Document):
    """What a pyproject.toml says without a build."""

    project: _ProjectTable = _ProjectTable.model_construct()
    tool: _ToolTable = _ToolTable.model_construct()
    build_system: dict[str, Any] | None = None

    @classmethod
    def at(cls, file: Path) -> "Manifest":
        table = read_toml(file) if file.exists() else {}
        known = {key: table[key] for key in ("project", "tool", "build-system") if key in table}
        return validate(cls, known, file, file.parent)

    def distribution(self, name: str, version: str, origin: str) -> Distribution:
        """Its metadata, with this name and version where it gives none."""
        own, requires = self.project, [str(parse(text, origin)) for text in self.project.dependencies]
        for extra, texts in own.extras.items():
            for each in (parse(text, origin) for text in texts):
                marker, each.marker = f"({each.marker}) and " if each.marker else "", None
                requires.append(f"{each} ; {marker}extra == {canonicalize_name(extra)!r}")
        name = canonicalize_name(own.name or name)
        return Distribution(name, own.version or version, tuple(requires), own.requires_python)


def read(file: Path, wishes: Wishes, *, versions_only: bool) -> list[Wish]:
    """What a TOML file requires, when it stands in the place of a requirements file."""
    table = read_toml(file, 16 * MAX_BYTES)
    if "lock-version" in table:
        return list(_locked(file, table, wishes, versions_only))
    if "project" not in table:
        raise UsageError(
            f"{file} has neither [project] nor lock-version. Give a pyproject.toml or a pylock.toml."
        )
    return _dependencies(Manifest.at(file), file, (), wishes)


def project(offer: Offer, extras: set[str], origin: str, wishes: Wishes) -> list[Wish]:
    """A project's folder. Of one that names no way to be built, only the requirements count."""
    folder = Path(offer.place)
    if not any((folder / mark).is_file() for mark in MARKS):
        raise UsageError(
            f"{folder} has no {' or '.join(MARKS)}. Give a project, or a requirements file after -r."
        )
    manifest = Manifest.at(file := folder / MARKS[0])
    is_built = manifest.build_system is not None or any(
        (folder / n).exists() for n in ("setup.py", "setup.cfg")
    )
    if not (is_built if manifest.tool.uv.package is None else manifest.tool.uv.package):
        wishes.notes.append(f"{folder.name} is not a package to build, so only its requirements are bundled.")
        return _dependencies(manifest, file, extras, wishes)
    known = _adopt(manifest, file, wishes)
    wanted = parse(f"{known.name}[{','.join(extras)}]", origin)
    return [
        Wish(wanted, origin, offers=(replace(offer, name=known.name, version=known.version, known=known),))
    ]


def _adopt(manifest: Manifest, file: Path, wishes: Wishes) -> Distribution:
    """Take up what a project says of the whole bundle."""
    plain = "-".join(re.findall(r"[a-z0-9]+", file.resolve().parent.name.lower())) or "project"
    known, uv = manifest.distribution(plain, "", str(file)), manifest.tool.uv
    if not wishes.machine.runs(known.requires_python):
        raise UsageError(
            f"{file} needs Python {known.requires_python}, and {wishes.machine} has {wishes.machine.python}. "
            "Change one of them."
        )
    for text in (*uv.overrides, *(f"{name}=" for name in uv.excluded)):
        wishes.override(text, str(file))
    wishes.constraints += (wish for text in uv.constraints for wish in wishes.wish(text, str(file)))
    wishes.name = wishes.name or ("" if wishes.wanted else known.name)
    return known


def _dependencies(manifest: Manifest, file: Path, extras: Collection[str], wishes: Wishes) -> list[Wish]:
    if "dependencies" in manifest.project.dynamic:
        raise UsageError(f"{file} leaves its dependencies to a build. Give the project's folder instead.")
    known, queue = _adopt(manifest, file, wishes), ["", *sorted(extras)]
    groups = {str(canonicalize_name(name)): texts for name, texts in manifest.project.extras.items()}
    found, texts_of = list[Wish](), {"": manifest.project.dependencies, **groups}
    for extra in queue:
        if extra not in texts_of:
            raise UsageError(
                f"{file} has no extra called {extra}. Choose from: {', '.join(groups) or 'none'}."
            )
        for wish in (wish for text in texts_of[extra] for wish in wishes.wish(text, str(file))):
            if wish.requirement.name == known.name:  # one extra may stand for others
                queue += sorted(wish.requirement.extras - set(queue))
            else:
                found.append(wish)
    return found


def _locked(file: Path, table: dict[str, Any], wishes: Wishes, versions_only: bool) -> Iterator[Wish]:
    from packaging import pylock  # slow to import

    machine = wishes.machine
    environment = cast(Any, markers(machine.python, machine.machine))
    try:
        lock = pylock.Pylock.from_dict(table)
        # With every tag, so that a package with no file for the board is told of in our own words.
        names = [wheel.filename for each in lock.packages for wheel in each.wheels or ()]
        tags = [tag for name in names for tag in parse_wheel_filename(name)[3]]
        chosen = [package for package, _ in lock.select(environment=environment, tags=tags or None)]
    except (pylock.PylockValidationError, pylock.PylockSelectError, ValueError, KeyError) as error:
        raise UsageError(f"{file} cannot be used for {machine}: {error}. Lock it again.") from error
    for package in chosen:
        wanted = Requirement(f"{package.name}=={package.version}" if package.version else package.name)
        offers = () if versions_only else tuple(_files_of(package, file.parent))
        yield Wish(wanted, str(file), offers=offers, is_locked=not versions_only)


def _files_of(package: "Package", folder: Path) -> Iterator[Offer]:
    if package.vcs or (package.archive and package.archive.subdirectory):
        raise UsageError(
            f"{package.name} is locked to a repository. Check it out, and name it with --override."
        )
    if local := package.directory:
        yield Offer.at(str(Path(local.path, local.subdirectory or "")), package.name, folder)
    for file in filter(None, [*(package.wheels or ()), package.sdist, package.archive]):
        if "sha256" not in file.hashes:
            raise UsageError(f"{package.name} is locked with no SHA-256 hash. Lock it again.")
        text, sha256 = file.path or file.url or "", file.hashes["sha256"].lower()
        if name := getattr(file, "filename", None):
            yield Offer.of_file(name, str(place_of(text, folder)), sha256, "file" if file.path else "index")
        else:
            yield replace(Offer.at(text, package.name, folder), sha256=sha256)
