"""The wheel on systems that say unusual things of their CPUs."""

import pytest

from helpers import CHECKOUT
from mock_systems import SYSTEMS, python_on

pytestmark = pytest.mark.slow
RUN = """
import runpy, sys, numpy as np
infer = runpy.run_path(sys.argv[1] + "/pyarmnn/proof/infer.py")["infer"]
for name in ("cnn_float", "cnn_int8"):
    reference = np.load(f"{sys.argv[1]}/tflite/proof/{name}.npz")
    ways = infer(f"{sys.argv[1]}/tflite/proof/{name}.tflite", [reference["in0"]])
    print("right:", *(way for way in ways if abs(ways[way][0] - reference["out0"]).max() <= 0.012))
"""


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_both_backends_run_whatever_the_system_says_of_its_cpus(ours, arch, system):
    # Compute Library believes the model in /proc/cpuinfo, so the CPU must have what a Cortex-A76 has.
    cpu = "cortex-a76" if arch == "aarch64" else "max"
    output = python_on(system, arch, ours(arch), "-c", RUN, CHECKOUT / "recipes", cpu=cpu)
    assert output.count("right: CpuAcc CpuRef\n") == 2
