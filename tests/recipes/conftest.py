import functools

import pytest

import pinned
import wheelforge
from helpers import CHECKOUT, sha256
from wheelforge._util.wheels import install


@pytest.fixture(scope="session")
def build_in_cache(shared_cache, tmp_path_factory):
    """Builds in the shared cache, and gives the Artifacts: each archive, its wheels, and any sdist last."""

    def run(recipe, python="3.11", **request):
        settings = wheelforge.load_settings(cache=shared_cache, out=tmp_path_factory.mktemp("dist"))
        return wheelforge.build(recipe, python=python, settings=settings, **request).artifacts

    return run


@pytest.fixture(scope="session")
def site_of(build_in_cache, tmp_path_factory):
    """site_of(recipe, arch) gives a folder in which the wheel for Python 3.11 is installed."""

    @functools.cache
    def site(recipe, arch):
        install(build_in_cache(recipe, arch=arch)[1].path, folder := tmp_path_factory.mktemp("site"))
        return folder

    return site


@pytest.fixture(scope="session")
def operator_models():
    """Small TFLite models of single operators. They take minutes to convert, so they are kept."""
    script = CHECKOUT / "tests/recipes/tflite/make_models.py"

    def convert(folder):
        tensorflow = pinned.installed("tensorflow-cpu==2.14.1", "numpy==1.26.4", options=())
        pinned.host_python([tensorflow], script, folder)

    return sorted(pinned.kept(f"operator-models-{sha256(script.read_bytes())[:8]}", convert).iterdir())
