"""The packages that applications need most, with no flag, and then with their own tests."""

import pytest
from pipeline.projects.making import files_in

import wheelforge

pytestmark = [pytest.mark.toolchain, pytest.mark.slow, pytest.mark.usefixtures("with_shared_cache")]

SCIPY = """
    linalg.tests.test_decomp_cholesky linalg.tests.test_matfuncs fft.tests.test_helper odr.tests.test_odr
    integrate.tests.test_quadpack optimize.tests.test_zeros special.tests.test_gammainc
    signal.tests.test_savitzky_golay spatial.tests.test_hausdorff
"""
SKLEARN = """
    cluster.tests.test_dbscan svm.tests.test_bounds neighbors.tests.test_kd_tree tests.test_isotonic
    ensemble._hist_gradient_boosting.tests.test_histogram
"""
OPENCV = "kmeans fitline norm mat umat persistence filestorage_io algorithm_rw"
# Each with what its tests require, and their command. docs/projects.md explains what is left out.
SUITES = {
    "numpy==2.4.6": (
        "hypothesis setuptools<74",
        "pytest --pyargs numpy -m 'not slow' --ignore-glob '*/f2py/*' --ignore-glob '*/test_mem_policy.py'",
    ),
    "pillow==13.1.0": (
        "defusedxml olefile packaging markdown2 trove-classifiers pytest-timeout",
        "cd {project} && pytest Tests -o addopts= --ignore Tests/oss-fuzz --ignore Tests/test_wheel.py",
    ),
    "scipy==1.17.1": ("hypothesis", f"pytest -m 'not slow' --pyargs {' scipy.'.join(['', *SCIPY.split()])}"),
    "scikit-learn==1.9.1": ("", f"pytest --pyargs {' sklearn.'.join(['', *SKLEARN.split()])}"),
    "opencv-python-headless==5.1.0.95": (
        "",
        "cd {project}/opencv/modules/python/test && pytest -k 'not (matching or mertens or optical_flow)'"
        + "".join(f" test_{x}.py" for x in OPENCV.split()),
    ),
}


def runs_on_a_cortex_a9(name):
    (wheel,) = wheelforge.build(f"pypi:{name}", arch="armhf", python="3.11").artifacts
    assert (wheel.proof, wheel.proof_details["cpu"]) == ("passed", "cortex-a9")
    assert wheel.platform.startswith("manylinux")
    assert [name for name, data in files_in(wheel.path).items() if b"wheelforge-v1" in data] == []
    return {"model": "test-command"} in wheel.proof_details["runs"]


@pytest.mark.parametrize("name", [*SUITES, "cffi", "PyYAML"])
def test_it_builds_with_no_flag(name):
    assert runs_on_a_cortex_a9(name)


@pytest.mark.parametrize("name", SUITES)
def test_it_passes_its_own_tests(name, monkeypatch):
    requires, command = SUITES[name]
    monkeypatch.setenv("CIBW_TEST_REQUIRES", f"pytest {requires}")
    monkeypatch.setenv("CIBW_TEST_COMMAND", command)
    assert runs_on_a_cortex_a9(name)
