"""Trimmed builds for armhf, as their users meet them."""

import functools
import json
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import pinned
import tflite_models
import wheelforge
from helpers import CHECKOUT
from tflite_models import custom
from wheelforge._util.elf import parse_elf
from wheelforge._util.wheels import install

pytestmark = pytest.mark.tflite
HERE, RECIPE = Path(__file__).parent, CHECKOUT / "recipes/tflite"
SAMPLES = sorted(RECIPE.glob("proof/flex_*.tflite"))
ROLL = RECIPE / "proof/flex_erf_roll.tflite"
one_operator = functools.partial(tflite_models.one_operator, Buffers=[{}])


@pytest.fixture(scope="module")
def for_one_model(built):
    """The litert recipe's tests link the same core."""
    return built("armhf", ROLL, trim=True)


@pytest.fixture(scope="module")
def for_all_samples(built, multi_add, tmp_path_factory):
    folder = tmp_path_factory.mktemp("my modèls")
    shutil.copyfile(ROLL, folder / "no reference.tflite")
    one_operator(folder / "edge.tflite", code=custom("edgetpu-custom-op"))
    shutil.copyfile(HERE / "models/flex_any_batch.tflite", folder / "resizable.tflite")
    # x / x, in integers, which zeros would not do for.
    whole = {"Type": 2, "Shape": [1]}
    graph = {"Tensors": [whole, dict(whole)]}
    one_operator(
        folder / "divides.tflite", code={"BuiltinCode": 90}, operator={"Inputs": [0, 0]}, graph=graph
    )
    return built("armhf", *SAMPLES, multi_add, HERE / "models/flex_any_batch.tflite", folder, trim=True)


@pytest.fixture(params=["for_one_model", pytest.param("for_all_samples", marks=pytest.mark.slow)])
def trimmed(request):
    return request.getfixturevalue(request.param)


def python(site, program, *arguments):
    return pinned.target_python("armhf", "3.11", site, "-c", program, *arguments)


def test_a_flex_model_is_proved_from_python_and_c(for_one_model):
    for artifact, ways in ((for_one_model.wheel, 2), (for_one_model.archive, 4)):
        proof = artifact.proof_details
        assert (artifact.proof, proof["cpu"]) == ("passed", "cortex-a9")
        assert [run["model"] for run in proof["runs"]] == [ROLL.name] * ways
        assert ".flex.trim." in artifact.path.name


@pytest.mark.slow
def test_each_model_is_held_to_its_reference_or_is_said_not_to_be(for_all_samples):
    trimmed = for_all_samples
    held = {model.name for model in SAMPLES} | {"multi_add_flex.bin"}
    held |= {"no reference.tflite", "resizable.tflite", "divides.tflite"}
    for artifact, more in ((trimmed.wheel, {"flex_any_batch.tflite"}), (trimmed.archive, set())):
        proof = artifact.proof_details
        assert (artifact.proof, proof["cpu"]) == ("passed", "cortex-a9")
        assert {run["model"] for run in proof["runs"]} == held | more
        reasons = {each["model"]: each["reason"] for each in proof["not_run"]}
        assert "'edgetpu-custom-op'" in reasons["edge.tflite"]
    assert len({run["way"] for run in trimmed.archive.proof_details["runs"]}) == 4


LOAD = """
import sys
from tflite_runtime.interpreter import Interpreter
for model in sys.argv[1:]:
    try:
        Interpreter(model).allocate_tensors()
        print("loaded")
    except (ValueError, RuntimeError) as error:
        print(repr(str(error)))
"""


def test_what_was_cut_says_to_rebuild_with_the_model(trimmed):
    """A built-in operator, a TensorFlow operator, one type of a kept one, and a custom one of TFLite's."""
    Path("double.tflite").write_bytes(ROLL.read_bytes().replace(b"\n\1T\x12\x020\1", b"\n\1T\x12\x020\2"))
    one_operator("sin.tflite", code={"BuiltinCode": 66})
    one_operator("mfcc.tflite", code=custom("Mfcc"))
    Path("other.tflite").write_bytes(ROLL.read_bytes().replace(b"Erf", b"Tan"))
    cut = {
        "sin.tflite": "SIN",
        "other.tflite": "Tan",
        "double.tflite": "for these types",
        "mfcc.tflite": "Mfcc",
    }
    for line, name in zip(python(trimmed.site, LOAD, *cut).splitlines(), cut.values(), strict=True):
        assert name in line
        assert "ebuild with this model: wheelforge build tflite --model MODEL" in line


def test_a_run_logs_nothing_but_the_delegates_notices(trimmed):
    program = "import os; os.dup2(1, 2)" + LOAD
    models = [model for model in trimmed.models if model in SAMPLES]
    lines = python(trimmed.site, program, *models).splitlines()
    assert (
        [line for line in lines if line and not line.startswith("INFO: ")] == ["loaded"] * len(models) != []
    )


def test_only_the_public_api_is_exported_and_auditwheel_agrees_with_the_tag(trimmed):
    exported = set()
    for library in trimmed.site.glob("tflite_runtime/*.so"):
        with library.open("rb") as stream:
            exported |= {symbol.name for symbol in parse_elf(stream.read()).symbols if symbol.defined}
    assert exported == {
        "PyInit__pywrap_tensorflow_interpreter_wrapper",
        "TF_AcquireFlexDelegate",
        "TfLiteFlexListKernels",
    }
    rating = json.loads(
        pinned.run([sys.executable, "-m", "auditwheel", "show", "--json", trimmed.wheel.path])
    )
    assert rating["overall_tag"] == trimmed.wheel.platform


def test_the_cut_kernels_are_gone_from_the_files(trimmed, unpacked):
    for name in ("libtensorflowlite.so", "libtensorflowlite_c.so"):
        assert b"kernels/svdf.cc" in (unpacked("armhf") / "lib" / name).read_bytes()
        assert b"kernels/svdf.cc" not in (trimmed.prefix / "lib" / name).read_bytes()
    assert b"kernels/svdf.cc" not in next(trimmed.site.rglob("_pywrap*")).read_bytes()


def test_the_stand_alone_library_gives_a_plain_wheel_flex(trimmed, tflite):
    install(tflite("armhf", "3.11").path, Path("plain").resolve())
    assert "Rebuild with this model" in python("plain", LOAD, ROLL)
    library = trimmed.prefix / "lib/libtensorflowlite_flex.so"
    assert (
        python("plain", f"import ctypes; ctypes.CDLL('{library}', ctypes.RTLD_GLOBAL)" + LOAD, ROLL)
        == "loaded\n"
    )


@pytest.mark.parametrize(
    ("compiler", "source", "package"),
    [("gcc", "infer.c", "tensorflowlite_c"), ("g++", "infer.cc", "tensorflowlite")],
)
def test_flex_needs_no_linker_trick_with_gcc(trimmed, compiler, source, package):
    config = trimmed.prefix / f"lib/pkgconfig/{package}.pc"
    flags = shlex.split(pinned.run(["pkg-config", "--cflags", "--libs", config]))
    command = [f"arm-linux-gnueabihf-{compiler}", "-Wl,--as-needed", RECIPE / "examples" / source]
    pinned.run([*command, *flags, "-o", "infer"])
    reference = np.load(ROLL.with_suffix(".npz"))
    reference["in0"].tofile("in")
    root = Path("/usr/arm-linux-gnueabihf")
    env = {"LD_LIBRARY_PATH": f"{trimmed.prefix}/lib:{root}/lib"}
    pinned.emulate("armhf", root, ["./infer", ROLL, "in", "out"], env=env)
    np.testing.assert_allclose(np.fromfile("out", np.float32), reference["out0"].ravel(), atol=1e-5)


def test_a_wrong_answer_is_not_delivered(shared_cache):
    shutil.copyfile(ROLL, "model.tflite")
    reference = np.load(ROLL.with_suffix(".npz"))
    np.savez("model.npz", in0=reference["in0"], out0=reference["out0"] + np.float32(0.1))
    settings = wheelforge.load_settings(cache=shared_cache)
    with pytest.raises(wheelforge.BuildError, match=r"is 0\.1 from the reference.*Check model\.npz"):
        wheelforge.build(
            "tflite", arch="armhf", python="3.11", model="model.tflite", trim=True, settings=settings
        )
    assert not list(Path("dist").iterdir())
