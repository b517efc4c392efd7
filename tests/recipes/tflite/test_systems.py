"""The wheel on systems that say unusual things of their CPUs."""

import pytest

from helpers import CHECKOUT
from mock_systems import SYSTEMS, python_on

pytestmark = pytest.mark.tflite
PROOF = CHECKOUT / "recipes/tflite/proof"
RUN = """
import runpy, sys, numpy as np
infer = runpy.run_path(sys.argv[1] + "/infer.py")["infer"]
for name in ("cnn_float", "cnn_int8"):
    reference = np.load(f"{sys.argv[1]}/{name}.npz")
    ways = infer(f"{sys.argv[1]}/{name}.tflite", [reference["in0"]])
    print(", ".join(way for way in ways if abs(ways[way][0] - reference["out0"]).max() <= 0.004))
"""


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("arch", ["aarch64", "armhf", pytest.param("x86_64", marks=pytest.mark.slow)])
def test_xnnpack_runs_whatever_the_system_says_of_its_cpus(ours, arch, system):
    assert python_on(system, arch, ours(arch), "-c", RUN, PROOF) == "XNNPACK, built-in kernels\n" * 2
