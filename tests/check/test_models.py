import runpy
import shutil
import tomllib

import numpy as np
import onnx
import pytest
from check.making import board, says, wheel

import pinned
from helpers import CHECKOUT
from tflite_models import custom, one_operator
from wheelforge.checking import check
from wheelforge.checking.models import read_all
from wheelforge.planning import plan_goals
from wheelforge.recipe import load_recipe
from wheelforge.step import in_order

PROOF = CHECKOUT / "recipes/tflite/proof"


def runtime(name, version):
    return wheel(name=f"{name}-{version}-py3-none-any", package=name)


@pytest.mark.parametrize(
    ("version", "ir", "verdict"),
    [
        ("1.21.0", 10, "yes"),
        ("1.21.0", 11, "no"),
        ("1.17.3", 9, "yes"),
        ("1.17.3", 10, "not known"),
        ("1.17.3", 11, "no"),
    ],
)
def test_an_onnx_format_is_held_to_the_wheels_version(version, ir, verdict):
    model = onnx.load(CHECKOUT / "recipes/onnxruntime/proof/cnn_float.onnx")
    model.ir_version = ir
    onnx.save(model, "m.onnx")
    words = {"yes": "", "no": f"IR version {ir} is too new", "not known": "--run"}[verdict]
    says(verdict, words, runtime("onnxruntime", version), models="m.onnx")


def test_hidden_folders_are_not_searched_for_models(tmp_path):
    (tmp_path / "models/.venv").mkdir(parents=True)
    one_operator("models/mine.tflite")
    one_operator("models/.venv/theirs.tflite")
    assert [model.info.file.name for model in read_all(["models"])] == ["mine.tflite"]


def test_tflite_operators():
    lite, newer = runtime("tflite_runtime", "2.14.0"), one_operator("new.tflite", code={"Version": 99})
    says("yes", "", lite, models=PROOF / "cnn_int8.tflite")
    says("no", "ADD version 99", lite, models=newer)
    says("not known", "--run", runtime("ai_edge_litert", "1.4.0"), models=newer)
    says(
        "not known", "trimmed", runtime("tflite_runtime", "2.14.1+trim.ab"), models=PROOF / "cnn_int8.tflite"
    )
    says("no", "does not read", runtime("onnxruntime", "1.21.0"), models=newer)
    edge = one_operator("edge.tflite", code=custom("edgetpu-custom-op"))
    says("no", "needs libedgetpu.so.1", lite, board(libraries=()), models=edge)


@pytest.mark.tflite
def test_the_table_of_operators_is_that_of_the_source():
    goals, _ = plan_goals(load_recipe("tflite"), ["aarch64"], ["3.11"], "x86_64")
    (source,) = [step for step in in_order(goals[0].steps) if step.title == "source tensorflow"]
    lacking = runpy.run_path(str(CHECKOUT / "recipes/tflite/operators/check.py"))["check"]
    newest = tomllib.loads((CHECKOUT / "recipes/tflite/board/operators.toml").read_text())["built-in"]
    for more, problems in ((0, 0), (1, len(newest))):
        needs = [
            {"kind": "built-in", "name": name, "version": n + more, "types": []} for name, n in newest.items()
        ]
        assert len(lacking(needs, pinned.folder_of(source))[0]) == problems


@pytest.mark.tflite
def test_our_wheel_runs_a_model_and_is_held_to_its_reference(tflite):
    file, model = tflite("aarch64", "3.11").path, shutil.copy(PROOF / "cnn_float.tflite", "wrong.tflite")
    says("no", "Select TensorFlow ops (Erf, Roll)", file, models=PROOF / "flex_erf_roll.tflite")
    arrays = dict(np.load(PROOF / "cnn_float.npz"))
    np.savez("wrong.npz", **arrays | {"out0": arrays["out0"] + 1})
    models = [PROOF / "cnn_int8.tflite", model]
    (checked,) = check(file, "pi4-bookworm", models=models, run=True, settings=pinned.SETTINGS).files
    assert checked.ran == ["loaded on cortex-a72", "ran cnn_int8.tflite"]
    assert [(each.level, each.subject) for each in checked.findings] == [("no", "wrong.tflite")]
