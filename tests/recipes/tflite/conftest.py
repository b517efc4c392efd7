import functools

import pytest

from wheelforge.unpack.archives import extract


@pytest.fixture(scope="session")
def unpacked(tflite, tmp_path_factory):
    """unpacked(arch) gives the folder of that architecture's archive."""

    @functools.cache
    def unpack(arch):
        folder = tmp_path_factory.mktemp(arch)
        extract(tflite(arch, None).path, folder, strip=1)
        return folder

    return unpack
