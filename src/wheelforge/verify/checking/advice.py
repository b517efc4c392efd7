"""The command that builds a runtime's wheel for a board, where there is one that works."""

import shlex

from packaging.utils import canonicalize_name

from wheelforge.engine import host
from wheelforge.errors import UsageError, nearest_version
from wheelforge.runtimes.adapters import Runtime
from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe
from wheelforge.targets.boards import Board
from wheelforge.targets.destination import Destination
from wheelforge.verify.checking.subjects import Subject


def how_to_build(wheel: Subject, board: Board) -> str:
    """A clause to follow "Get a wheel", or nothing."""
    if not wheel.runtime:
        return ""
    for opened in wheel.runtime.opens.values():
        if wheel.distribution in [canonicalize_name(each) for each in opened.distributions]:
            return ""  # a vendor's wheel, whose accelerator a plain build would lose
    name, destination = _recipe_of(wheel, wheel.runtime), Destination(board)
    recipe = load_recipe(name)
    try:
        (arch,) = destination.architectures(())
        destination.toolchain(
            board.target, host.architecture(), static_libstdcxx=recipe.libstdcxx == "static"
        )
    except UsageError:
        return ""
    offered = recipe.pythons_on(board.target)
    if not (board.python and offered and arch in recipe.architectures):
        return ""
    python = nearest_version(board.python, offered)
    # Not --board: a profile does not know its own path, and a portable wheel suits any CPU.
    command = shlex.join(["wheelforge", "build", name, "--arch", arch, "--python", python])
    first = "" if python == board.python else f"install Python {python} there and "
    return f", or {first}make one with `{command}`"


def _recipe_of(wheel: Subject, runtime: Runtime) -> str:
    """Of the built-in recipes that share a core, the one that the wheel is named for."""
    for recipe in map(load_recipe, builtin_recipes()):
        shares = recipe.core_of and recipe.core_of.name == runtime.recipe
        if shares and canonicalize_name(recipe.name) in wheel.distribution:
            return recipe.name
    return runtime.recipe
