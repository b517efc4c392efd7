"""The command line: a thin layer over the API, and the only part that prints."""

import dataclasses
import io
import json
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

import wheelforge
from wheelforge.cli import model_text, text
from wheelforge.execute import Observer
from wheelforge.inspection.words import printable

JSON_FORMAT = 1
_INTERRUPTED = 130


def _print_json(**fields: Any) -> None:
    def plain(value: Any) -> Any:
        return str(value) if isinstance(value, Path) else dataclasses.asdict(value)

    click.echo(json.dumps({"format": JSON_FORMAT, **fields}, default=plain, indent=1))


def _echo(message: str, *, err: bool = False) -> None:
    """Names of files and operators are in it, and must not drive the terminal."""
    click.echo("\n".join(map(printable, message.expandtabs().split("\n"))), err=err)


def _report(as_json: bool, result: Any, describe: Callable[[Any], str]) -> None:
    if as_json:
        _print_json(**vars(result))
    else:
        _echo(describe(result))


def _pairs(context: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    """A key alone turns a switch on."""
    return {key: value if equals else "on" for key, equals, value in (word.partition("=") for word in words)}


def _running() -> AbstractContextManager[Observer]:
    """Show progress, and have other signals stop the children as Ctrl-C does, unless nohup ignores them."""
    from wheelforge.cli.progress import progress_display  # slow to import

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    return progress_display()


class _Command(click.Command):
    """Takes --json, and turns every expected failure into a message and an exit status."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Report as JSON."))

    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished steps are kept: run the command again to go on.", err=True)
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly
        except (wheelforge.WheelforgeError, OSError) as error:
            if context.params["as_json"]:
                _print_json(
                    **(vars(error.result) if isinstance(error, wheelforge.BuildError) else {}),
                    error=str(error),
                )
            elif isinstance(error, wheelforge.BuildError) and error.result.artifacts:
                _echo(text.summary(error.result))
            _echo(f"error: {error}", err=True)
            sys.exit(getattr(error, "exit_status", 1))


class _Group(click.Group):
    command_class = _Command
    group_class = type


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(wheelforge.__version__)
def main() -> None:
    """Cross-compile inference runtimes into ARM wheels and libraries, proved under QEMU."""


@main.command()
@click.argument("recipe")
@click.option("--arch", multiple=True, metavar="LIST", help="aarch64, armhf, x86_64. Default: aarch64.")
@click.option("--python", multiple=True, metavar="LIST", help="Such as 3.9,3.11. Default: 3.11 to 3.13.")
@click.option(
    "--flex", is_flag=True, help="Add the flex delegate, for models with operators beyond the built-in."
)
@click.option("--tidl", metavar="RELEASE", help="Build for TI's accelerators, at the board's TIDL release.")
@click.option(
    "--option", multiple=True, metavar="KEY=VALUE", callback=_pairs, help="A variant of the recipe."
)
@click.option(
    "--model", multiple=True, metavar="FILE", help="A model, or a folder of them, to build for and prove."
)
@click.option("--trim", is_flag=True, help="Keep only the operators and types that the models need.")
@click.option("--version", metavar="V", help="A pinned release; `list recipes` shows them.")
@click.option("--source", metavar="PATH_OR_URL", help="Your own tree: a folder, an archive or GIT_URL@REF.")
@click.option("--runner", metavar="auto|local|docker", help="Default: local where the pinned tools run.")
@click.option("--builder", metavar="cmake|bazel", help="Default: the recipe's choice.")
@click.option("--out", metavar="DIR", help="Where the files go. Default: dist.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="Default: what cores and memory allow.")
@click.option("--offline/--online", default=None, help="Use only what the cache has.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
def build(recipe: str, dry_run: bool, as_json: bool, **request: Any) -> None:
    """Build RECIPE, a built-in name or a path, into proved wheels and libraries."""
    flags = {name: request.pop(name) for name in wheelforge.Settings.model_fields if name in request}
    request["settings"] = wheelforge.load_settings(**flags)
    if dry_run:
        _report(as_json, wheelforge.plan(recipe, **request), text.plan)
        return
    with _running() as observer:
        result = wheelforge.build(recipe, **request, observer=observer)
    _report(as_json, result, text.summary)


@main.command()
@click.argument("model")
@click.option("--html", metavar="FILE", help="Also write one self-contained page, with the graph drawn.")
def inspect(model: str, html: str | None, as_json: bool) -> None:
    """Show MODEL's inputs, outputs, quantization and operators, and the build that it needs."""
    found = wheelforge.inspect(model, html=html)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may lack a name's letters
    _report(as_json, found, model_text.inspection)
    if html:
        click.echo(f"Wrote {click.format_filename(html)}.", err=True)


@main.command()
def image(as_json: bool) -> None:
    """Build the Docker toolchain image, and print its tag."""
    with _running() as observer:
        tag = wheelforge.build_image(observer=observer)
    if as_json:
        _print_json(image=tag)
    else:
        click.echo(tag)


@main.group("list")
def list_group() -> None:
    """Show what is built in."""


@list_group.command()
def recipes(as_json: bool) -> None:
    """The recipes, with their architectures and Pythons."""
    found = wheelforge.list_recipes()
    if as_json:
        _print_json(recipes=found)
    else:
        click.echo(text.recipes(found))


@main.group()
def cache() -> None:
    """Look at the cache, or free its space."""


@cache.command()
def info(as_json: bool) -> None:
    """Where the cache is, and what it holds."""
    _report(as_json, wheelforge.cache_info(), text.cache_info)


@cache.command()
@click.option("--days", type=float, default=30, help="Remove what has lain unused this long. Default: 30.")
@click.option("--all", "everything", is_flag=True, help="Remove everything.")
def prune(days: float, everything: bool, as_json: bool) -> None:
    """Remove old entries, and what failed builds left."""
    _report(as_json, wheelforge.cache_prune(days=0 if everything else days), text.cache_pruned)
