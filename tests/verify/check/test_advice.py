"""Advice leads somewhere: each command that is printed plans, and so does each Python that is suggested."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import wheelforge
from helpers import CHECKOUT
from verify.check.making import board, told, wheel
from wheelforge.cli import main
from wheelforge.runtimes.recipe_files import builtin_recipes

# One of each architecture and Python.
BOARDS = list({(each.arch, each.python): each for each in wheelforge.list_boards()}.values())
MODELS = sorted(
    file for suffix in ("tflite", "onnx") for file in CHECKOUT.glob(f"recipes/*/proof/*.{suffix}")
)


def plans(command):
    _, name, *arguments = shlex.split(command)
    done = CliRunner().invoke(main.commands[name], [*arguments, "--dry-run"], catch_exceptions=False)
    assert done.exit_code == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize(
    ("distribution", "recipe"),
    [("tflite_runtime", "tflite"), ("ai_edge_litert", "litert"), ("onnxruntime",) * 2, ("pyarmnn",) * 2],
)
def test_the_builds_that_check_names(distribution, recipe):
    file, commands = wheel(name=f"{distribution}-1.0-cp36-cp36m-linux_i686"), set()
    for each in BOARDS:
        found = re.findall(r"`(wheelforge build .*?)`", said := told(file, each)[1])
        assert bool(found) == (each.arch != "armv6"), said
        assert all(f"--python {each.python}" in one or "install Python" in said for one in found)
        commands.update(found)
    for command in commands:
        assert command.split()[2] == recipe
        plans(command)


@pytest.mark.parametrize("changes", [{"glibc": "2.27"}, {"glibc": None, "musl": "1.2"}, {"python": None}])
def test_no_build_is_named_where_none_would_do(changes):
    verdict, said = told(wheel(name="onnxruntime-1.0-cp36-cp36m-linux_i686"), board(**changes))
    assert (verdict, "wheelforge build" in said) == ("no", False)


@pytest.mark.parametrize("model", MODELS, ids=lambda file: file.name)
def test_the_builds_that_inspect_names(model):
    found = wheelforge.inspect(model)
    assert found.command or found.problems
    for command in filter(None, [found.command, found.trimmed_command]):
        plans(command)


@pytest.mark.parametrize("recipe", [*builtin_recipes(), "./project"])
@pytest.mark.parametrize(
    "options",
    [
        {"board": "pi4-bullseye-32"},
        {"board": "pi4-buster-32"},
        {"board": "pi4-jammy-32"},
        {"arch": "aarch64,armhf", "python": "3.8"},
        {"arch": "armhf", "python": "3.99"},
    ],
    ids=str,
)
def test_each_python_that_a_refusal_suggests(recipe, options):
    Path("project").mkdir()
    Path("project/setup.py").touch()
    try:
        assert wheelforge.plan(recipe, **options).files
    except wheelforge.UsageError as error:
        said = str(error)
    else:
        return
    if found := re.search(r"nearest is (\S+)\. Choose from: ([\d., ]+\d)", said):
        assert wheelforge.plan(recipe, **options | {"python": f"{found[1]},{found[2]}"}).files
    else:
        assert "--sysroot" in said
