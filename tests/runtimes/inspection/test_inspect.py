import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tflite

import wheelforge
from helpers import CHECKOUT, append, cli, edit
from tflite_models import custom, one_operator, write
from wheelforge.runtimes.inspection import OperatorUse, QuantizedTensors, drawing

PROOF = CHECKOUT / "recipes/tflite/proof"
TODAY = CHECKOUT / "tests/recipes/tflite/today"


@pytest.fixture
def second_recipe(tiny):
    """The tiny recipe, with a reader that takes the files that start with `tiny`."""
    append(tiny / "recipe.toml", '[models]\nsuffix = ".txt"\nreader = "reader.py"\nchecker = "core"')
    (tiny / "reader.py").write_text(
        "from wheelforge import UsageError, models\n"
        "def read(file):\n"
        "    if not file.read_bytes().startswith(b'tiny'):\n"
        "        raise UsageError('not tiny')\n"
        "    return models.ModelInfo(file, (models.Graph('', (), (), (), ()),), ())\n"
    )
    return tiny


def test_the_report():
    shutil.copy(PROOF / "flex_lstm_tensorlist.tflite", "Ann's lstm.tflite")
    lines = [" ".join(line.split()) for line in cli("inspect", "Ann's lstm.tflite").stdout.splitlines()]
    assert lines[0] == "Ann's lstm.tflite: tflite model, 12.0 kB, 39 operators in 3 graphs"
    assert lines[lines.index("Inputs:") + 1] == "serving_default_input_1:0 float32 [?, 5, 4]"
    assert lines[lines.index("Built-in operators:") + 1] == "ADD x6 version 1"
    assert lines[lines.index("Flex operators:") + 1] == "TensorListReserve x1 version 1"
    command = shlex.split(lines[lines.index("Build for it:") + 1])
    assert command == ["wheelforge", "build", "tflite", "--flex", "--model", "Ann's lstm.tflite"]


def test_json():
    report = json.loads(cli("inspect", PROOF / "cnn_int8.tflite", "--json", "--html", "m.html").stdout)
    assert (report["format"], report["variants"], report["outputs"][0]["shape"]) == (1, [], [1, 5])
    assert {"constant": True, "type": "int8", "scheme": "per channel", "count": 2} in report["quantization"]
    assert {"kind": "built-in", "name": "CONV_2D", "versions": [3], "count": 1} in report["operators"]


def test_every_signature_is_listed():
    model = TODAY / "cases/custom_in_second_signature.tflite"
    text = " ".join(cli("inspect", model, "--html", "m.html").stdout.split())
    assert "Signature decode, in graph 1: in x float32 [1, 6] out y float32 [1, 6]" in text
    assert "only with a kernel for MyOp" in text
    assert 'Signature decode, in <a href="#g1">' in Path("m.html").read_text()
    found = json.loads(cli("inspect", model, "--json").stdout)["signatures"]
    assert [(each["name"], each["graph"], each["inputs"][0]["name"]) for each in found] == [
        ("encode", 0, "x"),
        ("decode", 1, "x"),
    ]


@pytest.mark.parametrize("name", ["fully_connected_v12", "transpose_conv_bias", "cnn_dynamic_int4"])
def test_the_default_build_is_offered_for_what_it_runs(name):
    found = wheelforge.inspect(shutil.copy(TODAY / f"cases/{name}.tflite", "m.tflite"))
    assert (found.command, found.problems, found.foreign) == (
        "wheelforge build tflite --model m.tflite",
        [],
        [],
    )


@pytest.mark.parametrize(
    ("name", "cause", "way_out"),
    [
        ("newer/torch_cnn.dynamic_int2", "CONV_2D on float32 with per-channel int2", "dynamic_wi8_afp32"),
        ("newer/multi_axis_dequantize", "multi-axis int8", "dynamic_wi8_afp32"),
        ("newer/torch_half_precision.float", "ADD version 6", "model.float()"),
        ("newer/float8_e5m2_weights", "float8_e5m2", "computes in float32"),
        ("cases/tanh_float64", "TANH on float64", "computes in float32"),
        ("../flex/refused/outside_allowlist", "MatrixSolve", "allow_custom_ops"),
    ],
)
def test_where_no_build_will_do_there_is_a_way_out_and_no_command(name, cause, way_out):
    text = cli("inspect", TODAY / f"{name}.tflite", "--html", "m.html").stdout
    for report in (text, Path("m.html").read_text()):
        assert (cause in report, way_out in report, "wheelforge build" in report) == (True, True, False)


def test_blockwise_weights_count_as_quantized():
    found = wheelforge.inspect(TODAY / "models/torch_mlp.blockwise32_int4.tflite").quantization
    assert ("int4", "blockwise") in [(each.type, each.scheme) for each in found]


def test_versions_and_half_precision_are_summed_over_graphs():
    half = {"Type": tflite.TensorType.FLOAT16, "Buffer": 1}
    graphs = [{"Operators": [{"OpcodeIndex": code}], "Tensors": [half]} for code in (0, 1, 0)]
    codes = [{"Version": 2}, {"Version": 1}]
    found = wheelforge.inspect(
        write("m", OperatorCodes=codes, Subgraphs=graphs, Buffers=[{}, {"Data": b"00"}])
    )
    assert found.operators == [OperatorUse("built-in", "ADD", [1, 2], 3)]
    assert found.quantization == [QuantizedTensors(True, "float16", "half precision", 3)]


def test_the_suffix_picks_the_recipe_and_any_other_tries_each(second_recipe):
    for name in ("tiny.bin", "tiny.TFLITE"):
        Path(name).write_text("tiny model")
    Path("neither.bin").write_text("neither")
    assert wheelforge.inspect("tiny.bin", recipe=second_recipe).recipe == "tiny"
    assert wheelforge.inspect(one_operator("m.bin"), recipe=second_recipe).recipe == "tflite"
    with pytest.raises(wheelforge.UsageError, match="not a TFLite model"):
        wheelforge.inspect("tiny.TFLITE", recipe=second_recipe)
    with pytest.raises(wheelforge.UsageError, match=r"(?s)^not tiny\n  .*not a TFLite model"):
        wheelforge.inspect("neither.bin", recipe=second_recipe)


def test_trimming_is_offered_where_the_recipe_has_it(second_recipe):
    Path("m.txt").write_text("tiny")
    assert wheelforge.inspect("m.txt", recipe="tiny").trimmed_command is None
    (second_recipe / "variants").mkdir(exist_ok=True)
    (second_recipe / "variants/trim.toml").touch()
    found = wheelforge.inspect("m.txt", recipe="tiny")
    assert found.trimmed_command == "wheelforge build tiny --model m.txt --trim"


def test_a_users_reader_comes_first_and_the_command_builds_that_recipe(second_recipe):
    edit(second_recipe / "recipe.toml", '".txt"', '".tflite"')
    second_recipe.rename("my runtime")
    Path("m.tflite").write_text("tiny")
    found = json.loads(cli("inspect", "m.tflite", "--recipe", "my runtime", "--json").stdout)
    assert found["command"] == "wheelforge build 'my runtime' --model m.tflite"
    plan = cli(*shlex.split(found["command"])[1:], "--arch=aarch64", "--python=3.11", "--dry-run", "--json")
    assert (plan.returncode, json.loads(plan.stdout)["recipe"], found["recipe"]) == (0, "tiny", "tiny")


def test_a_folder_is_not_mistaken_for_the_built_in_recipe_of_its_name(second_recipe):
    Path("m.txt").write_text("tiny")
    found = wheelforge.inspect("m.txt", recipe=second_recipe.rename("tflite"))
    assert found.command == "wheelforge build ./tflite --model m.txt"


def test_no_command_is_offered_for_a_variant_that_the_recipe_lacks(tiny):
    edit(tiny / "recipe.toml", "[core]", 'models-of = ["tflite"]\n[core]')
    found = wheelforge.inspect(PROOF / "flex_erf_roll.tflite", recipe=tiny)
    assert (found.command, found.problems) == (None, ["It needs flex, which tiny lacks. Add that variant."])
    assert "build litert --flex" in wheelforge.inspect(found.model, recipe="litert").command


def test_a_recipe_that_cannot_read_is_refused(second_recipe):
    Path("m.txt").write_text("tiny")
    (second_recipe / "reader.py").write_text("")
    for recipe, message in [
        (second_recipe, "has no function `read`"),
        (CHECKOUT / "tests/tiny", r"tiny reads no models. Add \[models\]"),
        ("gone", "Unknown recipe 'gone'"),
        ("", "path is empty"),
    ]:
        with pytest.raises(wheelforge.UsageError, match=message):
            wheelforge.inspect("m.txt", recipe=recipe)


def test_a_folder_of_models_is_refused():
    done = cli("inspect", PROOF)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Name one" in done.stderr


def test_a_page_takes_the_place_of_an_earlier_one():
    for name in ("first.tflite", "second.tflite"):
        one_operator(name)
        wheelforge.inspect(name, html="m.html")
        assert f"<title>{name}" in Path("m.html").read_text()


def test_names_cannot_drive_the_terminal_or_break_its_encoding():
    one_operator("m.tflite", code=custom("a\x1b[2J\x9b\nb"), tensor={"Name": "\u202e入力"})
    text = cli("inspect", "m.tflite", env=os.environ | {"PYTHONIOENCODING": "latin-1"}).stdout
    assert r"a\x1b[2J\x9b\nb" in text
    assert r"\u202e\u5165\u529b" in text


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("m.tflite", r"would overwrite \S+/m\.tflite"),
        ("soft.html", r"would overwrite \S+/m\.tflite"),
        ("hard.html", "not a page from wheelforge"),
        ("mine.html", "not a page from wheelforge"),
        ("other.tflite", r"would overwrite \S+/other\.tflite"),
        ("other.onnx", r"would overwrite \S+/other\.onnx"),
        ("pipe", "not a regular file"),
        ("", "not a regular file"),
        ("gone/m.html", "Cannot write gone/m.html"),
    ],
)
def test_where_the_page_cannot_go(target, message):
    one_operator("m.tflite")
    one_operator("other.tflite")
    Path("other.onnx").write_text("A model")
    Path("mine.html").write_text("<!doctype html>\n<p>My own page")
    Path("soft.html").symlink_to("m.tflite")
    Path("hard.html").hardlink_to("m.tflite")
    os.mkfifo("pipe")
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.inspect("m.tflite", html=target)


def test_an_interrupted_page_leaves_the_old_one(monkeypatch):
    def interrupt(graph):
        raise KeyboardInterrupt

    wheelforge.inspect(PROOF / "cnn_int8.tflite", html="m.html")
    old = Path("m.html").read_text()
    monkeypatch.setattr(drawing, "draw", interrupt)
    with pytest.raises(KeyboardInterrupt):
        wheelforge.inspect(PROOF / "cnn_int8.tflite", html="m.html")
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"m.html": old}


def test_other_commands_do_not_import_the_reader_or_the_templates():
    code = "import sys, wheelforge.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"tflite", "flatbuffers", "numpy", "jinja2"}.isdisjoint(loaded)
