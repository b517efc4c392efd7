"""The commands that look after the cache."""

from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import main, report, running
from wheelforge.cli.commands.build import build

_ABOUT_THE_RUN = ("recipe", "only", "dry_run", "runner", "out", "jobs", "as_json", "verbose")


@main.group()
def cache() -> None:
    """Look at the cache, free its space, or carry it to another machine."""


@cache.command()
def info(as_json: bool) -> None:
    """Where the cache is, and what it holds."""
    report(as_json, wheelforge.cache_info(), reports.caches.usage)


@cache.command()
@click.option("--days", type=float, default=30, help="Remove what has lain unused this long. Default: 30.")
@click.option("--all", "everything", is_flag=True, help="Remove everything.")
def prune(days: float, everything: bool, as_json: bool) -> None:
    """Remove old entries, and what failed builds left."""
    report(as_json, wheelforge.cache_prune(days=0 if everything else days), reports.caches.pruned)


@cache.command(params=[each for each in build.params if each.name not in _ABOUT_THE_RUN])
@click.argument("recipe")
@click.option("--to", metavar="FILE", default="wheelforge-cache.zip", show_default=True)
@click.option("--host", metavar="ARCH", help="Of the machine that will build. Default: this one's.")
def export(recipe: str, offline: bool | None, as_json: bool, **request: Any) -> None:
    """Write to one file all that a build of RECIPE needs, for a machine with no network."""
    settings = wheelforge.load_settings(offline=offline)
    with running() as observer:
        result = wheelforge.cache_export(recipe, settings=settings, observer=observer, **request)
    report(as_json, result, reports.caches.exported)


@cache.command("import")
@click.argument("file")
def import_(file: str, as_json: bool) -> None:
    """Add to the cache what `cache export` wrote to FILE."""
    with running():
        result = wheelforge.cache_import(file)
    report(as_json, result, reports.caches.imported)
