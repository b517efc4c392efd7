"""ONNX's backend node tests: our wheels under QEMU against Microsoft's x86-64 wheel."""

import json
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import pinned
from wheelforge.runtimes.model_files import needs_of, read_models
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.runtimes.sources import source_step

pytestmark = pytest.mark.slow
RUN = Path(__file__).with_name("run_node_tests.py")
# The tests that Microsoft's wheel passes and ours does not. docs/onnxruntime.md explains each.
DIFFERENCES = {"aarch64": set(), "armhf": set(), "x86_64": set()}


def plain(value):
    if not isinstance(value, np.ndarray):
        return value and [plain(each) for each in value]
    data = value.ravel().tolist() if value.dtype == object else value.tobytes().hex()
    return {"type": value.dtype.name, "shape": value.shape, "data": data}


def values(folder, side, declared):
    readers = {
        "tensor_type": lambda data: numpy_helper.to_array(onnx.TensorProto.FromString(data)),
        "sequence_type": lambda data: numpy_helper.to_list(onnx.SequenceProto.FromString(data)),
        "optional_type": lambda data: numpy_helper.to_optional(onnx.OptionalProto.FromString(data)),
    }
    files = [folder / f"test_data_set_0/{side}_{n}.pb" for n in range(len(declared))]
    return {
        each.name: plain(readers[each.type.WhichOneof("value")](file.read_bytes()))
        for each, file in zip(declared, files, strict=True)
    }


@pytest.fixture(scope="module")
def cases(node_tests, tmp_path_factory):
    found = {}
    for folder in node_tests:
        graph = onnx.load(folder / "model.onnx").graph
        inputs, outputs = values(folder, "input", graph.input), values(folder, "output", graph.output)
        found[folder.name] = {
            "model": str(folder / "model.onnx"),
            "inputs": inputs,
            "outputs": [*outputs.values()],
        }
    (file := tmp_path_factory.mktemp("cases") / "cases.json").write_text(json.dumps(found))
    return file


@pytest.fixture(scope="module")
def official_failures(official, cases):
    failures = json.loads(pinned.host_python(official, RUN, cases))
    assert sum(failure is None for failure in failures.values()) > 1000
    return failures


@pytest.mark.parametrize(
    ("arch", "cpu"),
    [("aarch64", "cortex-a53"), ("aarch64", "neoverse-v1"), ("armhf", "cortex-a9"), ("x86_64", "Nehalem")],
)
def test_our_wheel_passes_what_the_official_one_passes(ours, cases, official_failures, arch, cpu):
    failures = json.loads(pinned.target_python(arch, "3.11", ours(arch), RUN, cases, cpu=cpu))
    differing = {name: why for name, why in failures.items() if bool(why) != bool(official_failures[name])}
    passed = [sum(why is None for why in side.values()) for side in (failures, official_failures)]
    print(f"{cpu}: ours passes {passed[0]} of {len(failures)}, and the official wheel {passed[1]}")
    print(
        json.dumps(
            {name: why or f"official: {official_failures[name]}" for name, why in differing.items()}, indent=1
        )
    )
    assert {name for name, why in differing.items() if why} == DIFFERENCES[arch]


def test_the_check_before_compiling_agrees_with_the_runtime(node_tests, official_failures):
    recipe = load_recipe("onnxruntime")
    source = pinned.folder_of(source_step("onnxruntime", recipe.sources["onnxruntime"], "x86_64"))
    checker = runpy.run_path(str(recipe.models.checker / "check.py"))
    models = read_models(recipe, [folder / "model.onnx" for folder in node_tests])
    refused = {each.file.parent.name for each in models if checker["check"](needs_of([each]), source)[0]}
    assert {"test_bernoulli_expanded", "test_deform_conv_with_mask_bias"} <= refused
    assert [name for name in refused if not official_failures[name]] == []
