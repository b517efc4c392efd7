import json
import os
import re
import shutil
import sys
import tarfile
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import pinned
import wheelforge
from helpers import CHECKOUT, cli
from wheelforge.inputs.unpack import Tree
from wheelforge.inputs.unpack.archives import extract
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.runtimes.sources import source_step
from wheelforge.targets.target import find_target

HERE = Path(__file__).parent
RECIPE = load_recipe("pyarmnn")
TFLITE = CHECKOUT / "recipes/tflite/proof"
ARM = ["aarch64", "armhf"]


def test_all_pythons_share_the_core_and_all_targets_the_wrappers():
    plan = wheelforge.plan("pyarmnn", arch="aarch64,armhf,x86_64", python="3.9,3.13")
    compiled = [step.step for step in plan.steps if step.phase == "core"]
    assert sorted(compiled) == [
        f"core pyarmnn {name}"
        for name in ("aarch64", "aarch64 compute", "armhf", "armhf compute", "x86_64", "x86_64 wrappers")
    ]
    assert [file.arch for file in plan.files if not file.python] == ["aarch64", "armhf", "x86_64", "any"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--option", "gpu", "--arch", "x86_64"], "pyarmnn with gpu does not build for x86_64"),
        (["--model", TFLITE / "flex_strings.tflite"], "needs flex, which pyarmnn lacks"),
        (["--version", "20.08"], "Set ARMNN_LIB and ARMNN_INCLUDE"),
        (["--python", "3.8"], "The nearest is 3.9"),
    ],
)
def test_bad_requests_are_refused_before_any_download(arguments, message):
    done = cli("build", "pyarmnn", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not Path("cache").exists()


@pytest.mark.slow
@pytest.mark.parametrize("arch", RECIPE.architectures)
def test_every_wheel_is_proved_with_each_backend_alone(build, arch):
    _, *wheels, _ = build(arch=arch, python=RECIPE.pythons_on(find_target(arch)))
    backends = ["CpuAcc", "CpuRef"] if arch in ARM else ["CpuRef"]
    for wheel in wheels:
        assert int(re.match(r"manylinux_2_(\d+)", wheel.platform)[1]) <= 28
        runs = [(run["model"], run["way"]) for run in wheel.proof_details["runs"]]
        assert runs == [(model.file.name, way) for model in RECIPE.proof.models for way in backends]
    assert {wheel.proof_details["system"]["numpy"][0] for wheel in wheels} == {"1", "2"}


@pytest.mark.slow
@pytest.mark.parametrize(("arch", "python"), [("aarch64", "3.11"), ("armhf", "3.13")])
def test_upstreams_suite(build, arch, python, tmp_path):
    source = pinned.folder_of(source_step("armnn", RECIPE.sources["armnn"], "x86_64"))
    shutil.copytree(source / "python/pyarmnn", "upstream", ignore=shutil.ignore_patterns("src", "tox.ini"))
    extract(build(arch=arch, python=python)[1].path, site := tmp_path / "site")
    sites = f"{site}:{pinned.installed('pytest==8.3.5', options=())}"
    pinned.target_python(arch, python, sites, HERE / "run_upstream_tests.py", "upstream/test", "report.json")
    outcomes = json.loads(Path("report.json").read_text())
    print(Counter(outcomes.values()))
    assert {name: why for name, why in outcomes.items() if why not in ("passed", "skipped", "no data")} == {}
    not_run = Counter(re.search(r"test_\w+", name)[0] for name, why in outcomes.items() if why == "no data")
    documented = re.findall(
        r"\| `(test_\w+).py` \| (\d+) \| (\d+) \|", (CHECKOUT / "docs/armnn.md").read_text()
    )
    assert not_run == {name: int(counts[ARM.index(arch)]) for name, *counts in documented}
    assert Counter(outcomes.values())["passed"] > 750


@pytest.mark.slow
def test_your_own_models_of_both_formats(build, operator_models):
    models = {file.stem: file for file in operator_models}
    onnx_model = shutil.copy(RECIPE.proof.models[-1].file, "no suffix")
    wheel = build(model=[models["sum.int8"], onnx_model])[1]
    runs = {(run["model"], run["way"]) for run in wheel.proof_details["runs"]}
    assert {("sum.int8.tflite", "CpuAcc with CpuRef"), ("no suffix", "CpuAcc")} <= runs
    with pytest.raises(wheelforge.BuildError, match=r"Arm NN cannot run conv_grouped.float.tflite"):
        build(model=models["conv_grouped.float"])


@pytest.mark.slow
def test_the_wheel_has_the_licences_of_all_that_it_bundles(ours):
    components = {file.name.split(".")[1] for file in ours("aarch64").glob("*.dist-info/LICENSE.*")}
    assert components >= {"armnn", "compute-library", "flatbuffers", "fmt", "half", "onnx", "protobuf"}


DESERIALIZE = """
import sys, numpy as np, pyarmnn as ann
model, reference, first, last = sys.argv[1:]
parser, runtime = ann.IDeserializer(), ann.IRuntime(ann.CreationOptions())
network = parser.CreateNetworkFromBinary(model)
network, _ = ann.Optimize(network, [ann.BackendId("CpuAcc")], runtime.GetDeviceSpec())
outputs = ann.make_output_tensors([parser.GetNetworkOutputBindingInfo(0, last)])
inputs = ann.make_input_tensors([parser.GetNetworkInputBindingInfo(0, first)], [np.load(reference)["in0"]])
runtime.EnqueueWorkload(runtime.LoadNetwork(network)[0], inputs, outputs)
np.save("found.npy", ann.workload_tensors_to_ndarray(outputs)[0])
"""


@pytest.mark.slow
@pytest.mark.parametrize("arch", ARM)
def test_the_deserializer_reads_what_the_archives_converter_writes(build, ours, arch, tmp_path):
    extract(build(arch=arch)[0].path, tmp_path / "prefix", strip=1)
    model = RECIPE.proof.models[-1]
    graph = wheelforge.inspect(model.file)
    first, last = graph.inputs[0].name, graph.outputs[0].name
    options = ["-f", "onnx-binary", "-m", model.file, "-i", first, "-o", last, "-p", "model.armnn"]
    root = pinned.folder_of(Tree.named(f"python-root-3.11-{arch}"))
    pinned.emulate(arch, root, [tmp_path / "prefix/bin/ArmnnConverter", *options])
    pinned.target_python(
        arch, "3.11", ours(arch), "-c", DESERIALIZE, "model.armnn", model.reference, first, last
    )
    np.testing.assert_allclose(np.load("found.npy"), np.load(model.reference)["out0"], atol=1e-5)


@pytest.mark.slow
def test_the_bundled_libraries_win_over_ld_library_path(ours):
    vendors = pinned.folder_of(Tree.named("debian-armnn-23.08")) / "usr/lib/aarch64-linux-gnu"
    root = pinned.folder_of(Tree.named("python-root-3.11-aarch64"))
    path = f"{pinned.library_path(root, find_target('aarch64'))}:{vendors}"
    code = "import pyarmnn; print(open('/proc/self/maps').read())"
    maps = pinned.target_python("aarch64", "3.11", ours("aarch64"), "-c", code, env={"LD_LIBRARY_PATH": path})
    assert {Path(name).parent for name in re.findall(r"/\S+/libarmnn\S*", maps)} == {
        ours("aarch64") / "pyarmnn/lib"
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arch", "triple"), [("aarch64", "aarch64-linux-gnu"), ("armhf", "arm-linux-gnueabihf")]
)
def test_the_example_builds_with_gcc_and_pkg_config(build, arch, triple, tmp_path):
    extract(build(arch=arch)[0].path, prefix := tmp_path / "prefix", strip=1)
    flags = pinned.run(
        ["pkg-config", "--cflags", "--libs", "armnn"], env={"PKG_CONFIG_LIBDIR": f"{prefix}/lib/pkgconfig"}
    )
    pinned.run(
        [f"{triple}-g++", RECIPE.proof.programs / "infer.cc", *flags.split(), f"-Wl,-rpath,{prefix}/lib"]
    )
    reference = np.load(TFLITE / "cnn_float.npz")
    reference["in0"].tofile("inputs")
    root = pinned.folder_of(Tree.named(f"libraries-bookworm-{arch}"))
    pinned.emulate(arch, root, ["a.out", TFLITE / "cnn_float.tflite", "inputs", "outputs"])
    np.testing.assert_allclose(np.fromfile("outputs", "f"), reference["out0"].ravel(), atol=1e-5)


@pytest.mark.slow
def test_the_sdist_installs_with_pip_and_gcc_and_no_swig(build, tmp_path):
    archive, _, sdist = build(arch="x86_64")
    with tarfile.open(sdist.path) as contents:
        assert not [name for name in contents.getnames() if name.endswith(".i")]
    extract(archive.path, prefix := tmp_path / "Arm NN", strip=1)
    pinned.run([sys.executable, "-m", "venv", "venv"])
    env = os.environ | {"ARMNN_LIB": f"{prefix}/lib", "ARMNN_INCLUDE": f"{prefix}/include", "CFLAGS": "-g0"}
    with pytest.raises(AssertionError, match="Arm NN was not found"):
        pinned.run(["venv/bin/pip", "install", sdist.path], env=env | {"ARMNN_LIB": "Arm NN/lib"})
    pinned.run(["venv/bin/pip", "install", sdist.path], env=env)
    model = RECIPE.proof.models[-1]
    code = f"""
import runpy, numpy
arrays, infer = numpy.load({str(model.reference)!r}), runpy.run_path({str(RECIPE.proof.script)!r})["infer"]
(found,) = infer({str(model.file)!r}, [arrays["in0"]])["CpuRef"]
numpy.testing.assert_allclose(found, arrays["out0"], atol=1e-5)
"""
    pinned.run(["venv/bin/python", "-c", code], env={"LD_LIBRARY_PATH": ""})


@pytest.mark.slow
def test_a_parser_that_does_not_compile_fails_the_build(build_in_cache):
    source = pinned.folder_of(source_step("armnn", RECIPE.sources["armnn"], "x86_64"))
    shutil.copytree(source, "edited")
    with Path("edited/python/pyarmnn/src/pyarmnn/swig/armnn_onnxparser.i").open("a") as file:
        file.write("\n%{\n#error broken on purpose\n%}\n")
    with pytest.raises(wheelforge.BuildError, match="broken on purpose") as caught:
        build_in_cache("pyarmnn", arch="x86_64", source="edited")
    assert not [artifact for artifact in caught.value.result.artifacts if artifact.python]


@pytest.mark.slow
def test_gpuacc_is_compiled_in_and_needs_no_opencl_to_load(build):
    wheel = build(arch="aarch64", option={"gpu": True})[1]
    assert "+gpu-" in wheel.path.name
    assert {run["way"] for run in wheel.proof_details["runs"]} == {"CpuAcc", "CpuRef"}
    with zipfile.ZipFile(wheel.path) as contents:
        library = contents.read("pyarmnn/lib/libarmnn.so.33")
    assert all(text in library for text in (b"libOpenCL.so", b"__kernel void gemm_mm_", b"ClWorkloadFactory"))
    assert b"libOpenCL" not in json.dumps(json.loads(wheel.record.read_text())["audit"]).encode()
