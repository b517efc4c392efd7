"""Build a user's own Python project, with no recipe. docs/projects.md describes it."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from wheelforge._util.pins import without_secrets
from wheelforge.engine.context import Context
from wheelforge.errors import UsageError
from wheelforge.pipeline.request import Options, Request
from wheelforge.runtimes.recipe_files import builtin_recipes

if TYPE_CHECKING:
    from packaging.requirements import Requirement

    from wheelforge.pipeline.projects.request import ProjectRequest

PUBLISHED = "pypi:"
MARKS = ("pyproject.toml", "setup.py")
SDIST_SUFFIXES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")


def request_for(name: str | Path, context: Context, **options: Unpack[Options]) -> "Request | ProjectRequest":
    """The request for a recipe, or for the project at a path or on the package index."""
    if not is_project(name):
        return Request(name, context, **options)
    from wheelforge.pipeline.projects.request import ProjectRequest  # slow to import

    return ProjectRequest(name, context, **options)


def is_published(name: str | Path) -> bool:
    return isinstance(name, str) and name.strip().lower().startswith(PUBLISHED)


def requirement_in(text: str) -> "Requirement":
    from packaging.requirements import InvalidRequirement, Requirement  # slow to import
    from packaging.utils import canonicalize_name

    try:
        wanted = Requirement(text.strip()[len(PUBLISHED) :])
    except InvalidRequirement:
        wanted = None
    if not wanted or wanted.url or wanted.marker or wanted.extras:
        raise UsageError(
            f"{without_secrets(text)!r} names no package. Write pypi:NAME or pypi:NAME==VERSION."
        )
    wanted.name = canonicalize_name(wanted.name)
    return wanted


def is_project(name: str | Path) -> bool:
    if is_published(name):
        return True
    if isinstance(name, str) and name.lower() in ("", *builtin_recipes()):
        return False
    if (path := Path(name)).is_dir():
        return not (path / "recipe.toml").exists() and any((path / mark).exists() for mark in MARKS)
    return path.name in MARKS or path.name.lower().endswith(SDIST_SUFFIXES)
