"""The commands that make a release, and that fetch from one."""

from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import main, pairs, report, running


@main.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...")
@click.option(
    "--to", required=True, metavar="DIR|github:OWNER/REPO@TAG", help="A site's folder, or a release."
)
@click.option("--allow-unproved", is_flag=True, help="Take files whose proof did not run.")
@click.option("--sources", is_flag=True, help="Add the pinned sources and tools, to serve as a mirror.")
def publish(folders: tuple[str, ...], as_json: bool, **request: Any) -> None:
    """Add the builds or the bundle in DIR to a static site with a package index, or to a GitHub release."""
    with running() as observer:
        result = wheelforge.publish(folders, **request, observer=observer)
    report(as_json, result, reports.releases.published)


@main.command()
@click.argument("recipe")
@click.option("--board", metavar="BOARD", help="A built-in name or a profile. Default: this machine.")
@click.option("--arch", metavar="A", help="In place of --board: aarch64, armhf or x86_64.")
@click.option("--python", metavar="V", help="Such as 3.11. Default: the board's.")
@click.option("--flex", is_flag=True, help="The build with the flex delegate.")
@click.option("--tidl", metavar="RELEASE", help="The build for TI's accelerators, at this TIDL release.")
@click.option("--trim", is_flag=True, help="A trimmed build. Among several, --version picks one.")
@click.option("--option", multiple=True, metavar="KEY=VALUE", callback=pairs, help="A variant of the recipe.")
@click.option(
    "--version", metavar="V", help="Such as 1.2.3, or 1.2.3+LABEL for one build. Default: the newest."
)
@click.option("--only", metavar="wheel|archive", help="Default: both.")
@click.option("--from", "from_", metavar="URL|DIR|github:OWNER/REPO[@TAG]", help="Where it was published.")
@click.option("--out", metavar="DIR", help="Where the files go. Default: dist.")
def download(recipe: str, from_: str | None, out: str | None, as_json: bool, **request: Any) -> None:
    """Fetch the published wheel and archive of RECIPE that fit a board."""
    settings = wheelforge.load_settings(from_=from_, out=out)
    with running() as observer:
        result = wheelforge.download(recipe, **request, settings=settings, observer=observer)
    report(as_json, result, reports.releases.downloaded)
