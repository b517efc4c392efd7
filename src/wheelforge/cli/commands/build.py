"""The commands that build, and say what can be built."""

import json
from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import echo, list_group, main, pairs, report, running, shape_option

_GITHUB_MAX_JOBS = 256


@main.command()
@click.argument("recipe", required=False)
@click.option("--arch", multiple=True, metavar="LIST", help="aarch64, armhf, x86_64. Default: aarch64.")
@click.option("--board", metavar="BOARD", help="Build for and tune to one board; `list boards` shows them.")
@click.option("--sysroot", metavar="DIR", help="Build against a Yocto SDK, or a copy of the board's root.")
@click.option("--python", multiple=True, metavar="LIST", help="Such as 3.9,3.11. Default: 3.11 to 3.13.")
@click.option(
    "--flex", is_flag=True, help="Add the flex delegate, for models with operators beyond the built-in."
)
@click.option("--tidl", metavar="RELEASE", help="Build for TI's accelerators, at the board's TIDL release.")
@click.option("--option", multiple=True, metavar="KEY=VALUE", callback=pairs, help="A variant of the recipe.")
@click.option(
    "--model", multiple=True, metavar="FILE", help="A model, or a folder of them, to build for and prove."
)
@shape_option
@click.option("--trim", is_flag=True, help="Keep only the operators and types that the models need.")
@click.option("--version", metavar="V", help="A pinned release; `list recipes` shows them.")
@click.option("--source", metavar="PATH_OR_URL", help="Your own tree: a folder, an archive or GIT_URL@REF.")
@click.option("--debug-symbols", is_flag=True, help="Keep symbols and line tables in the binaries.")
@click.option(
    "--system-package", multiple=True, metavar="NAME", help="A Debian package that a project needs."
)
@click.option(
    "--board-library", multiple=True, metavar="NAME", help="A library to leave out: the board has it."
)
@click.option(
    "--needs-hardware", is_flag=True, default=None, help='Deliver a project unproved, as "not run".'
)
@click.option("--runner", metavar="auto|local|docker", help="Default: local where the pinned tools run.")
@click.option("--builder", metavar="cmake|bazel", help="Default: the recipe's choice.")
@click.option("--out", metavar="DIR", help="Where the files go. Default: dist.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="Default: what cores and memory allow.")
@click.option("--offline/--online", default=None, help="Use only what the cache has.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@click.option("--only", multiple=True, metavar="JOB", help="With no RECIPE: just this job of the matrix.")
def build(recipe: str | None, only: tuple[str, ...], dry_run: bool, as_json: bool, **request: Any) -> None:
    """Build RECIPE into proved wheels and libraries.

    It is a built-in name, the path of a recipe or of a Python project, or pypi:NAME[==VERSION].
    With no RECIPE, build the matrix in wheelforge.toml.
    """
    flags = {name: request.pop(name) for name in wheelforge.Settings.model_fields if name in request}
    request["settings"] = wheelforge.load_settings(**flags)
    if recipe is None:
        _build_matrix(only, dry_run, as_json, **request)
        return
    if only:
        raise wheelforge.UsageError("--only picks a job of the matrix. Leave it out, or leave RECIPE out.")
    if dry_run:
        report(as_json, wheelforge.plan(recipe, **request), reports.builds.plan)
        return
    with running() as observer:
        result = wheelforge.build(recipe, **request, observer=observer)
    report(as_json, result, reports.builds.summary)


def _build_matrix(only: tuple[str, ...], dry_run: bool, as_json: bool, **request: Any) -> None:
    """Do what `build` does when it is given no recipe."""
    narrowing = {name: request.pop(name) for name in ("arch", "python", "settings")}
    if given := [name.replace("_", "-") for name, value in request.items() if value or value == ""]:
        raise wheelforge.UsageError(
            f"--{given[0]} needs a RECIPE. Name one, or say this in the matrix instead."
        )
    if dry_run:
        found = wheelforge.matrix(only=only, **narrowing)
        plans = [wheelforge.plan(j.recipe, settings=narrowing["settings"], **j.options) for j in found.jobs]
        texts = [reports.releases.matrix(found), *map(reports.builds.plan, plans)]
        report(as_json, found, lambda _: "\n\n".join(texts), plans=plans)
        return
    try:
        with running() as observer:
            result = wheelforge.build_matrix(only=only, **narrowing, observer=observer)
    except wheelforge.MatrixError as error:
        result = error.result
        report(as_json, result, reports.releases.matrix_built, artifacts=result.artifacts, error=str(error))
        echo(f"error: {error}", err=True)
        raise SystemExit(error.exit_status) from None
    report(as_json, result, reports.releases.matrix_built, artifacts=result.artifacts)


@main.command()
@click.option("--arch", multiple=True, metavar="LIST", help="Just these architectures.")
@click.option("--python", multiple=True, metavar="LIST", help="Just these Pythons.")
@click.option("--only", multiple=True, metavar="JOB", help="Just this job.")
@click.option("--github", is_flag=True, help="Print one line of JSON, for a workflow's strategy.matrix.")
def matrix(github: bool, as_json: bool, **narrowing: Any) -> None:
    """Expand the matrix in wheelforge.toml into jobs. Each builds one core and all its Pythons."""
    found = wheelforge.matrix(**narrowing)
    if not github:
        report(as_json, found, reports.releases.matrix)
    elif len(found.jobs) > _GITHUB_MAX_JOBS:
        raise wheelforge.UsageError(
            f"GitHub runs at most {_GITHUB_MAX_JOBS} jobs, not {len(found.jobs)}. Split them with --arch."
        )
    else:
        jobs = [
            {"id": job.id, "arch": job.arch, "identifiers": " ".join(job.identifiers)} for job in found.jobs
        ]
        click.echo(json.dumps({"include": jobs}))


@main.command()
def image(as_json: bool) -> None:
    """Build the Docker toolchain image, and print its tag."""
    with running() as observer:
        tag = wheelforge.build_image(observer=observer)
    report(as_json, tag, str, key="image")


@list_group.command()
def recipes(as_json: bool) -> None:
    """The recipes, with their architectures and Pythons."""
    report(as_json, wheelforge.list_recipes(), reports.recipes.table, key="recipes")
