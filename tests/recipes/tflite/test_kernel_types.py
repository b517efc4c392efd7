"""no-kernel.toml against the runtimes, for the operators whose tensors all have one type."""

import tomllib

import pytest
import tflite

import pinned
from helpers import CHECKOUT
from tflite_models import operator_on

pytestmark = pytest.mark.tflite
UNARY = """
ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH L2_NORMALIZATION LEAKY_RELU LOG LOGICAL_NOT LOGISTIC LOG_SOFTMAX
NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SIGN SIN SOFTMAX SQRT SQUARE TANH ZEROS_LIKE
"""
BINARY = """
ADD ADD_N ATAN2 BATCH_MATMUL BITWISE_XOR CONCATENATION DIV FLOOR_DIV FLOOR_MOD LOGICAL_AND LOGICAL_OR
MAXIMUM MINIMUM MUL POW PRELU RIGHT_SHIFT SQUARED_DIFFERENCE SUB
"""
TYPES = "bool uint8 uint16 int32 uint32 int64 uint64 complex64 complex128"
RUN = """
import os, sys
import numpy as np
from tflite_runtime.interpreter import Interpreter

def run(file):
    interpreter = Interpreter(file)
    interpreter.allocate_tensors()
    for each in interpreter.get_input_details():
        interpreter.set_tensor(each["index"], np.ones(each["shape"], each["dtype"]))
    interpreter.invoke()

run("int32.ADD")  # so that QEMU does not translate all of this anew in each child
for file in sys.argv[1:]:
    if not os.fork():  # some kernels abort
        try:
            run(file)
            print(file, flush=True)
        finally:
            os._exit(0)
    os.wait()
"""


def models():
    for kind in TYPES.split():
        tensor = output = {"Type": getattr(tflite.TensorType, kind.upper()), "Shape": [2, 2]}
        for count, names in enumerate((UNARY, BINARY), 1):
            for name in names.split():
                if kind == "uint8":  # the scales that the kernels ask for
                    tensor = tensor | {"Quantization": {"Scale": [1 / 256], "ZeroPoint": [0]}}
                    scale, zero = {"LOG_SOFTMAX": (1 / 16, 255), "L2_NORMALIZATION": (1 / 128, 128)}.get(
                        name, (1 / 256, 0)
                    )
                    output = tensor | {"Quantization": {"Scale": [scale], "ZeroPoint": [zero]}}
                yield operator_on(f"{kind}.{name}", name, [tensor] * count, output).name


@pytest.mark.parametrize("release", ["2.22", "2.14"])
def test_the_table_has_just_the_types_that_fail(ours, release):
    files = set(models())
    if release == "2.22":
        ran = pinned.target_python("aarch64", "3.11", ours("aarch64"), "-c", RUN, *files)
    else:
        sites = [pinned.installed(each) for each in ("tflite-runtime==2.14.0", "numpy==1.26.4")]
        ran = pinned.host_python(sites, "-c", RUN, *files)
    table = tomllib.loads((CHECKOUT / "recipes/tflite/operators/no-kernel.toml").read_text())
    listed = {
        f"{kind}.{name}"
        for each in {release, "2.22"}
        for kind, names in table[each].items()
        for name in names.split()
    }
    silent = {each for each in listed & files if each.endswith(".SIGN")}  # 2.14 only logs it, and goes on
    assert files - set(ran.split()) | silent == listed & files
