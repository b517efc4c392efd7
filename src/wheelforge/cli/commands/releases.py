"""The commands that make a release, and that fetch from one."""

import json
from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import echo, main, print_json, report, running

_GITHUB_MAX_JOBS = 256
_NARROWING = ("arch", "python", "settings")


def pairs(context: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    """A key alone turns a switch on."""
    return {key: value if equals else "on" for key, equals, value in (word.partition("=") for word in words)}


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


def build_matrix(only: tuple[str, ...], dry_run: bool, as_json: bool, **request: Any) -> None:
    """`build` with no recipe."""
    narrowing = {name: request.pop(name) for name in _NARROWING}
    if given := [name.replace("_", "-") for name, value in request.items() if value or value == ""]:
        raise wheelforge.UsageError(
            f"--{given[0]} needs a RECIPE. Name one, or say this in the matrix instead."
        )
    if dry_run:
        found = wheelforge.matrix(only=only, **narrowing)
        plans = [wheelforge.plan(j.recipe, settings=narrowing["settings"], **j.options) for j in found.jobs]
        if as_json:
            print_json(**vars(found), plans=plans)
        else:
            echo("\n\n".join([reports.releases.matrix(found), *map(reports.builds.plan, plans)]))
        return
    try:
        with running() as observer:
            result = wheelforge.build_matrix(only=only, **narrowing, observer=observer)
    except wheelforge.MatrixError as error:
        if as_json:
            print_json(**vars(error.result), artifacts=error.result.artifacts, error=str(error))
        else:
            echo(reports.releases.matrix_built(error.result))
        echo(f"error: {error}", err=True)
        raise SystemExit(error.exit_status) from None
    if as_json:
        print_json(**vars(result), artifacts=result.artifacts)
    else:
        echo(reports.releases.matrix_built(result))


@main.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...")
@click.option(
    "--to", required=True, metavar="DIR|github:OWNER/REPO@TAG", help="A site's folder, or a release."
)
@click.option("--allow-unproved", is_flag=True, help="Take files whose proof did not run.")
@click.option("--sources", is_flag=True, help="Add the pinned sources and tools, to serve as a mirror.")
def publish(folders: tuple[str, ...], as_json: bool, **request: Any) -> None:
    """Add the files that builds left in DIR to a static site with a package index, or to a GitHub release."""
    from wheelforge.cli.transfers import transfer_display

    with transfer_display() as observer:
        result = wheelforge.publish(folders, **request, observer=observer)
    report(as_json, result, reports.releases.published)


@main.command()
@click.argument("recipe")
@click.option("--board", metavar="BOARD", help="A built-in name or a profile. Default: this machine.")
@click.option("--arch", metavar="A", help="In place of --board: aarch64, armhf or x86_64.")
@click.option("--python", metavar="V", help="Such as 3.11. Default: the board's.")
@click.option("--flex", is_flag=True, help="The build with the flex delegate.")
@click.option("--tidl", metavar="RELEASE", help="The build for TI's accelerators, at this TIDL release.")
@click.option("--option", multiple=True, metavar="KEY=VALUE", callback=pairs, help="A variant of the recipe.")
@click.option(
    "--version", metavar="V", help="Such as 1.2.3, or 1.2.3+LABEL for one build. Default: the newest."
)
@click.option("--only", metavar="wheel|archive", help="Default: both.")
@click.option("--from", "from_", metavar="URL|DIR|github:OWNER/REPO[@TAG]", help="Where it was published.")
@click.option("--out", metavar="DIR", help="Where the files go. Default: dist.")
def download(recipe: str, from_: str | None, out: str | None, as_json: bool, **request: Any) -> None:
    """Fetch the published wheel and archive of RECIPE that fit a board."""
    from wheelforge.cli.transfers import transfer_display

    settings = wheelforge.load_settings(from_=from_, out=out)
    with transfer_display() as observer:
        result = wheelforge.download(recipe, **request, settings=settings, observer=observer)
    report(as_json, result, reports.releases.downloaded)
