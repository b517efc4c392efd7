"""The command that bundles an application."""

import functools
from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import main, report, running, shape_option

_many = functools.partial(click.option, multiple=True)


@main.command()
@click.argument("requirements", nargs=-1, metavar="[REQUIREMENT | PROJECT]...")
@_many("-r", "--requirement", "requirement_file", metavar="FILE", help="Also pyproject.toml or pylock.toml.")
@_many("-c", "--constraint", "constraint_file", metavar="FILE", help="Bounds that require nothing.")
@click.option("--board", metavar="BOARD", help="A name from `list boards`, or a profile file.")
@click.option("--arch", metavar="A", help="In place of --board: aarch64, armhf or x86_64.")
@click.option("--python", metavar="V", help="Such as 3.11. Default: the board's.")
@_many("--model", metavar="FILE", help="A model, or a folder of them, that must run.")
@shape_option
@click.option("--flex", is_flag=True, help="Take our runtime, with the flex delegate.")
@click.option("--trim", is_flag=True, help="Take our runtime, with only what the models need.")
@_many("--override", metavar="REQUIREMENT", help="Replaces those of its name. Also OLD=NEW; OLD= drops it.")
@_many("--system-package", metavar="NAME", help="A Debian package for the builds and the proof.")
@_many("--no-binary", metavar="NAME", help="Build this package, whatever wheels it has.")
@_many("--no-import", metavar="NAME", help="A package or module that imports only on the real board.")
@click.option("--test", metavar="COMMAND", help="A shell command that must pass in the proof.")
@click.option("--upgrade", is_flag=True, help="Do not keep the versions of the bundle in --out.")
@click.option("--from", "from_", metavar="URL|DIR|github:OWNER/REPO[@TAG]", help="Take its wheels first.")
@click.option("--out", metavar="DIR", help="Where the files go. Default: dist.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="Default: what cores and memory allow.")
@click.option("--offline/--online", default=None, help="Use only what the cache and --out have.")
@click.option("--dry-run", is_flag=True, help="Show where each package comes from, and the likely time.")
def bundle(requirements: tuple[str, ...], as_json: bool, **request: Any) -> None:
    """Gather an application's wheels for a board, build the missing ones, and prove the whole."""
    flags = {name: request.pop(name) for name in wheelforge.Settings.model_fields if name in request}
    settings = wheelforge.load_settings(**flags)
    with running() as observer:
        result = wheelforge.bundle(requirements, **request, settings=settings, observer=observer)
    report(as_json, result, reports.bundles.summary if result.out else reports.bundles.plan)
