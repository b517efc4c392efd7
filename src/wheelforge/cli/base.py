"""What all commands share: the groups, --json, --verbose, progress and exit statuses."""

import atexit
import dataclasses
import errno
import gc
import json
import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wheelforge
from wheelforge._util.printing import printable
from wheelforge.cli import reports

if TYPE_CHECKING:
    from wheelforge.cli.progress import Display

JSON_FORMAT = 1
_INTERRUPTED = 130


def print_json(**fields: Any) -> None:
    def plain(value: Any) -> Any:
        return str(value) if isinstance(value, Path) else dataclasses.asdict(value)

    click.echo(json.dumps({"format": JSON_FORMAT, **fields}, default=plain, indent=1))


def echo(message: str, *, err: bool = False) -> None:
    """Print with control characters spelled out, since names from files must not drive the terminal."""
    click.echo("\n".join(map(printable, message.expandtabs().split("\n"))), err=err)


def report(as_json: bool, result: Any, describe: Callable[[Any], str], key: str = "", **more: Any) -> None:
    """Print a result for people, or as JSON: its fields and `more`, or the whole of it under `key`."""
    if as_json:
        print_json(**({key: result} if key else vars(result)), **more)
    else:
        echo(describe(result))


def pairs(context: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    """Read KEY=VALUE words. A key alone turns a switch on."""
    return {key: value if equals else "on" for key, equals, value in (word.partition("=") for word in words)}


def _shapes(
    context: click.Context, parameter: click.Parameter, words: tuple[str, ...]
) -> dict[str, list[int]]:
    found = [re.fullmatch(r"(.+)=[\s[(]*(\d{1,9}(?:\s*[,xX]\s*\d{1,9})*)[\s\])]*", word) for word in words]
    if None in found:
        raise click.BadParameter("give an input's name and its lengths, such as images=1,3,640,640.")
    return {each[1].strip(): list(map(int, re.findall(r"\d+", each[2]))) for each in found if each}


shape_option = click.option(
    "--shape",
    multiple=True,
    metavar="NAME=1,3,640,640",
    callback=_shapes,
    help="For an input with free axes.",
)


def running() -> AbstractContextManager["Display"]:
    """Show progress, and have other signals stop the children as Ctrl-C does, unless nohup ignores them."""
    from wheelforge.cli.progress import showing  # slow to import

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    return showing()


class _Command(click.Command):
    """Takes --json and --verbose, and turns every expected failure into a message and an exit status."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Report as JSON."))
        self.params.append(click.Option(["--verbose", "-v"], is_flag=True, help="Show debug lines too."))

    def invoke(self, context: click.Context) -> None:
        if context.params.pop("verbose"):
            from wheelforge.cli.progress import show_debug_lines  # slow to import

            show_debug_lines()
        try:
            super().invoke(context)
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished steps are kept: run the command again to go on.", err=True)
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly
        except (wheelforge.WheelforgeError, OSError) as error:
            result = error.result if isinstance(error, wheelforge.BuildError) else None
            try:
                if context.params["as_json"]:
                    print_json(**(vars(result) if result else {}), error=str(error))
                elif result and result.artifacts:
                    echo(reports.builds.summary(result))
            except OSError:
                _drop_output()
            _tell(error)
            sys.exit(getattr(error, "exit_status", 1))


class _Group(click.Group):
    command_class = _Command
    group_class = type

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().main(*arguments, **options)
        except OSError as error:  # from --help, say
            _tell(error)
            sys.exit(1)


def _tell(error: Exception) -> None:
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    advice = ". Free some space, or send the output elsewhere." if is_full else ""
    echo(f"error: {error}{advice}", err=True)
    try:
        print(end="", flush=True)
    except OSError:
        _drop_output()


def _drop_output() -> None:
    """Give up standard output, which Python would try to write again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(wheelforge.__version__)
def main() -> None:
    """Cross-compile inference runtimes into ARM wheels and libraries, proved under QEMU."""
    # Looking for cycles, meanwhile and at the exit, took a seventh of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@main.group("list")
def list_group() -> None:
    """Show what is built in."""
