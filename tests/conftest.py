import functools

import pytest

import wheelforge


@pytest.fixture(scope="session")
def shared_cache():
    """The developer's own cache, so that tools are fetched and TFLite is compiled only once."""
    return wheelforge.load_settings().cache


@pytest.fixture(scope="session")
def tflite(shared_cache, tmp_path_factory):
    """tflite(arch, python) gives that wheel's Artifact, and tflite(arch, None) the archive's."""

    @functools.cache
    def build(arch, python):
        settings = wheelforge.load_settings(cache=shared_cache, out=tmp_path_factory.mktemp("dist"))
        result = wheelforge.build("tflite", arch=arch, python=python or "3.11", settings=settings)
        return next(artifact for artifact in result.artifacts if artifact.python == python)

    return build
