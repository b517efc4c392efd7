"""The command that looks at a model."""

import io
import sys

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import main, report
from wheelforge.cli.commands.boards import recipe_option


@main.command()
@click.argument("model")
@click.option("--html", metavar="FILE", help="Also write one self-contained page, with the graph drawn.")
@recipe_option
def inspect(model: str, html: str | None, recipe: tuple[str, ...], as_json: bool) -> None:
    """Show MODEL's inputs, outputs, quantization and operators, and the build that it needs."""
    found = wheelforge.inspect(model, html=html, recipe=recipe)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may lack a name's letters
    report(as_json, found, reports.models.inspection)
    if html:
        click.echo(f"Wrote {click.format_filename(html)}.", err=True)
