"""What `check` and `inspect` say of a model, against what the runtimes do with it."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import onnx_models
import pinned
import wheelforge
from onnx_models import from_text, save
from verify.check.making import says, told, wheel
from wheelforge.runtimes.model_files import needs_of, read_models
from wheelforge.runtimes.recipe_files import load_recipe

RECIPE = load_recipe("onnxruntime")
LIMITS = runpy.run_path(str(RECIPE.models.checker / "limits.py"))
CASES, TRY = Path(__file__).with_name("cases"), Path(__file__).with_name("try_models.py")
TYPES = "FLOAT DOUBLE FLOAT16 BFLOAT16 INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 BOOL"


def release(version, platform="any"):
    return wheel(name=f"onnxruntime-{version}-py3-none-{platform}", package="onnxruntime")


def on_official(version, *arguments):
    packages = [f"onnxruntime=={version}", "numpy==1.26.4"]
    return pinned.host_python([pinned.installed(each) for each in packages], *arguments)


def failures(version, *files):
    return json.loads(on_official(version, TRY, *files))


def one(nodes, kind="float", opset=17, ir=8, rest=""):
    opsets = f'"" : {opset}, "com.microsoft" : 1, "com.microsoft.nchwc" : 1, "local" : 1'
    return from_text(f"g ({kind}[2, 2] x) => ({kind}[2, 2] y) {{ {nodes} }} {rest}", opsets=opsets, ir=ir)


WAVE = '<domain: "local", opset_import: ["" : 17]> Wave (v) => (w) { w = Tan(v) }'
BRANCH = "y = If(c) <then_branch = t () => (p) { p = Tan(x) }, else_branch = e () => (q) { q = Abs(x) }>"


@pytest.mark.parametrize(
    ("model", "verdicts"),
    [
        ({"nodes": "y = Tan(x)"}, "? yes yes yes yes yes"),
        ({"nodes": "y = Tan(x)", "kind": "float16"}, "? yes yes yes yes yes"),
        ({"nodes": "y = Tan(x)", "kind": "double"}, "no no no no no ?"),
        ({"nodes": "y = Add(x, x)", "kind": "int16"}, "no no yes yes yes yes"),
        ({"nodes": "y = MatMul(x, x)", "kind": "bfloat16"}, "no no no no no ?"),
        # The type is known only from the nodes before it.
        ({"nodes": "a = Cast <to=11> (x) b = Tan(a) y = Cast <to=1> (b)"}, "no no no no no ?"),
        ({"nodes": "a = com.microsoft.Gelu(x) b = Tan(a) y = Abs(b)"}, "? yes yes yes yes yes"),
        ({"nodes": "y = local.Wave(x)", "rest": WAVE}, "? yes yes yes yes yes"),
        ({"nodes": "y = local.Wave(x)", "rest": WAVE, "kind": "double"}, "no no no no no ?"),
        ({"nodes": f"c = Constant <value = bool {{1}}> () {BRANCH}", "kind": "double"}, "no no no no no ?"),
        # It has no kernel, and a definition by other operators.
        ({"nodes": "y = HardSwish(x)"}, "? yes yes yes yes yes"),
        ({"nodes": "y = com.microsoft.MatMulNBits <bits=8> (x)"}, "no no no yes yes yes"),
        ({"nodes": "y = com.microsoft.Gelu <unheard_of=1> (x)"}, "? ? ? ? ? ?"),
        ({"nodes": "y = LSTM(x, x, x)", "kind": "double"}, "no no no no no ?"),
        ({"nodes": "a = local.Mine(x) b = Tan(a) y = Abs(x)"}, "? ? ? ? ? ?"),
        ({"nodes": "a = local.Mine(x) b = SequenceMap(a) y = Abs(x)"}, "? ? ? ? ? ?"),
        ({"nodes": "y = com.microsoft.QuickGelu(x)", "kind": "double"}, "? ? ? ? ? ?"),
    ],
)
def test_each_release_is_held_to_its_own_kernels(model, verdicts):
    releases = ("1.15.0", "1.17.3", "1.21.0", "1.23.2", "1.32.0", "1.99.0")
    found = [told(release(each), models=one(**model))[0] for each in releases]
    assert " ".join(found).replace("not known", "?") == verdicts
    assert (wheelforge.inspect("model.onnx").command is None) == (found[2] == "no")


def test_another_provider_may_have_the_kernel():
    gpu = wheel(name="onnxruntime_gpu-1.21.0-py3-none-any", package="onnxruntime")
    says("not known", "no CPU kernel", gpu, models=one("y = MatMul(x, x)", "bfloat16"))
    says("no", "opset 23 is too new", gpu, models=one("y = Relu(x)", opset=23))


def test_a_graph_that_was_optimised_for_x86_is_not_for_arm():
    file = one("y = com.microsoft.nchwc.ReorderInput(x)")
    says("no", "ORT_ENABLE_EXTENDED", release("1.21.0", "linux_aarch64"), models=file)
    assert wheelforge.inspect(file).command is None


def test_only_a_wheel_with_our_patch_reads_a_newer_ir_number():
    assert (
        LIMITS["PATCH_MARK"] in (RECIPE.models.checker.parent / "patches/newer-ir-numbers.patch").read_text()
    )
    says("no", "IR version 14 is too new", release("1.21.0"), models=one("y = Relu(x)", ir=14))
    model = onnx.load("model.onnx")
    model.graph.initializer.add(name="unused", data_type=23, dims=[2], raw_data=b"\0")  # FLOAT4E2M1
    onnx.save(model, "newer_type.onnx")
    assert wheelforge.inspect("model.onnx").problems == []
    assert "element types of IR version 11" in wheelforge.inspect("newer_type.onnx").problems[0]


@pytest.mark.slow
def test_our_wheel_runs_newer_ir_numbers_and_ort_format(build, ours):
    model, arrays = onnx_models.cnn_float()
    model.ir_version = 14
    onnx.save(model, "newer.onnx")
    np.savez("newer.npz", **arrays)
    Path("matmul.ort").write_bytes((CASES / "matmul.ort").read_bytes())
    np.savez("matmul.npz", in0=np.ones((1, 4), "f"), out0=np.float32([[4, 4]]))
    models = ["newer.onnx", "matmul.ort"]
    artifacts = build(arch="aarch64", model=models)
    for artifact in artifacts:
        assert set(models) <= {
            run["model"] for run in artifact.proof_details["runs"] if run["error"] is not None
        }
    for run in (False, True):
        found = wheelforge.check(
            artifacts[1].path, "pi4-bookworm", models=models, run=run, settings=pinned.SETTINGS
        )
        assert [each for each in found.files[0].findings if each.subject in models] == []

    model.graph.initializer.add(name="unused", data_type=23, dims=[2], raw_data=b"\0")
    onnx.save(model, "newer_type.onnx")
    files = ["newer_type.onnx", one("y = Relu(x)", ir=15)]
    refusals = json.loads(pinned.target_python("aarch64", "3.11", ours("aarch64"), TRY, *files))
    assert "Invalid tensor data type 23" in refusals[0]
    assert "Unsupported model IR version: 15" in refusals[1]
    for file in files:
        says("no", "will not load", artifacts[1].path, models=file)


def follow(advice, file):
    """Run the command in the advice, as a shell would."""
    command = advice[advice.index("python -c") :].replace("MODEL.onnx", shlex.quote(str(file)))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": path})
    return Path("NEW.onnx")


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("nodes", "opset"),
    [
        ("a = Transpose(x) b = Gemm(a, x) y = Softmax(b)", None),
        ("a = Swish(x) y = RMSNormalization(a, x)", None),
        ("y = local.Wave(x)", None),
        ("a = RandomUniformLike <low=1.0, high=1.0> (x) y = Mul(a, x)", None),
        ("a = RandomUniformLike <low=1.0, high=1.0> (x) y = Mul(a, x)", 22),
        ("y = Relu(x)", 17),
    ],
)
def test_the_conversion_that_is_advised_works(nodes, opset):
    opset = opset or onnx.defs.onnx_opset_version()
    rest = WAVE.replace("17", str(opset)) if "local" in nodes else ""
    file, x = one(nodes, opset=opset, ir=onnx.IR_VERSION, rest=rest), np.float32([[0.1, 0.2], [0.3, -0.4]])
    verdict, advice = told(release("1.21.0"), models=file)
    assert verdict == "no"
    new = follow(advice, file)
    says("yes", "", release("1.21.0"), models=new)
    code = (
        "import numpy, onnxruntime; session = onnxruntime.InferenceSession('NEW.onnx')\n"
        f"print(session.run(None, dict(x=numpy.float32({x.tolist()})))[0].tolist())"
    )
    (right,) = ReferenceEvaluator(str(file)).run(None, {"x": x})
    np.testing.assert_allclose(json.loads(on_official("1.21.0", "-c", code)), right, rtol=1e-5)


def test_no_conversion_is_advised_that_would_not_help():
    for model in (one("y = CumProd(x, x)", opset=26), one("y = Tan(x)", "double", opset=23)):
        (problem,) = wheelforge.inspect(model).problems
        assert problem.endswith("Converting it would not be enough.")


@pytest.mark.toolchain
def test_the_quantizer_settings_that_are_advised_work():
    def network():
        net = onnx_models.Builder()
        x = net.Relu(net.Conv(net.input(net.normal(1, 3, 4, 4)), net.normal(8, 3, 3, 3)))
        return net.finish(net.MatMul(net.Flatten(x), net.normal(32, 5)))

    code = """
import numpy
from onnxruntime.quantization import *
class Inputs(CalibrationDataReader):
    def __init__(self): self.left = [dict(in0=numpy.load("network.npz")["in0"])]
    def get_next(self): return self.left.pop() if self.left else None
quantize_dynamic("network.onnx", "default.onnx")
quantize_dynamic("network.onnx", "dynamic.onnx", weight_type=QuantType.QUInt8)
for form in QuantFormat:
    quantize_static("network.onnx", f"{form}.onnx", Inputs(), form, activation_type=QuantType.QInt8, weight_type=QuantType.QInt8)
"""  # noqa: E501
    save(network)
    tools = pinned.installed("onnxruntime==1.21.0", "onnx==1.17.0", "numpy==1.26.4", options=())
    pinned.host_python([tools], "-c", code)
    files = [Path(f"{name}.onnx") for name in ("default", "dynamic", "QDQ", "QOperator")]
    for file in files:
        np.savez(file.with_suffix(".npz"), in0=np.load("network.npz")["in0"])
    assert [why is None for why in failures("1.21.0", *files)] == [False, True, True, True]
    for file in (files[0], CASES / "conv_integer_int8.onnx"):
        says("no", "weight_type=QuantType.QUInt8", release("1.21.0"), models=file)
        says("yes", "", release("1.32.0"), models=file)
    says("yes", "", release("1.21.0"), models=files[1:])


def retyped(folder, seen):
    """A node test in each element type and a few opsets, as far as ONNX allows them, with its inputs."""
    model = onnx.load(folder / "model.onnx")
    graph, (opset, *_) = model.graph, model.opset_import
    tensors = [each.type.tensor_type for each in (*graph.input, *graph.output)]
    settings = [each.s for each in graph.node[0].attribute if each.name == "reduction"]
    key = (graph.node[0].op_type, *settings, *(each.elem_type for each in tensors))
    if len(graph.node) > 1 or not all(each.type.tensor_type.elem_type for each in graph.input) or key in seen:
        return
    seen.add(key)
    arrays = {
        each.name: onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/input_{n}.pb"))
        for n, each in enumerate(graph.input)
    }
    floats = [each for each in tensors if each.elem_type == onnx.TensorProto.FLOAT]
    # GridSample's modes had other names before opset 20.
    for version in {opset.version} | (set() if opset.domain or key[0] == "GridSample" else {17, 21}):
        opset.version = version
        for kind in map(onnx.TensorProto.DataType.Value, TYPES.split()[: None if floats else 1]):
            for each in floats:
                each.elem_type = kind
            try:
                onnx.checker.check_model(model, full_check=True)
            except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
                continue
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind)
            onnx.save(model, file := Path(f"{folder.name}-{opset.version}-{dtype}.onnx"))
            if all(each.elem_type < 16 and each.elem_type != 8 for each in tensors):  # NumPy's own numbers
                feed = dict(arrays)
                for name in (name for name in arrays if arrays[name].dtype == np.float32):
                    whole = np.nan_to_num(abs(arrays[name])) % 5 + 1  # no zero to divide by
                    feed[name] = (arrays[name] if dtype.kind == "f" else whole).astype(dtype)
                np.savez(file.with_suffix(".npz"), **feed)
            yield file


def wrong_verdicts(files, *versions):
    runs, wrong, count = {version: failures(version, *files) for version in versions}, [], Counter()
    for n, model in enumerate(read_models(RECIPE, files)):
        uses = [json.loads(each["details"]) for each in needs_of([model])]
        # One fails only in a run, for which NumPy lacks the type; one needs a locale; and some are custom.
        if re.search("scatter.*bfloat16|strnormalizer", model.file.name) or any(
            "from" in use for use in uses
        ):
            continue
        for version, whys in runs.items():
            found = LIMITS["findings"](uses, LIMITS["Build"](version, x86=True))
            count[verdict := min((level for level, _, _ in found), default="yes")] += 1
            if verdict == ("yes" if whys[n] else "no"):
                wrong.append(f"{version} {model.file}: {whys[n] or found}")
    print(count, *wrong, sep="\n")
    assert count["not known"] < count.total() / 50
    return wrong


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:overflow")
def test_no_verdict_is_wrong_on_the_node_tests_in_every_type(node_tests):
    seen = set()
    files = [file for folder in node_tests for file in retyped(folder, seen)]
    assert len(files) > 4000
    assert not wrong_verdicts(files, "1.17.3", "1.21.0", "1.23.2", "1.32.0")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:overflow")
def test_no_verdict_is_wrong_on_ort_files_from_a_newer_release(node_tests):
    seen = set()
    sources = [file for folder in node_tests for file in retyped(folder, seen)][::3]
    code = """
import contextlib, sys, onnxruntime
for model in sys.argv[1:]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = model.replace(".onnx", ".ort")
    with contextlib.suppress(Exception):
        onnxruntime.InferenceSession(model, options)
"""
    for n, nodes in enumerate(("y = Relu(x)", "y = Transpose(x)", "y = RMSNormalization(x, x)")):
        sources.append(one(nodes, opset=25).rename(f"newer{n}.onnx"))
    on_official("1.32.0", "-c", code, *sources)
    files = sorted(Path().glob("*.ort"))
    assert len(files) > 1000
    assert not wrong_verdicts(files, "1.21.0", "1.32.0")
