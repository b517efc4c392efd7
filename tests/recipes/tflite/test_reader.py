"""The model reader in recipe.py."""

import gzip
import io
import json
import os
import random
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import tflite
from flatbuffers import flexbuffers

import pinned
from helpers import CHECKOUT
from tflite_models import custom, one_operator, residual_network, write
from wheelforge import UsageError
from wheelforge.models import Operator, Quantization, Tensor
from wheelforge.runtimes.inspection.drawing import draw

READER = str(CHECKOUT / "recipes/tflite/recipe.py")
PROOF = CHECKOUT / "recipes/tflite/proof"
SAMPLES = [
    *(PROOF / f"{name}.tflite" for name in ("cnn_int8", "flex_lstm_tensorlist", "flex_unpool_quantized")),
    CHECKOUT / "tests/recipes/tflite/today/newer/block_shape_fully_connected.tflite",
]
read = runpy.run_path(READER)["read"]


def read_bytes(data):
    Path("m").unlink(missing_ok=True)
    Path("m").write_bytes(data)
    return read(Path("m"))


def zipped(name):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(name, "{}")
    return stream.getvalue()


def test_flex_operators_are_found_in_every_subgraph():
    model = read(PROOF / "flex_lstm_tensorlist.tflite")
    flex = {graph.name: [each for each in graph.operators if each.kind == "flex"] for graph in model.graphs}
    assert {name: [each.name for each in found] for name, found in flex.items()} == {
        "main": ["TensorListReserve", "TensorListStack"],
        "while_cond": [],
        "while_body": ["TensorListSetItem"],
    }
    assert json.loads(flex["while_body"][0].details) == {"types": {"element_dtype": [1]}, "calls": False}
    assert model.variants == ("flex",)
    assert read(PROOF / "cnn_int8.tflite").variants == ()


@pytest.mark.parametrize(
    ("code", "name", "kind"),
    [
        ({"DeprecatedBuiltinCode": 3}, "CONV_2D", "built-in"),
        ({"BuiltinCode": 3}, "CONV_2D", "built-in"),
        ({"DeprecatedBuiltinCode": 127, "BuiltinCode": 150}, "GELU", "built-in"),
        ({"DeprecatedBuiltinCode": 127, "BuiltinCode": 209}, "STABLEHLO_CASE", "built-in"),
        ({"DeprecatedBuiltinCode": 127, "BuiltinCode": 999}, "BUILTIN_999", "built-in"),
        (custom("edgetpu-custom-op"), "edgetpu-custom-op", "custom"),
    ],
)
def test_operator_names_versions_and_optional_inputs(code, name, kind):
    file = one_operator("m", code=code | {"Version": 4}, operator={"Inputs": [0, -1, 0]})
    assert read(file).graphs[0].operators == (Operator(name, kind, 4, (0, 0), (1,)),)


def test_a_tensor():
    tensor = {
        "Type": tflite.TensorType.INT4,
        "Shape": [1, 2, 1],
        "ShapeSignature": [-1, 2, -1],
        "Buffer": 1,
        "Quantization": {"Scale": [0.5, 2], "ZeroPoint": [-3, 0]},
    }
    found = read(one_operator("m", tensor=tensor, Buffers=[{}, {"Data": bytes(7)}])).graphs[0].tensors
    assert found == (
        Tensor("x", "int4", (1, 2, 1), (0, 2), Quantization(0.5, -3, 2), 7, "asymmetric per-channel"),
        Tensor("y", "float32", (), (), None, 0),
    )


@pytest.mark.slow
def test_every_type_and_operator_of_literts_schema_has_its_name():
    schema = runpy.run_path(
        pinned.installed("ai-edge-litert==2.5.1") / "ai_edge_litert/schema_py_generated.py"
    )
    for name, number in vars(schema["TensorType"]).items():
        if name.isupper():
            assert read(one_operator("m", tensor={"Type": number})).graphs[0].tensors[0].type == name.lower()
    for name, number in vars(schema["BuiltinOperator"]).items():
        if name.isupper() and name != "CUSTOM":
            assert read(one_operator("m", code={"BuiltinCode": number})).graphs[0].operators[0].name == name


def test_weights_and_options_after_the_flatbuffer():
    options = bytes(flexbuffers.Dumps(["Erf", "*\7\n\1T\x12\x020\2"]))  # T is DT_DOUBLE
    file = one_operator(
        "m",
        code=custom("FlexErf"),
        operator={"LargeCustomOptionsOffset": 1024, "LargeCustomOptionsSize": len(options)},
        tensor={"Buffer": 1},
        Buffers=[{}, {"Offset": 4096, "Size": 3 << 30}],
    )
    file.write_bytes(file.read_bytes().ljust(1024, b"\0") + options)
    os.truncate(file, 4096 + (3 << 30))  # sparse
    [graph] = read(file).graphs
    assert graph.tensors[0].constant_bytes == 3 << 30
    assert json.loads(graph.operators[0].details)["types"] == {"T": [2]}
    os.truncate(file, 4095 + (3 << 30))
    with pytest.raises(UsageError, match="truncated"):
        read(file)


def test_weights_take_no_memory():
    def peak_kilobytes(weight_bytes):
        code = "import wheelforge; wheelforge.inspect('m.tflite'); print(open('/proc/self/status').read())"
        residual_network("m.tflite", 1000, weight_bytes)
        return int(subprocess.check_output([sys.executable, "-c", code]).split(b"VmHWM:")[1].split()[0])

    assert peak_kilobytes(64_000) - peak_kilobytes(16) < 16_000  # of 48 MB


def test_appended_metadata_is_valid():
    file = PROOF / "cnn_int8.tflite"
    assert read_bytes(file.read_bytes() + zipped("labels.txt")).graphs == read(file).graphs


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped("metadata.json"), "a Keras model. Convert"),
        (zipped("model.tflite"), "a zip archive. Unpack"),
        (gzip.compress(b"model", mtime=0), "a gzip archive. Unpack"),
        (b"\x89HDF\r\n\x1a\n", "Keras .h5 model. Convert"),
        (b"\x08\x01\x12\xa4\x9b\x03\n", "a SavedModel. Convert"),
        (b"\x08\x08\x12\x07pytorch", "an ONNX model. Use"),
        (b"\x1c\0\0\0TF", "lacks the mark TFL3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(data, message):
    with pytest.raises(UsageError, match=message):
        read_bytes(data)


@pytest.mark.parametrize(
    "change",
    [
        {"operator": {"Inputs": [2]}},
        {"operator": {"Outputs": [-2]}},
        {"operator": {"OpcodeIndex": 1}},
        {"tensor": {"Buffer": 1}},
        {"graph": {"Outputs": [2]}},
        {"Subgraphs": []},
        {"code": custom("FlexErf")},
        {"code": custom("FlexErf"), "operator": {"CustomOptions": b"\xff" * 9}},
    ],
    ids=str,
)
def test_bad_references(change):
    with pytest.raises(UsageError, match="truncated or damaged"):
        read(one_operator("m", **change))


@pytest.mark.parametrize(
    "last",
    [
        {"Buffers": [{"Data": bytes(64)}]},
        {"Description": "seven.."},
        {"Metadata": [{"Name": "seven.."}]},
        {"Subgraphs": [{"Operators": [{"BuiltinOptions": {"NewShape": [1]}, "BuiltinOptionsType": 17}]}]},
        {"Subgraphs": [{"Tensors": [{"Quantization": {"Min": [1]}}]}]},
    ],
    ids=["weights", "description", "metadata", "options", "range"],
)
def test_one_missing_byte_is_noticed_whatever_ends_the_file(last):
    whole = write("whole", **last | {"OperatorCodes": [{}], "Subgraphs": [{}]} | last)
    read(whole)
    with pytest.raises(UsageError, match="truncated"):
        read_bytes(whole.read_bytes()[:-1])


@pytest.mark.parametrize("file", SAMPLES[:3], ids=lambda file: file.stem)
def test_every_truncation_is_refused(file):
    data = file.read_bytes()
    for size in [*random.Random(0).sample(range(8, len(data) - 40), 60), *range(len(data) - 40, len(data))]:
        with pytest.raises(UsageError, match="truncated"):
            read_bytes(data[:size])


@pytest.mark.parametrize("file", SAMPLES, ids=lambda file: file.stem)
def test_a_mutated_model_is_refused_or_can_be_drawn(file):
    chance, refused = random.Random(0), 0
    for _ in range(150):
        data = bytearray(file.read_bytes())
        for place in chance.sample(range(len(data)), 3):
            data[place] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        try:
            for graph in read_bytes(data).graphs:
                draw(graph)
        except UsageError:
            refused += 1
    assert 0 < refused < 150


@pytest.mark.parametrize(
    ("graphs", "limit"),
    [
        ([{"Tensors": [{}] * 1000}] * 501, "500,000 operators"),
        ([{"Tensors": [{"Name": "x" * (1 << 20)}] * 300}], "256 MiB"),
    ],
    ids=["count", "bytes"],
)
def test_the_limits_count_shared_tables_each_time(graphs, limit):
    with pytest.raises(UsageError, match=f"limit of {limit}"):
        read(write("m", Subgraphs=graphs, Buffers=[{"Data": bytes(3 << 20)}]))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tflite", None)
    with pytest.raises(UsageError, match="pip install tflite"):
        runpy.run_path(READER)
