"""Projects from the package index, with what recipes/packages says of the well-known ones."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_sdist_filename

from wheelforge._util.documents import check_format, read_toml, validate
from wheelforge._util.pins import Pin, without_secrets
from wheelforge.engine.cache import Cache
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError, other_versions
from wheelforge.inputs.fetch import Download
from wheelforge.pipeline.projects.answers import Answers
from wheelforge.pipeline.projects.folder import ProjectFiles
from wheelforge.pipeline.projects.project import DESCRIPTION, Project, read_description, unpacked
from wheelforge.runtimes.recipe import FOLDER
from wheelforge.settings import PackageKeys, Settings
from wheelforge.targets.requirements import Machine, Resolved, is_exact, project_of

FORMAT = 1
_DAYS_KEPT = 400  # that an offline build looks back for its answer


class PackageRecipe(PackageKeys):
    format: int = FORMAT
    prepare: str = ""  # a shell command, which runs in the sdist's folder before its backend
    cibuildwheel: dict[str, Any] = {}


def known_package(name: str, files: ProjectFiles) -> Project:
    """What is known of a package before its sdist is read."""
    file, recipe = FOLDER / "packages" / f"{name}.toml", PackageRecipe()
    if file.exists():
        check_format(table := read_toml(file), FORMAT, file)
        recipe = validate(PackageRecipe, table, file, file.parent)
    return Project(name, files, cibuildwheel=recipe.cibuildwheel, keys=recipe)


def from_index(pin: Pin, answers: Answers) -> Project:
    """The project in an sdist. Its own options for cibuildwheel are for its makers' release, and are left."""
    name, version, sdist = project_of(pin), str(parse_sdist_filename(pin.filename)[1]), Download.of(pin)
    known = replace(known_package(name, unpacked(name, version, sdist)), version=version)
    if not (folder := answers.folder(unpacked(name, version, sdist, *DESCRIPTION).step)):
        return known
    read = read_description(folder, Path(pin.filename), known.files)
    linux = read.cibuildwheel.get("linux")
    theirs = {**read.cibuildwheel, **(linux if isinstance(linux, dict) else {})}
    hooks = {key: value for key, value in theirs.items() if key.startswith("before-")}  # to record as skipped
    table = {**hooks, **known.cibuildwheel}
    return replace(read, name=name, version=version, cibuildwheel=table, keys=known.keys, link=None)


class FindSdist(Step):
    """Chooses the newest release that fits, and that has an sdist for this Python."""

    phase = Phase.FETCH
    kind = "resolve"
    on_host = True

    name: str
    versions: str
    machine: Machine
    index: str | None
    day: str  # so that "the newest" stays true

    @classmethod
    def of(cls, wanted: Requirement, machine: Machine, settings: Settings, cache: Cache) -> "FindSdist":
        index = settings.pypi_index and without_secrets(settings.pypi_index)
        step = cls(f"{wanted} {machine.python}", wanted.name, str(wanted.specifier), machine, index, "")
        if is_exact(wanted.specifier):
            return step
        days = (datetime.date.today() - datetime.timedelta(each) for each in range(_DAYS_KEPT))
        today, *earlier = (replace(step, day=str(day)) for day in days)
        return next((each for each in (today, *earlier) if settings.offline and cache.has(each.key)), today)

    def run(self, job: Job) -> Resolved:
        from wheelforge.targets.requirements.index import Index  # slow to import

        wanted, index = SpecifierSet(self.versions), Index(self.machine, job.settings, job.progress)
        sdists = index.sdists(self.name, yanked=is_exact(wanted))
        if fitting := list(wanted.filter(sdists)):
            return Resolved(pins=(sdists[max(fitting)],))
        from wheelforge.inputs.fetch import locate

        problem = f"the package index has no sdist of {self.name}{self.versions}"
        try:
            listed = [
                each for each in locate.pypi_files(self.name, job.settings) if each.package_type == "sdist"
            ]
        except WheelforgeError as error:
            raise WheelforgeError(f"the package index has no package {self.name}. Check the name.") from error
        if any(wanted.contains(each.version or "") for each in listed):
            return Resolved(problem=f"{problem} for Python {self.machine.python}")
        known = [str(each) for each in sorted(sdists)[-8:]]
        advice = (
            other_versions(self.versions.lstrip("=<>~!"), known)
            if known
            else "Its makers publish only wheels."
        )
        raise WheelforgeError(f"{problem}. {advice}")
