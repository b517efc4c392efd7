import shutil

import numpy as np
import onnx
import pytest
from tflite import TensorType

import pinned
from helpers import CHECKOUT
from tflite_models import custom, one_operator, operator_on, where
from verify.audit.compiling import compiled
from verify.check.making import board, says, told, wheel
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.verify.checking import check
from wheelforge.verify.checking.models import read_all

PROOF = CHECKOUT / "recipes/tflite/proof"
TODAY = CHECKOUT / "tests/recipes/tflite/today"


def runtime(name, version):
    return wheel(name=f"{name}-{version}-py3-none-any", package=name)


@pytest.mark.parametrize(
    ("version", "ir", "verdict"),
    [
        ("1.21.0", 10, "yes"),
        ("1.21.0", 11, "no"),
        ("1.17.3", 9, "yes"),
        ("1.17.3", 10, "no"),
        ("1.17.9", 10, "not known"),
        ("1.17.9", 11, "no"),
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
    assert [model.info.file.name for model in read_all(["models"], Runtimes())] == ["mine.tflite"]


def test_linked_folders_are_searched_once(tmp_path):
    for folder in ("models", "elsewhere"):
        (tmp_path / folder).mkdir()
        one_operator(f"{folder}/{folder}.tflite")
    for link, target in {
        "models/a": "../elsewhere",
        "models/up": "..",
        "elsewhere/back": "../models",
    }.items():
        (tmp_path / link).symlink_to(target)
    assert [model.case.name for model in read_all(["models"], Runtimes())] == [
        "elsewhere.tflite",
        "models.tflite",
    ]


def test_tflite_operators():
    lite, newer = runtime("tflite_runtime", "2.14.0"), one_operator("new.tflite", code={"Version": 99})
    says("yes", "", lite, models=PROOF / "cnn_int8.tflite")
    says("no", "ADD version 99", lite, models=newer)
    says("not known", "--run", runtime("ai_edge_litert", "2.5.1"), models=newer)
    says(
        "not known", "trimmed", runtime("tflite_runtime", "2.14.1+trim.ab"), models=PROOF / "cnn_int8.tflite"
    )
    for name, kind in [("TANH", TensorType.INT32), ("FLOOR_DIV", TensorType.INT64)]:
        model = operator_on("typed.tflite", name, [{"Type": kind}], {"Type": kind})
        says("no", "for which there is no kernel", lite, models=model)
    plain = wheel(name="tflite_runtime-2.14.0-cp311-cp311-linux_armv7l", package="tflite_runtime")
    command = "`wheelforge build tflite --flex --arch armhf --python 3.11`"
    says("no", command, plain, "pi4-bookworm-32", models=PROOF / "flex_erf_roll.tflite")
    says("no", "does not read", runtime("onnxruntime", "1.21.0"), models=newer)
    edge = one_operator("edge.tflite", code=custom("edgetpu-custom-op"))
    says("no", "needs libedgetpu.so.1", lite, board(libraries=()), models=edge)


@pytest.mark.parametrize(
    ("model", "verdicts"),
    [
        ("models/torch_cnn.float", "yes yes yes yes yes yes"),
        ("cases/transformer_dynamic_int8", "no no yes yes ? yes"),
        ("cases/fully_connected_v12", "no no yes yes ? yes"),
        ("models/torch_unet.static_int16", "no no yes yes ? yes"),
        ("models/torch_mlp.dynamic_int4_tensorwise", "? ? yes yes ? yes"),
        ("cases/transpose_conv_bias", "? ? yes yes ? yes"),
        ("cases/custom_in_second_signature", "? ? ? ? ? ?"),
        ("cases/tanh_float64", "no no no no no ?"),
        ("newer/add_v6", "no no no no no ?"),
        ("newer/block_shape_fully_connected", "no no no no no ?"),
        ("newer/torch_cnn.dynamic_int2", "no no no no no no"),
        ("newer/multi_axis_embedding_lookup", "no no no no no no"),
    ],
)
def test_each_kind_of_wheel_is_held_to_its_own_release(model, verdicts):
    wheels = [runtime("tflite_runtime", each) for each in ("2.14.0", "2.14.1", "2.22.0+snapshot.20260518")]
    wheels += [runtime("ai_edge_litert", each) for each in ("2.1.5+wheelforge", "1.4.0", "2.5.1")]
    found = [told(each, models=TODAY / f"{model}.tflite")[0] for each in wheels]
    assert " ".join(found).replace("not known", "?") == verdicts


@pytest.mark.tflite
def test_our_wheel_runs_a_model_and_is_held_to_its_reference(tflite):
    file, model = tflite("aarch64", "3.11").path, shutil.copy(PROOF / "cnn_float.tflite", "wrong.tflite")
    says("no", "Select TensorFlow ops (Erf, Roll)", file, models=PROOF / "flex_erf_roll.tflite")
    arrays = dict(np.load(PROOF / "cnn_float.npz"))
    np.savez("wrong.npz", **arrays | {"out0": arrays["out0"] + 1})
    models = [PROOF / "cnn_int8.tflite", model, where("empty.tflite")]
    (checked,) = check(file, "pi4-bookworm", models=models, run=True, settings=pinned.SETTINGS).files
    assert checked.ran == ["loaded on cortex-a72", "ran cnn_int8.tflite", "ran empty.tflite"]
    assert [(each.level, each.subject) for each in checked.findings] == [("no", "wrong.tflite")]


@pytest.mark.tflite
@pytest.mark.parametrize(
    ("model", "shape", "verdict", "words"),
    [
        ("two_signatures", None, "yes", ""),
        ("custom_in_second_signature", None, "not known", "MyOp"),
        ("gives_nan", None, "not known", "gives NaN"),
        ("boxes_and_scores", None, "no", "from the reference"),
        ("needs_resize", None, "not known", "--shape t0=1,1,N,1"),
        ("needs_resize", {"t0": [1, 1, 10, 1]}, "yes", ""),
    ],
)
def test_a_run_says_yes_only_to_right_outputs(tflite, model, shape, verdict, words):
    file = tflite("aarch64", "3.11").path
    says(verdict, words, file, models=TODAY / f"cases/{model}.tflite", shape=shape, run=True)


MODULE = """#include <stddef.h>
extern void *PyExc_%s, PyErr_SetString(void *, const char *);
void *PyInit_lazy(void) { PyErr_SetString(PyExc_%s, "%s"); return NULL; }"""


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("kind", "text", "verdict"),
    [
        ("ImportError", "Python version mismatch", "no"),
        ("RuntimeError", "broken", "no"),
        ("ImportError", "cannot import name x from partially initialized module", "not known"),
    ],
)
def test_a_module_that_raises_on_import_is_no_yes(kind, text, verdict):
    file = wheel({"lazy.so": compiled(MODULE % (kind, kind, text))})
    says(verdict, text, file, run=True)


@pytest.mark.toolchain
@pytest.mark.parametrize("package", ["space/inner", "tflite_runtime"])
def test_namespaces_and_a_runtimes_own_module_are_imported(package):
    broken = "__init__.py" if "/" in package else "interpreter.py"
    says("no", "ZeroDivision", wheel({broken: b"1 / 0"}, "demo-1.0-py3-none-any", package=package), run=True)
