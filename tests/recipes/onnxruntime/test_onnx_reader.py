"""Reading .onnx files, through `inspect`."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnx_models
import wheelforge
from helpers import cli
from onnx_models import from_text, save
from wheelforge.models import Quantization
from wheelforge.runtimes.recipe_files import load_recipe

CASES = Path(__file__).with_name("cases")
RELU = "g (float[2] x) => (float[2] y) { y = Relu(x) }"


def operators(file):
    return {use.name: (use.kind, use.count) for use in wheelforge.inspect(file).operators}


def with_data(location="weights.bin"):
    Path(location).parent.mkdir(exist_ok=True)
    return save(onnx_models.cnn_float, save_as_external_data=True, location=location, size_threshold=100)


def test_the_proof_models_are_what_their_script_writes():
    for model in load_recipe("onnxruntime").proof.models:
        made, arrays = getattr(onnx_models, model.file.stem)()
        assert onnx.load(model.file) == made
        with np.load(model.reference) as saved:
            for name, array in arrays.items():
                np.testing.assert_allclose(saved[name], array, atol=model.tolerance)


def test_a_quantized_model():
    found = wheelforge.inspect(save(onnx_models.cnn_int8))
    assert (found.recipe, found.problems) == ("onnxruntime", [])
    assert [(each.name, each.type, each.shape) for each in found.inputs] == [
        ("in0", "float32", (1, 3, 16, 16))
    ]
    assert [(each.constant, each.type, each.count) for each in found.quantization] == [
        (False, "uint8", 8),
        (True, "int8", 3),
    ]
    assert found.trimmed_command == "wheelforge build onnxruntime --model cnn_int8.onnx --trim"


def test_free_axes_text_sequences_and_weights_among_the_inputs():
    file = from_text(
        "g (uint8[N, 3, ?] x, string[] s, seq(float[2]) q, float[3] scale) => (float[N, 3, ?] y)"
        "<float[3] scale = {0.5, 1, 2}> { y = DequantizeLinear(x, scale) }"
    )
    x, text, sequence = wheelforge.inspect(file).inputs
    assert (x.shape, x.resizable, x.quantization) == ((1, 3, 1), (0, 2), Quantization(0.5, 0, 3))
    assert (text.type, sequence.type) == ("string", "sequence")


def test_branches_functions_and_other_domains():
    file = from_text(
        """g (bool c, float[2] x) => (float[2] y) {
            a = If(c) <then_branch = t () => (float[2] p) { p = Sin(x) },
                       else_branch = e () => (float[2] q) { q = local.Twice(x) }>
            b = com.microsoft.QuickGelu(a)
            y = vendor.Magic(b)
        }
        <domain: "local", opset_import: ["" : 17]> Twice (v) => (w) { w = Add(v, v) }""",
        opsets='"" : 17, "local" : 1, "vendor" : 1, "com.microsoft" : 1',
    )
    built_in = ["If", "Sin", "Add", "local.Twice", "com.microsoft.QuickGelu"]
    assert operators(file) == dict.fromkeys(built_in, ("built-in", 1)) | {"vendor.Magic": ("custom", 1)}


@pytest.mark.parametrize(
    ("formats", "problems"),
    [
        ({"ir": 10, "opsets": '"" : 22, "ai.onnx.ml" : 5'}, []),
        ({"ir": 14}, []),
        ({"ir": 15}, ["IR version 15 is too new: ONNX Runtime 1.21.0 reads up to 14."]),
        ({"opsets": '"" : 23'}, ["ai.onnx opset 23 is too new"]),
        ({"opsets": '"" : 23, "ai.onnx.ml" : 6'}, ["ai.onnx opset 23", "ai.onnx.ml opset 6"]),
    ],
)
def test_a_format_that_is_too_new_is_reported(formats, problems):
    file = from_text(RELU, **formats)
    assert len(json.loads(cli("inspect", file, "--json").stdout)["problems"]) == len(problems)
    text = cli("inspect", file, "--html", "page.html").stdout
    for report in (text, Path("page.html").read_text()):
        assert all(problem in report for problem in problems)
        assert ("will not load" in report) == bool(problems)
    assert "Flex" not in text


def test_external_data_is_counted_and_named():
    file = with_data("data/weights.bin")
    found = wheelforge.inspect(file)
    assert found.data_files == [Path("data/weights.bin")]
    assert found.bytes == file.stat().st_size + Path("data/weights.bin").stat().st_size
    assert "data/weights.bin" in cli("inspect", file).stdout


def test_other_external_data_is_another_proof():
    def keys():
        return {
            step.step: step.key for step in wheelforge.plan("onnxruntime", python="3.11", model=file).steps
        }

    file = with_data()
    before = keys()
    Path("weights.bin").write_bytes(Path("weights.bin").read_bytes()[::-1])
    assert {step.split()[0] for step, key in keys().items() if key != before[step]} == {"reference", "prove"}


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data.unlink(), "'weights.bin', which is missing"),
        (lambda data: data.write_bytes(data.read_bytes()[:-1]), "weights.bin is cut short"),
    ],
)
def test_harmed_external_data_is_refused(harm, message):
    file = with_data()
    harm(Path("weights.bin"))
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.inspect(file)


@pytest.mark.parametrize("location", ["../weights.bin", "/weights.bin"])
def test_external_data_outside_the_folder_is_refused(location):
    model = onnx.load(file := with_data(), load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    file.write_bytes(model.SerializeToString())
    with pytest.raises(wheelforge.UsageError, match="outside its own folder"):
        wheelforge.inspect(file)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\0\0\0\0ORTM", "Rename it to .ort"),
        (b"\0\0\0\0TFL3", "Use the tflite recipe"),
        (b"hello", "not an ONNX model"),
    ],
)
def test_other_files_are_named(data, message):
    Path("model.onnx").write_bytes(data)
    done = cli("inspect", "model.onnx")
    assert done.returncode == 2
    assert message in done.stderr


def test_ort_format():
    found = wheelforge.inspect(CASES / "matmul.ort")
    assert [(each.name, each.type, each.shape) for each in found.inputs + found.outputs] == [
        ("x", "float32", (1, 4)),
        ("y", "float32", (1, 2)),
    ]
    assert [(use.name, use.versions) for use in found.operators] == [("MatMul", [13])]
    assert found.command.endswith("matmul.ort")
    with pytest.raises(wheelforge.UsageError, match=r"Rename it to \.onnx"):
        wheelforge.inspect(from_text(RELU).rename("model.ort"))


@pytest.mark.parametrize("suffix", [".onnx", ".ort"])
def test_a_cut_file_is_refused_and_a_damaged_one_never_crashes(suffix):
    whole = (CASES / "matmul.ort" if suffix == ".ort" else save(onnx_models.cnn_int8)).read_bytes()
    file = Path("harmed").with_suffix(suffix)
    chance = random.Random(0)
    for length in chance.sample(range(1, len(whole) - 30), 30):
        file.write_bytes(whole[:length])
        with pytest.raises(wheelforge.UsageError, match="truncated"):
            wheelforge.inspect(file)
    refused = 0
    for _ in range(300):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        file.write_bytes(data)
        try:
            wheelforge.inspect(file)
        except wheelforge.UsageError:
            refused += 1
    assert 0 < refused < 300


def test_an_operator_whose_body_cannot_be_made_is_still_listed():
    for schema in onnx.defs.get_all_schemas():
        if schema.has_context_dependent_function and not schema.domain:
            bare = from_text(RELU.replace("Relu", schema.name), opsets=f'"" : {schema.since_version}')
            assert schema.name in operators(bare)


def test_without_the_onnx_package_only_reading_is_refused():
    start = [
        sys.executable,
        "-c",
        "import sys, runpy; sys.modules['onnx'] = None; runpy.run_module('wheelforge')",
    ]
    assert subprocess.run([*start, "build", "onnxruntime", "--dry-run"], capture_output=True).returncode == 0
    done = subprocess.run([*start, "inspect", from_text(RELU)], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install onnx" in done.stderr
