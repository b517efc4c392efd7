import dataclasses
import json
import sys
import zipfile
from pathlib import Path

import pytest

import pinned
from wheelforge._util.wheels import install
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.planning import plan_goals
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.targets.target import architectures, find_target

pytestmark = pytest.mark.tflite
RECIPE = load_recipe("tflite")
CASES = Path(__file__).parent / "today/cases"
CPUS = {"aarch64": "cortex-a53", "armhf": "cortex-a9", "x86_64": "Nehalem"}
IN_CI = [(arch, python) for arch in ("aarch64", "armhf") for python in ("3.9", "3.11", "3.13")]
EVERY_PAIR = [
    pytest.param(arch, python, marks=[] if (arch, python) in IN_CI else pytest.mark.slow)
    for arch, target in architectures().items()
    for python in target.pythons()
]


@pytest.mark.parametrize(("arch", "python"), EVERY_PAIR)
def test_the_wheel_is_proved_and_auditwheel_agrees_with_its_tag(tflite, arch, python):
    wheel = tflite(arch, python)
    if (arch, python) == ("aarch64", "3.8"):
        assert wheel.proof == "not run"
    else:
        assert (wheel.proof, wheel.proof_details["cpu"]) == ("passed", CPUS[arch])
        assert wheel.proof_details["system"]["python"].startswith(f"{python}.")
        assert len(wheel.proof_details["runs"]) == 4
    rating = json.loads(pinned.run([sys.executable, "-m", "auditwheel", "show", "--json", wheel.path]))
    assert rating["overall_tag"] == wheel.platform
    assert int(wheel.platform.split("_")[2]) <= 28
    tag = f"cp{python.replace('.', '')}"
    assert wheel.path.name == f"tflite_runtime-2.22.0+snapshot.20260518-{tag}-{tag}-{wheel.platform}.whl"


@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_the_proofs_span_numpy_1_and_2_and_glibc_241(tflite, arch):
    old, new = (tflite(arch, python).proof_details["system"] for python in ("3.9", "3.13"))
    assert (old["numpy"][:2], new["numpy"][:2], new["glibc"]) == ("1.", "2.", "2.41")


def test_every_source_is_credited(tflite):
    with zipfile.ZipFile(tflite("aarch64", "3.11").path) as wheel:
        credited = {name.split("/")[3] for name in wheel.namelist() if "/licenses/" in name}
    sources = set(RECIPE.parts["lite"].sources) - {"neon2sse"}
    assert credited == sources | {"pybind11", "numpy", "gcc-runtime", "glibc-startup"}


RUN_MODELS = """
import runpy, sys, numpy as np
infer = runpy.run_path(sys.argv[1])["infer"]
for model in sys.argv[2:]:
    reference = np.load(model.replace(".tflite", ".npz"))
    for outputs in infer(model, [reference["in0"]]).values():
        print(abs(outputs[0] - reference["out0"]).max())
"""


@pytest.mark.parametrize(
    ("arch", "cpu", "used", "unused"),
    [
        ("armhf", "cortex-a8", [], ["vfma"]),
        ("armhf", "cortex-a7", [], ["vsdot"]),
        # On 32-bit systems, XNNPACK goes by the CPU's model number: this is a Cortex-A76's.
        ("armhf", "max,midr=0x414fd0b1", ["vsdot"], []),
        ("aarch64", "cortex-a53", [], ["sdot", "smmla"]),
        ("aarch64", "cortex-a76", ["sdot"], ["smmla"]),
        ("aarch64", "neoverse-v1", ["smmla"], []),
    ],
)
def test_newer_instructions_run_only_where_the_cpu_has_them(tflite, tmp_path, arch, cpu, used, unused):
    install(tflite(arch, "3.11").path, tmp_path / "site")
    arguments = ["-c", RUN_MODELS, RECIPE.proof.script, *(model.file for model in RECIPE.proof.models)]
    trace = ["-d", "in_asm", "-D", tmp_path / "trace"]
    errors = pinned.target_python(arch, "3.11", tmp_path / "site", *arguments, cpu=cpu, qemu_options=trace)
    tolerances = [model.tolerance for model in RECIPE.proof.models for _ in range(2)]
    assert all(float(error) <= limit for error, limit in zip(errors.split(), tolerances, strict=True))
    executed = (tmp_path / "trace").read_text()
    assert [name for name in used + unused if f" {name}" in executed] == used


LOAD_DELEGATE = """
import sys
from tflite_runtime.interpreter import Interpreter, load_delegate
Interpreter(sys.argv[1], experimental_delegates=[load_delegate(sys.argv[2])]).allocate_tensors()
try:
    Interpreter(sys.argv[1], experimental_delegates=[load_delegate(sys.argv[2], {"refuse": 1})])
except RuntimeError as error:
    print(error)
"""


@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_load_delegate(tflite, unpacked, tmp_path, request, arch):
    compiler = f"{find_target(arch).triple}-gcc"
    source, plugin = request.path.with_name("delegate.c"), tmp_path / "delegate.so"
    pinned.run([compiler, "-shared", "-fPIC", f"-I{unpacked(arch)}/include", source, "-o", plugin])
    install(tflite(arch, "3.11").path, tmp_path / "site")
    model = RECIPE.proof.models[0].file
    assert "refused a model of" in pinned.target_python(
        arch, "3.11", tmp_path / "site", "-c", LOAD_DELEGATE, model, plugin
    )


@pytest.mark.slow
def test_x86_64_python_headers_give_the_same_aarch64_wheel():
    """What building for 3.8 on aarch64 rests on, shown on a version that has both."""
    native = plan_goals(RECIPE, ["aarch64"], ["3.10"], "x86_64")[0][-1].audit.subject
    headers = Tree.named("python-headers-3.10-x86_64", "usr/include/*")
    modules = []
    for bind in (
        native,
        dataclasses.replace(native, python=dataclasses.replace(native.python, headers=headers)),
    ):
        with zipfile.ZipFile(next(pinned.folder_of(bind).iterdir())) as wheel:
            modules.append(wheel.read("tflite_runtime/_pywrap_tensorflow_interpreter_wrapper.so"))
    assert modules[0] == modules[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "cpu"), [("pi5-bookworm", "cortex-a76"), ("pi4-bookworm-32", "cortex-a15")]
)
def test_a_build_tuned_for_a_board(build_in_cache, board, cpu):
    for artifact in build_in_cache("tflite", board=board):
        assert (artifact.proof, artifact.proof_details["cpu"]) == ("passed", cpu)


TRY = """
import sys
from tflite_runtime.interpreter import Interpreter
interpreter = Interpreter(sys.argv[1])
interpreter.allocate_tensors()
for line in sys.argv[2:]:
    try:
        exec(line)
        print("done")
    except (RuntimeError, ValueError) as error:
        print(repr(error))
"""


def test_an_inner_tensor_that_xnnpack_dropped_names_the_option_that_keeps_it(ours):
    read = "interpreter.invoke(); interpreter.get_tensor(interpreter._get_ops_details()[0]['outputs'][0])"
    keep = "interpreter = Interpreter(sys.argv[1], experimental_preserve_all_tensors=True)"
    lines = [read, f"{keep}; interpreter.allocate_tensors(); {read}"]
    output = pinned.target_python(
        "armhf", "3.11", ours("armhf"), "-c", TRY, RECIPE.proof.models[0].file, *lines
    )
    dropped, kept = output.splitlines()
    assert ("experimental_preserve_all_tensors=True" in dropped, kept) == (True, "done")


def test_an_input_smaller_than_a_convolutions_kernel_is_an_error_until_it_is_resized(ours):
    resize = "interpreter.resize_tensor_input(0, [1, 1, 8, 1]); interpreter.allocate_tensors()"
    lines = ["interpreter.invoke()", "interpreter.invoke()", f"{resize}; interpreter.invoke()"]
    output = pinned.target_python(
        "armhf", "3.11", ours("armhf"), "-c", TRY, CASES / "needs_resize.tflite", *lines
    )
    assert [line[:12] for line in output.splitlines()] == ["RuntimeError", "RuntimeError", "done"]


def test_a_model_with_mediapipes_operators_is_proved_from_python_and_c(tflite):
    for python, ways in ((None, 4), ("3.11", 1)):
        runs = tflite("armhf", python, model=CASES / "transpose_conv_bias.tflite").proof_details["runs"]
        assert [run["model"] for run in runs].count("transpose_conv_bias.tflite") == ways


def test_the_record_names_each_upstream_commit(tflite):
    commits = json.loads(Path(f"{tflite('armhf', '3.11').path}.record.json").read_bytes())["commits"]
    assert commits["tensorflow"] == "999d49c10046e240cd5366d349d3a5f6af16a0d4"
    assert commits.keys() == set(RECIPE.parts["lite"].sources) - {"fft2d", "neon2sse"}
