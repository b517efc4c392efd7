"""Arm NN is paired with a newer Compute Library and TFLite than its own. It may refuse, but never err."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import onnx_models
import pinned
from helpers import CHECKOUT
from wheelforge.runtimes.recipe_files import load_recipe

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("arch", ["aarch64", "armhf"])]

HERE = Path(__file__).parent
NUMPY = "numpy==1.26.4"
ONNX_OPERATORS = {
    *("Add", "AveragePool", "BatchNormalization", "Clip", "Concat", "Conv", "Flatten", "Gather", "Gemm"),
    *("GlobalAveragePool", "LeakyRelu", "MaxPool", "Relu", "Reshape", "Sigmoid", "Tanh", "Unsqueeze"),
}
# By the kind in a model's name: floats against the largest value, and integers in steps.
TOLERANCES = {"float_io": 0.03, "hybrid": 0.03, "fp16_math": 0.03}
TOLERANCES |= {"whole": 5, "whole_float_io": 0.07}  # through a whole quantized model, roundings add up
STEPS = {"aarch64": 2, "armhf": 5}  # there, CpuAcc rounds towards zero


def check(arch, sites, route, folder, least):
    script = load_recipe("pyarmnn").proof.script
    pinned.target_python(
        arch, "3.11", ":".join(map(str, sites)), HERE / "run_cases.py", script, route, folder
    )
    outcomes = {file.stem: json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))}
    ran = {name: ways for name, ways in outcomes.items() if isinstance(ways, dict)}
    wrong = {name: why for name, why in outcomes.items() if str(why).startswith("crashed")}
    tolerances = TOLERANCES | dict.fromkeys(["int8", "uint8"], STEPS[arch])
    for name, ways in ran.items():
        if not all(error <= tolerances.get(name.partition(".")[2], 1e-4) for error in ways.values()):
            wrong[name] = ways
    print(
        f"{len(outcomes)} models, {len(ran)} ran, {sum('CpuAcc' in ways for ways in ran.values())} on CpuAcc"
    )
    assert wrong == {}
    assert sum("CpuAcc" in ways for ways in ran.values()) >= least
    return ran


def mobile_block():
    """A dilated depthwise convolution with a bias, and ReLU6 with bounds that have numbers for names."""
    net = onnx_models.Builder()
    x, weights = net.input(net.normal(1, 4, 9, 9, scale=9)), net.normal(8, 1, 3, 3)
    x = net.Conv(x, weights, net.normal(8), group=4, dilations=[2, 2], pads=[2] * 4)
    model, arrays = net.finish(net.Clip(x, 0.0, 6.0))
    for number, constant in enumerate(model.graph.initializer[2:]):
        constant.name = model.graph.node[-1].input[1 + number] = str(345 + number)
    return model, arrays


def constant_on_the_left():
    net = onnx_models.Builder()
    return net.finish(net.MatMul(net.normal(4, 4), net.input(net.normal(4, 4))))


def test_the_onnx_parser_on_onnxs_node_tests(ours, arch, tmp_path):
    for case in (pinned.installed("onnx==1.17.0") / "onnx/backend/test/data/node").iterdir():
        model = onnx.load(case / "model.onnx")
        types = {each.type.tensor_type.elem_type for each in (*model.graph.input[:1], *model.graph.output)}
        if not (
            {node.op_type for node in model.graph.node} <= ONNX_OPERATORS
            and types == {onnx.TensorProto.FLOAT}
        ):
            continue
        first, *constants = map(onnx.load_tensor, sorted(case.glob("*0/input_*.pb")))
        model.graph.initializer.extend(constants)  # as the weights of a real model are
        del model.graph.input[1:]
        outputs = [
            numpy_helper.to_array(onnx.load_tensor(file)) for file in sorted(case.glob("*0/output_*.pb"))
        ]
        onnx.save(model, f"{case.name}.onnx")
        np.savez(
            case.name, in0=numpy_helper.to_array(first), **{f"out{n}": each for n, each in enumerate(outputs)}
        )
    onnx_models.save(mobile_block)
    onnx_models.save(constant_on_the_left)
    ran = check(arch, [ours(arch)], "parser", tmp_path, least=75)
    assert {"mobile_block", "test_clip", "test_leakyrelu", "test_tanh", "test_maxpool_2d_ceil"} <= ran.keys()


@pytest.fixture
def tflite_cases(operator_models, tmp_path):
    real = pinned.installed("mediapipe==0.10.14").rglob("face_detection_short_range.tflite")
    for model in (*operator_models, *real, *CHECKOUT.glob("recipes/tflite/proof/cnn_*.tflite")):
        # The converter gave their REVERSE_V2 two scales. Arm NN converts between them, and TFLite does not.
        if not re.fullmatch(r"(add|sub)\.u?int8", model.stem):
            shutil.copy(model, model.name.replace("cnn_int8", "cnn.float_io"))
    official = [pinned.installed("tflite-runtime==2.14.0"), pinned.installed(NUMPY)]
    pinned.host_python(official, HERE / "write_references.py", tmp_path)
    return tmp_path


def test_the_tflite_parser_against_the_official_runtime(ours, arch, tflite_cases):
    check(arch, [ours(arch)], "parser", tflite_cases, least=85)


def test_our_tflite_wheel_with_the_delegate_against_the_official_runtime(ours, site_of, arch, tflite_cases):
    delegate = ours(arch) / "pyarmnn/lib/libarmnnDelegate.so"
    ran = check(arch, [site_of("tflite", arch)], delegate, tflite_cases, least=140)
    for name in ("cnn_float", "cnn.float_io", "face_detection_short_range"):
        assert list(ran[name]) == ["CpuAcc", "CpuRef"]


def test_the_delegate_gets_none_of_todays_models_wrong(ours, site_of, arch, tmp_path):
    """It was written for TFLite 2.14, whose models had fewer forms of quantization."""
    for file in (CHECKOUT / "tests/recipes/tflite/today/models").iterdir():
        floats = np.load(file.with_suffix(".npz"))["out0"].dtype.kind == "f"
        kind = ("whole_float_io" if floats else "whole") if "static" in file.name else None
        kind = kind or ("hybrid" if re.search("dynamic|blockwise", file.name) else "float")
        shutil.copy(file, f"{file.stem.replace('.', '_')}.{kind}{file.suffix}")
    delegate = ours(arch) / "pyarmnn/lib/libarmnnDelegate.so"
    check(arch, [site_of("tflite", arch)], delegate, tmp_path, least=40)
