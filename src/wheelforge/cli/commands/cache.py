"""The commands that look after the cache."""

import click

import wheelforge
from wheelforge.cli import text
from wheelforge.cli.base import main, report


@main.group()
def cache() -> None:
    """Look at the cache, or free its space."""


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
