"""Write docs/reference.md from the commands, the settings and the API. A test keeps it current."""

import inspect
from collections.abc import Iterator

import click

import wheelforge
from wheelforge._util.documents import DATA
from wheelforge.cli import main

FILE = DATA / "docs/reference.md"


def commands(command: click.Command, path: str) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name, each in sorted(command.commands.items()):
            yield from commands(each, f"{path} {name}")
        return
    context = click.Context(command, info_name=path, terminal_width=110, max_content_width=110)
    yield f"### {path}\n\n```\n{command.get_help(context)}\n```\n"


def text() -> str:
    lines = [
        "# Reference\n",
        "Written by `scripts/write_reference.py`.\n",
        "## Commands\n",
        *commands(main, "wheelforge"),
    ]
    lines += [
        "## Settings\n",
        "[Building](build.md#settings) says what they mean.\n",
        "| Name | Variable |",
        "|---|---|",
    ]
    for name in sorted(each.removesuffix("_") for each in wheelforge.Settings.model_fields):
        lines.append(f"| `{name.replace('_', '-')}` | `WHEELFORGE_{name.upper()}` |")
    lines += ["\n## Functions\n", "| `wheelforge.` | Does |", "|---|---|"]
    for name in wheelforge.__all__:
        if inspect.isfunction(function := getattr(wheelforge, name)):
            bare = [
                each.replace(annotation=each.empty, default=each.empty)
                for each in inspect.signature(function).parameters.values()
            ]
            summary = " ".join((inspect.getdoc(function) or "").split())
            lines.append(f"| `{name}{inspect.Signature(bare)}` | {summary} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    FILE.write_text(text(), encoding="utf-8")
