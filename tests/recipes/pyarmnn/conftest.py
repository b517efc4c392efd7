import functools

import pytest


@pytest.fixture(autouse=True)
def no_existing_armnn(monkeypatch):
    for name in ("ARMNN_LIB", "ARMNN_INCLUDE", "SWIG_EXECUTABLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def build(build_in_cache):
    return functools.partial(build_in_cache, "pyarmnn")


@pytest.fixture(scope="session")
def ours(site_of):
    return functools.partial(site_of, "pyarmnn")
