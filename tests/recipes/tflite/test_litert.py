"""The litert recipe: the same core, with the interface of the LiteRT release that it is numbered for."""

import json
from pathlib import Path

import pytest
from packaging.version import Version

import wheelforge
from helpers import CHECKOUT, cli
from pinned import host_python, installed, target_python
from wheelforge.runtimes.recipe_files import load_recipe

HERE, PROOF = Path(__file__).parent, CHECKOUT / "recipes/tflite/proof"
NUMPY, FLATBUFFERS = "numpy==1.26.4", "flatbuffers==25.9.23"


@pytest.mark.parametrize(
    ("request_", "label"),
    [
        ({}, ""),
        ({"flex": True}, ".flex"),
        ({"model": PROOF / "flex_strings.tflite", "trim": True}, ".flex.trim."),
    ],
)
def test_it_compiles_nothing_that_tflite_has_and_delivers_only_wheels(request_, label):
    litert, tflite = (wheelforge.plan(name, python="3.11", **request_) for name in ("litert", "tflite"))
    cores = [[step.key for step in plan.steps if step.phase == "core"] for plan in (litert, tflite)]
    assert cores[0] == cores[1] != []
    assert litert.version.startswith(f"2.1.5+wheelforge{label}")
    assert [file.python for file in litert.files] == ["3.11"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--source", "."], "Give --source to tflite"), (["--builder", "bazel"], "Use --builder cmake")],
)
def test_what_only_tflite_does_is_refused(arguments, message):
    done = cli("build", "litert", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def interface(run, *sites):
    return json.loads(run(sites, HERE / "litert_interface.py"))


def on_armhf(sites, *arguments):
    return target_python("armhf", "3.11", ":".join(map(str, sites)), *arguments)


@pytest.mark.tflite
def test_it_has_all_of_its_releases_interpreter_and_operators_and_not_all_of_the_next(ours):
    found = interface(on_armhf, ours("armhf", "litert"), installed(FLATBUFFERS))
    assert Version(load_recipe("litert").version) == Version("2.1.5")
    own, following = (
        interface(host_python, *map(installed, [f"ai-edge-litert=={release}", NUMPY, FLATBUFFERS]))
        for release in ("2.1.5", "2.1.6")
    )
    assert {"FULLY_CONNECTED 12", "Interpreter.invoke(self)"} <= set(own)
    assert set(own) - set(found) == set()
    assert set(following) - set(found)


BESIDE = """
import sys, warnings, numpy as np
warnings.simplefilter("error")
from ai_edge_litert import interpreter as litert
from tflite_runtime import interpreter as tflite
for module, model in zip((litert, tflite), sys.argv[1:]):
    interpreter = module.Interpreter(model)
    interpreter.allocate_tensors()
    for each in interpreter.get_input_details():
        interpreter.set_tensor(each["index"], np.load(model.replace(".tflite", ".npz"))["in0"])
    interpreter.invoke()
for line in sys.argv[3:]:
    try:
        exec(line)
    except ImportError as error:
        print(error)
"""


@pytest.mark.tflite
def test_it_runs_beside_tflite_runtime_with_no_warning_and_says_what_it_lacks(ours):
    sites = ours("armhf", "litert"), ours("armhf")
    assert not {file.name for file in sites[0].iterdir()} & {file.name for file in sites[1].iterdir()}
    lines = [
        "from ai_edge_litert.compiled_model import CompiledModel",
        "from ai_edge_litert import CompiledModel",
        "import ai_edge_litert.aot.core",
    ]
    errors = on_armhf(sites, "-c", BESIDE, *[PROOF / "cnn_float.tflite"] * 2, *lines).splitlines()
    assert ["is not in wheelforge's build of ai_edge_litert" in error for error in errors] == [True] * 3


@pytest.mark.tflite
def test_each_package_keeps_its_own_flex_library_in_one_process(ours):
    litert, tflite = (PROOF / f"flex_{name}.tflite" for name in ("erf_roll", "strings"))
    sites = ours("armhf", "litert", model=litert, trim=True), ours("armhf", model=tflite, trim=True)
    with pytest.raises(AssertionError, match=r"TensorFlow operator .* is not in this build"):
        on_armhf(sites, "-c", BESIDE, tflite, tflite)
    assert on_armhf(sites, "-c", BESIDE, litert, tflite) == ""


# Each loads sys.argv[1] as the application does, and leaves the output for `image` in `found`.
ULTRALYTICS = """
os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": os.getcwd()}
import torch
from ultralytics.nn.autobackend import AutoBackend
found = AutoBackend(sys.argv[1])(torch.from_numpy(image).permute(0, 3, 1, 2))
"""
BIRDNET = """
from birdnet.core.backends import load_lib_litert_model
interpreter = load_lib_litert_model(pathlib.Path(sys.argv[1]), allocate_tensors=True)
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
interpreter.invoke()
found = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
"""
AROUND = """
import os, pathlib, sys, numpy as np
reference = np.load(sys.argv[1].replace(".tflite", ".npz"))
image = reference["in0"]
{}
print(np.allclose(found, reference["out0"], atol=1e-5), sys.modules["ai_edge_litert"].__version__)
"""
FOR_ULTRALYTICS = ["torch==2.13.0", "matplotlib", "opencv-python-headless", "psutil", "pyyaml", "requests"]
FOR_BIRDNET = ["ordered-set", "pandas", "psutil", "requests", "scipy", "soundfile", "tqdm"]


@pytest.mark.tflite
@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "application", "needs"),
    [
        (ULTRALYTICS, "ultralytics==8.4.190 torchvision==0.28.0", FOR_ULTRALYTICS),
        (BIRDNET, "birdnet==1.3.1", FOR_BIRDNET),
    ],
    ids=["ultralytics", "birdnet"],
)
def test_an_applications_own_code_runs_a_model(ours, code, application, needs):
    sites = [ours("x86_64", "litert"), installed(*needs, options=()), installed(*application.split())]
    output = host_python(sites, "-c", AROUND.format(code), PROOF / "cnn_float.tflite")
    assert output.splitlines()[-1] == "True 2.1.5+wheelforge"
