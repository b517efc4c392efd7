import os
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import delivered
from wheelforge.runtimes.recipe import FOLDER
from wheelforge.runtimes.recipe_files import builtin_recipes

BUILDS = {recipe: (recipe, {}) for recipe in builtin_recipes()}
BUILDS["flex"] = ("tflite", {"model": FOLDER / "tflite/proof/flex_erf_roll.tflite", "trim": True})


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "options"), BUILDS.values(), ids=BUILDS)
def test_two_cold_builds_at_different_paths_give_the_same_bytes(recipe, options):
    for name in ("one", "another's café"):
        settings = wheelforge.load_settings(cache=Path(name, "cache"), out=Path(name, "dist"))
        pinned.lend(recipe, settings.cache, "aarch64", "3.11", ["download"], os.symlink)
        wheelforge.build(recipe, python="3.11", settings=settings, **options)
    assert delivered("one/dist") == delivered("another's café/dist") != {}
