import functools

import pytest

import pinned


@pytest.fixture(scope="session")
def build(build_in_cache):
    return lambda recipe="onnxruntime", **request: build_in_cache(recipe, **request)


@pytest.fixture(scope="session")
def ours(site_of):
    return functools.partial(site_of, "onnxruntime")


@pytest.fixture(scope="session")
def official():
    """The folders that Microsoft's x86-64 wheel runs from."""
    return [pinned.installed("onnxruntime==1.21.0"), pinned.installed("numpy==1.26.4")]


@pytest.fixture(scope="session")
def node_tests():
    """The folder of each of ONNX's backend node tests, as of the ONNX that the recipe builds with."""
    return sorted((pinned.installed("onnx==1.17.0") / "onnx/backend/test/data/node").iterdir())
