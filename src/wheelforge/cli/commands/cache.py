"""The commands that look after the cache."""

from typing import Any

import click

import wheelforge
from wheelforge.cli import cache_text, text
from wheelforge.cli.base import main, report, running
from wheelforge.cli.commands.build import build
from wheelforge.request import Options
from wheelforge.sharing import transfer


@main.group()
def cache() -> None:
    """Look at the cache, free its space, or carry it to another machine."""


@cache.command()
def info(as_json: bool) -> None:
    """Where the cache is, and what it holds."""
    report(as_json, wheelforge.cache_info(), text.cache_info)


@cache.command()
@click.option("--days", type=float, default=30, help="Remove what has lain unused this long. Default: 30.")
@click.option("--all", "everything", is_flag=True, help="Remove everything.")
def prune(days: float, everything: bool, as_json: bool) -> None:
    """Remove old entries, and what failed builds left."""
    report(as_json, wheelforge.cache_prune(days=0 if everything else days), text.cache_pruned)


@cache.command(params=[each for each in build.params if each.name in {*Options.__optional_keys__, "offline"}])
@click.argument("recipe")
@click.option(
    "--to", metavar="FILE", default=transfer.DEFAULT_FILE, help=f"Default: {transfer.DEFAULT_FILE}."
)
@click.option("--host", metavar="ARCH", help="Of the machine that will build. Default: this one's.")
def export(recipe: str, offline: bool | None, as_json: bool, **request: Any) -> None:
    """Write to one file all that a build of RECIPE needs, for a machine with no network."""
    settings = wheelforge.load_settings(offline=offline)
    with running() as observer:
        result = transfer.cache_export(recipe, settings=settings, observer=observer, **request)
    report(as_json, result, cache_text.exported)


@cache.command("import")
@click.argument("file")
def import_(file: str, as_json: bool) -> None:
    """Add to the cache what `cache export` wrote to FILE."""
    with running():
        result = transfer.cache_import(file)
    report(as_json, result, cache_text.imported)
