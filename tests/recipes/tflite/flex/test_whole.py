"""Every kind of model, from whole and trimmed builds; and the whole build held to TensorFlow's kernels."""

import json
import re
import runpy
from pathlib import Path

import pytest

import pinned
from helpers import CHECKOUT
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.runtimes.sources import source_step

pytestmark = [pytest.mark.tflite, pytest.mark.slow]
HERE, RECIPE = Path(__file__).parent, CHECKOUT / "recipes/tflite"
SAMPLES, KINDS = sorted(RECIPE.glob("proof/flex_*.tflite")), sorted(HERE.glob("models/*.tflite"))
TENSORFLOW = "tensorflow-cpu==2.22.1"
ARCHES = ["aarch64", "armhf", "x86_64"]


def held(artifact):
    return {run["model"] for run in artifact.proof_details["runs"] if run["error"] is not None}


@pytest.fixture
def whole(built, multi_add):
    return lambda arch: built(arch, *KINDS, multi_add, HERE / "foreign", flex=True)


@pytest.mark.parametrize("arch", ARCHES)
def test_a_whole_build_gives_every_models_reference(whole, multi_add, arch):
    names = {model.name for model in (*SAMPLES, *KINDS, multi_add)}
    assert held(whole(arch).wheel) >= names
    assert held(whole(arch).archive) >= names - {"flex_any_batch.tflite", "flex_gradients.tflite"}


@pytest.mark.parametrize("arch", ARCHES)
def test_a_trimmed_build_gives_every_models_reference(built, multi_add, arch):
    models = (*SAMPLES, *KINDS, multi_add)
    assert held(built(arch, *models, trim=True).wheel) == {model.name for model in models}


def test_2_14_has_flex_too(built):
    wheel = built("x86_64", *SAMPLES, trim=True, version="2.14.1").wheel
    assert wheel.path.name.startswith("tflite_runtime-2.14.1+flex.trim.")
    assert held(wheel) == {model.name for model in SAMPLES}


LIST_OURS = """
import ctypes, sys
function = ctypes.CDLL(sys.argv[1]).TfLiteFlexListKernels
function.restype = ctypes.c_char_p
print(function().decode())
"""
# Prints what TensorFlow has for its CPU and the lines in the file lack: {operator: [types of each kernel]}.
COMPARE = """
import itertools, json, sys
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework.kernel_def_pb2 import KernelDef
from tensorflow.python.framework.kernels import get_all_registered_kernels

def cases(kernels):
    for kernel in kernels:
        if kernel.device_type in ("CPU", "DEFAULT") and not kernel.label:
            limits = [[(each.name, tf.as_dtype(type).name) for type in each.allowed_values.list.type]
                      for each in kernel.constraint if each.allowed_values.list.type]
            yield from ((kernel.op, frozenset(case)) for case in itertools.product(*limits))

ours, missing = {}, {}
for name, case in cases(text_format.Parse(line, KernelDef()) for line in open(sys.argv[1])):
    ours.setdefault(name, []).append(case)
for name, case in cases(get_all_registered_kernels().kernel):
    if not any(each <= case for each in ours.get(name, [])):
        missing.setdefault(name, []).append(sorted({type for _, type in case}))
print(json.dumps([sorted(ours), missing]))
"""
# No TFLite tensor has these types.
UNREACHABLE = re.compile("float[48]_.*")
# The only other kernels that TensorFlow's package has and ours lacks.
EXCEPTIONS = {
    "Conv2DBackpropInput": [["bfloat16"]],  # its file is not in upstream's portable library
    # These are Intel's oneDNN.
    "_FusedConv2D": [["float16"], ["bfloat16"]],
    "QuantizedAvgPool": [["qint8"]],
    "QuantizedConv2D": [["qint32", "qint8", "quint8"]],
    "QuantizedMaxPool": [["qint8"]],
}


@pytest.mark.parametrize("arch", ARCHES)
def test_every_allowed_operator_has_the_kernels_that_tensorflow_has(whole, arch):
    site = whole(arch).site
    lines = pinned.target_python(arch, "3.11", site, "-c", LIST_OURS, next(site.rglob("*flex.so")))
    Path("kernels.txt").write_text(lines.strip())
    tensorflow = pinned.installed(TENSORFLOW, options=())
    ours, missing = json.loads(pinned.host_python([tensorflow], "-c", COMPARE, "kernels.txt"))
    source = pinned.folder_of(
        source_step("tensorflow", load_recipe("tflite").sources["tensorflow"], "x86_64")
    )
    allowed = runpy.run_path(RECIPE / "operators/check.py")["allowlist"](source)
    assert len(allowed) > 700
    assert set(allowed) - set(ours) == set()
    lacking = {
        name: kernels
        for name in allowed
        if (kernels := [types for types in missing.get(name, []) if not any(map(UNREACHABLE.match, types))])
    }
    assert lacking == EXCEPTIONS


BESIDE = """
import sys, numpy as np
for name in sys.argv[2:]:
    __import__(name)
import tensorflow as tf
from tflite_runtime.interpreter import Interpreter
reference, interpreter = np.load(sys.argv[1].replace(".tflite", ".npz")), Interpreter(sys.argv[1])
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], reference["in0"])
interpreter.invoke()
found = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
print(np.allclose(found, reference["out0"], atol=1e-5), float(tf.math.erf(0.0)))
"""


@pytest.mark.parametrize("first", ["tensorflow", "tflite_runtime.interpreter"])
def test_the_wheel_works_beside_tensorflow_with_its_protobuf_and_abseil(whole, first):
    sites = [whole("x86_64").site, pinned.installed(TENSORFLOW, options=())]
    assert pinned.host_python(sites, "-c", BESIDE, SAMPLES[0], first) == "True 0.0\n"
