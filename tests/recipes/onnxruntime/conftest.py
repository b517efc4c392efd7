import functools

import pytest

import pinned
import wheelforge
from wheelforge.prove.install import install


@pytest.fixture(scope="session")
def build(shared_cache, tmp_path_factory):
    """Builds in the shared cache, and gives the archive's Artifact and then the wheels'."""

    def run(recipe="onnxruntime", python="3.11", **request):
        settings = wheelforge.load_settings(cache=shared_cache, out=tmp_path_factory.mktemp("dist"))
        return wheelforge.build(recipe, python=python, settings=settings, **request).artifacts

    return run


@pytest.fixture(scope="session")
def ours(build, tmp_path_factory):
    """ours(arch) gives a folder in which the wheel for Python 3.11 is installed."""

    @functools.cache
    def site(arch):
        install(build(arch=arch)[1].path, folder := tmp_path_factory.mktemp("site"))
        return folder

    return site


@pytest.fixture(scope="session")
def official():
    """The folders that Microsoft's x86-64 wheel runs from."""
    return [pinned.installed("onnxruntime==1.21.0"), pinned.installed("numpy==1.26.4")]


@pytest.fixture(scope="session")
def node_tests():
    """The folder of each of ONNX's backend node tests, as of the ONNX that the recipe builds with."""
    return sorted((pinned.installed("onnx==1.17.0") / "onnx/backend/test/data/node").iterdir())
