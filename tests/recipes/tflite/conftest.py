import functools

import pytest

from wheelforge._util.wheels import install
from wheelforge.inputs.unpack.archives import extract


@pytest.fixture(scope="session")
def unpacked(tflite, tmp_path_factory):
    """unpacked(arch) gives the folder of that architecture's archive."""

    @functools.cache
    def unpack(arch):
        folder = tmp_path_factory.mktemp(arch)
        extract(tflite(arch, None).path, folder, strip=1)
        return folder

    return unpack


@pytest.fixture(scope="session")
def ours(tflite, tmp_path_factory):
    """ours(arch) gives a folder in which that wheel for Python 3.11 is installed."""

    @functools.cache
    def site(arch, recipe="tflite", **request):
        install(tflite(arch, "3.11", recipe, **request).path, folder := tmp_path_factory.mktemp("site"))
        return folder

    return site
