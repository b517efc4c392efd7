"""What all commands share: the groups, --json, progress and exit statuses."""

import atexit
import dataclasses
import gc
import json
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
    from wheelforge.engine.context import Observer

JSON_FORMAT = 1
_INTERRUPTED = 130


def print_json(**fields: Any) -> None:
    def plain(value: Any) -> Any:
        return str(value) if isinstance(value, Path) else dataclasses.asdict(value)

    click.echo(json.dumps({"format": JSON_FORMAT, **fields}, default=plain, indent=1))


def echo(message: str, *, err: bool = False) -> None:
    """Names of files and operators are in it, and must not drive the terminal."""
    click.echo("\n".join(map(printable, message.expandtabs().split("\n"))), err=err)


def report(as_json: bool, result: Any, describe: Callable[[Any], str]) -> None:
    if as_json:
        print_json(**vars(result))
    else:
        echo(describe(result))


def pairs(context: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    """A key alone turns a switch on."""
    return {key: value if equals else "on" for key, equals, value in (word.partition("=") for word in words)}


def running() -> AbstractContextManager["Observer"]:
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
                print_json(
                    **(vars(error.result) if isinstance(error, wheelforge.BuildError) else {}),
                    error=str(error),
                )
            elif isinstance(error, wheelforge.BuildError) and error.result.artifacts:
                echo(reports.builds.summary(error.result))
            echo(f"error: {error}", err=True)
            sys.exit(getattr(error, "exit_status", 1))


class _Group(click.Group):
    command_class = _Command
    group_class = type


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
