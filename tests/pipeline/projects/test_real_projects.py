"""Popular sdists, unchanged, and the example."""

import pytest

import pinned
import wheelforge
from helpers import CHECKOUT
from wheelforge._util.pins import Pin
from wheelforge.inputs.fetch import Download

pytestmark = [pytest.mark.toolchain, pytest.mark.slow]

PYTEST = {"CIBW_TEST_REQUIRES": "pytest"}
# Each with its Python, and tests for those that name none or take too long under QEMU.
SDISTS = {
    "markupsafe-3.0.4": (
        "2e9ad7dd851bf45fab9f75cbff4cb493fee9979e8d8c7c9c3ee119022518edd6",
        "3.11",
        PYTEST | {"CIBW_TEST_COMMAND": "pytest {project}/tests"},
    ),
    "kiwisolver-1.5.1": ("f1303ef2eec81262a4b708c3e858afe58d7c75ad91c1c05266eda7673369859a", "3.11", {}),
    "ujson-6.1.0": (
        "aef7ea4cd9e2e9f8a35c4538a9780d58c80d76c5da66a8dad269b4cc6d930c29",
        "3.11",
        PYTEST
        | {"CIBW_TEST_COMMAND": "pytest {project}/tests/test_ujson.py -k 'code and not leak and not big'"},
    ),
    "bottleneck-1.6.1": (
        "d87fd88e01132b7211131c3d12c242e6f30e36fc95786c97d97c74ae26d4c421",
        "3.13",  # it needs NumPy 2, which on armhf only this root has
        PYTEST
        | {"CIBW_TEST_GROUPS": "", "CIBW_TEST_COMMAND": "pytest --pyargs bottleneck.tests.list_input_test"},
    ),
    "mapbox_earcut-2.1.0": ("fb0c1e43581a635bbaabf4a5149009014d370c515816c4d5a7d8118477f28d48", "3.11", {}),
    "h3-4.5.1": (
        "be7fd86fcf742d23c7e7e249b5a416b5cb36ecc2b2169c585f7d7a17df7f7e66",
        "3.11",
        PYTEST | {"CIBW_TEST_COMMAND": "pytest -o addopts= {project}/tests/test_lib/test_h3.py"},
    ),
}


def passes_its_tests(path, shared_cache, arch, python):
    settings = wheelforge.load_settings(cache=shared_cache)
    (wheel,) = wheelforge.build(path, arch=arch, python=python, settings=settings).artifacts
    assert wheel.proof == "passed", wheel.proof_details
    assert wheel.platform.startswith("manylinux")
    return {"model": "test-command"} in wheel.proof_details["runs"]


@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
@pytest.mark.parametrize("name", SDISTS)
def test_an_sdist_passes_its_tests(name, arch, shared_cache, monkeypatch):
    sha256, python, variables = SDISTS[name]
    place = f"pypi:{name.partition('-')[0]}/{name}.tar.gz"
    (sdist,) = pinned.folder_of(Download.of(Pin.model_validate({"from": place, "sha256": sha256}))).iterdir()
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    assert passes_its_tests(sdist, shared_cache, arch, python)


@pytest.mark.tflite
@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_the_custom_operator_runs_in_the_recipes_interpreter(arch, shared_cache):
    assert passes_its_tests(CHECKOUT / "examples/custom-op", shared_cache, arch, "3.11")
