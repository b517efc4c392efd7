"""The commands that look at boards, files and models: list, probe, inspect, check and bench."""

import io
import sys
from pathlib import Path
from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import echo, list_group, main, print_json, report, running, shape_option

_python = click.option(
    "--python", metavar="PATH", help="The board's Python, such as a venv's. Default: python3."
)
_ssh_config = click.option("--ssh-config", metavar="FILE", help="Use this file for ~/.ssh/config.")
_offline = click.option("--offline/--online", default=None, help="Use only what the cache has.")
_recipe = click.option(
    "--recipe", multiple=True, metavar="PATH", help="A recipe of your own, used before the built-in ones."
)


@list_group.command("boards")
def list_boards(as_json: bool) -> None:
    """The built-in board profiles."""
    found = wheelforge.list_boards()
    if as_json:
        print_json(boards=[board.model_dump(mode="json") for board in found])
    else:
        click.echo(reports.boards.boards(found))


@main.command()
@click.argument("source", metavar="ssh://[USER@]HOST[:PORT]|ROOTFS")
@click.option("--out", metavar="FILE", help="Where the profile goes. Default: standard output.")
@_python
@_ssh_config
def probe(source: str, out: str | None, python: str | None, ssh_config: str | None, as_json: bool) -> None:
    """Write the profile of a board, or of a copy of its root folder, for --board."""
    from wheelforge.targets.boards import saving  # slow to import

    file = None if out is None else saving.profile_file(out)
    board = wheelforge.probe(source, python=python, ssh_config=ssh_config)
    if out is not None and file:
        # Its name reaches build records, which get published. A host's name or address should not.
        changed = saving.save_probed(board.model_copy(update={"name": Path(out).stem}), file)
        board, note = (
            wheelforge.load_board(file),
            f", and changed its {', '.join(changed)}" if changed else "",
        )
        echo(f"{board.name}: {board.summary}\nWrote {click.format_filename(out)}{note}.", err=True)
    if as_json:
        print_json(board=board.model_dump(mode="json"))
    elif out is None:
        click.echo(saving.probed_text(board).encode(), nl=False)


@main.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--board", required=True, metavar="BOARD", help="A name from `list boards`, or a profile file.")
@click.option(
    "--model", "models", multiple=True, metavar="FILE", help="A model, or a folder of them, that must run."
)
@shape_option
@click.option("--run", is_flag=True, help="Also load it and run the models, under QEMU. This runs its code.")
@_recipe
@_offline
def check(offline: bool | None, as_json: bool, **request: Any) -> None:
    """Say whether wheels, libraries or folders of them will work on a board. Exits 1 for a "no"."""
    settings = wheelforge.load_settings(offline=offline)
    with running() as observer:
        result = wheelforge.check(**request, settings=settings, observer=observer)
    report(as_json, result, reports.boards.verdicts)
    sys.exit(result.verdict == "no")


def _counts(context: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> list[int]:
    from wheelforge.settings import split_list  # slow to import

    return [click.INT.convert(each, parameter, context) for word in words for each in split_list(word)]


@main.command()
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option(
    "--wheel",
    "--bundle",
    "wheels",
    multiple=True,
    required=True,
    metavar="PATH",
    help="A runtime's wheel, or a bundle's folder. Repeat it to compare wheels.",
)
@click.option("--device", required=True, metavar="ssh://[USER@]HOST[:PORT]", help="The board.")
@click.option(
    "--threads",
    multiple=True,
    default=["1"],
    metavar="LIST",
    callback=_counts,
    help="Such as 1,4. Default: 1.",
)
@click.option(
    "--backend",
    "backends",
    multiple=True,
    metavar="NAME[,KEY=VALUE]...",
    help="A provider, a backend or a delegate library. Repeat it to compare.",
)
@shape_option
@click.option("--with", "with_wheels", multiple=True, metavar="FILE", help="Another wheel that they need.")
@click.option("--runs", type=int, default=50, help="Timed runs in each row. Default: 50.")
@click.option("--warmup", type=int, default=5, help="Runs before those. Default: 5.")
@click.option("--timeout", type=float, default=300, metavar="SECONDS", help="For each row. Default: 300.")
@click.option("--html", metavar="FILE", help="Also write one self-contained page, with charts.")
@click.option("--tmp", metavar="DIR", help="Where the board holds the files meanwhile. Default: its /tmp.")
@_recipe
@_python
@_ssh_config
def bench(as_json: bool, **request: Any) -> None:
    """Time models on a board, and leave nothing there. Exits 1 if a row is wrong, failed or not run."""
    result = wheelforge.bench(**request, on_row=lambda row: echo(reports.boards.progress(row), err=True))
    report(as_json, result, reports.boards.rows)
    if request["html"]:
        click.echo(f"Wrote {click.format_filename(request['html'])}.", err=True)
    sys.exit(not result.ok)


@main.command()
@click.argument("model")
@click.option("--html", metavar="FILE", help="Also write one self-contained page, with the graph drawn.")
@_recipe
def inspect(model: str, html: str | None, recipe: tuple[str, ...], as_json: bool) -> None:
    """Show MODEL's inputs, outputs, quantization and operators, and the build that it needs."""
    found = wheelforge.inspect(model, html=html, recipe=recipe)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may lack a name's letters
    report(as_json, found, reports.models.inspection)
    if html:
        click.echo(f"Wrote {click.format_filename(html)}.", err=True)
