"""The wheel on systems that say unusual things of their CPUs."""

import re

import pytest

from helpers import CHECKOUT
from mock_systems import SYSTEMS, python_on

pytestmark = pytest.mark.slow
# With the default options, the runtime starts a thread for each core that it finds.
RUN = """
import sys, numpy as np, onnxruntime
for name, tolerance in {"cnn_float": 1e-5, "cnn_int8": 0.0201, "half": 0.002}.items():
    reference = np.load(f"{sys.argv[1]}/{name}.npz")
    session = onnxruntime.InferenceSession(f"{sys.argv[1]}/{name}.onnx")
    print(abs(session.run(None, {"in0": reference["in0"]})[0] - reference["out0"]).max() <= tolerance)
"""


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("arch", ["aarch64", "armhf", "x86_64"])
def test_it_runs_whatever_the_system_says_of_its_cpus(ours, arch, system):
    proof = CHECKOUT / "recipes/onnxruntime/proof"
    assert python_on(system, arch, ours(arch), "-c", RUN, proof) == "True\n" * 3


def test_no_thread_is_pinned_to_a_core_that_is_offline(ours):
    # The runtime logs the core of each thread but the first, whether or not this machine has that core.
    code = (
        "import os, sys, onnxruntime; os.dup2(1, 2); onnxruntime.set_default_logger_severity(0)\n"
        "onnxruntime.InferenceSession(sys.argv[1])"
    )
    model = CHECKOUT / "recipes/onnxruntime/proof/half.onnx"
    log = python_on("middle cores offline", "aarch64", ours("aarch64"), "-c", code, model)
    cores = {int(each) for each in re.findall(r"mask: {(\d+)", log)}
    assert len(cores) == 4
    assert cores < {0, 4, 5, 6, 7}
