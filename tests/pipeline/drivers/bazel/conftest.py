import shutil

import pytest

from helpers import CHECKOUT


@pytest.fixture
def recipe(tiny):
    """A copy of the tiny Bazel recipe, to edit. It takes its proof from the tiny recipe beside it."""
    return shutil.copytree(CHECKOUT / "tests/tiny-bazel", tiny.with_name("tiny-bazel"))
