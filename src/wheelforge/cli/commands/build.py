"""The commands that build, and say what can be built."""

from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import list_group, main, pairs, print_json, report, running
from wheelforge.cli.commands.matrix import build_matrix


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
@click.option("--trim", is_flag=True, help="Keep only the operators and types that the models need.")
@click.option("--version", metavar="V", help="A pinned release; `list recipes` shows them.")
@click.option("--source", metavar="PATH_OR_URL", help="Your own tree: a folder, an archive or GIT_URL@REF.")
@click.option("--debug-symbols", is_flag=True, help="Keep symbols and line tables in the binaries.")
@click.option("--runner", metavar="auto|local|docker", help="Default: local where the pinned tools run.")
@click.option("--builder", metavar="cmake|bazel", help="Default: the recipe's choice.")
@click.option("--out", metavar="DIR", help="Where the files go. Default: dist.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="Default: what cores and memory allow.")
@click.option("--offline/--online", default=None, help="Use only what the cache has.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@click.option("--only", multiple=True, metavar="JOB", help="With no RECIPE: just this job of the matrix.")
def build(recipe: str | None, only: tuple[str, ...], dry_run: bool, as_json: bool, **request: Any) -> None:
    """Build RECIPE, a built-in name or the path of a recipe or project, into proved wheels and libraries.

    With no RECIPE, build the matrix in wheelforge.toml.
    """
    flags = {name: request.pop(name) for name in wheelforge.Settings.model_fields if name in request}
    request["settings"] = wheelforge.load_settings(**flags)
    if recipe is None:
        build_matrix(only, dry_run, as_json, **request)
        return
    if only:
        raise wheelforge.UsageError("--only picks a job of the matrix. Leave it out, or leave RECIPE out.")
    if dry_run:
        report(as_json, wheelforge.plan(recipe, **request), reports.builds.plan)
        return
    with running() as observer:
        result = wheelforge.build(recipe, **request, observer=observer)
    report(as_json, result, reports.builds.summary)


@main.command()
def image(as_json: bool) -> None:
    """Build the Docker toolchain image, and print its tag."""
    with running() as observer:
        tag = wheelforge.build_image(observer=observer)
    if as_json:
        print_json(image=tag)
    else:
        click.echo(tag)


@list_group.command()
def recipes(as_json: bool) -> None:
    """The recipes, with their architectures and Pythons."""
    found = wheelforge.list_recipes()
    if as_json:
        print_json(recipes=found)
    else:
        click.echo(reports.recipes.table(found))
