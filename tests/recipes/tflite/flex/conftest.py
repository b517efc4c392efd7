import functools
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import pinned
import wheelforge
from wheelforge._util.wheels import install
from wheelforge.inputs.unpack.archives import extract
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.runtimes.sources import source_step


@pytest.fixture(scope="session")
def multi_add(tmp_path_factory):
    """Upstream's own flex model, from its source, with the sums that it is meant to give."""
    with_test_data = load_recipe("tflite", "2.14.1").sources["tensorflow"]
    source = pinned.folder_of(source_step("tensorflow", with_test_data, "x86_64"))
    model = tmp_path_factory.mktemp("upstream") / "multi_add_flex.bin"
    shutil.copyfile(source / "tensorflow/lite/testdata" / model.name, model)
    a, b, c, d = np.float32([[1], [10], [100], [1000]])
    np.savez(model.with_suffix(".npz"), in0=a, in1=b, in2=c, in3=d, out0=a + b + c, out1=b + c + d)
    return model


@pytest.fixture(scope="session")
def built(shared_cache, tmp_path_factory):
    """built(arch, *models, **options) gives the `wheel` and `archive`, unpacked as `site` and `prefix`."""

    @functools.cache
    def build(arch, *models, **options):
        folder = tmp_path_factory.mktemp("flex")
        settings = wheelforge.load_settings(cache=shared_cache, out=folder)
        result = wheelforge.build(
            "tflite", arch=arch, python="3.11", model=models, settings=settings, **options
        )
        archive, wheel = result.artifacts
        install(wheel.path, folder / "site")
        extract(archive.path, folder / "prefix", strip=1)
        return SimpleNamespace(
            models=models, wheel=wheel, archive=archive, site=folder / "site", prefix=folder / "prefix"
        )

    return build
