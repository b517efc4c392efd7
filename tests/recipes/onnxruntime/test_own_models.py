"""--model and --trim."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import onnx_models
import pinned
import wheelforge
from onnx_models import from_text, save
from wheelforge._util.wheels import install
from wheelforge.runtimes.model_files import needs_of, read_models
from wheelforge.runtimes.recipe_files import load_recipe

RECIPE = load_recipe("onnxruntime")
PROOF_MODELS = [model.file for model in RECIPE.proof.models]
OPTIMISE = Path(__file__).with_name("optimise.py")
kept_operators = runpy.run_path(str(RECIPE.models.checker / "trim.py"))["kept_operators"]


def kept(*files):
    return kept_operators(needs_of(read_models(RECIPE, files)))


def proved(artifact):
    return {run["model"] for run in artifact.proof_details["runs"] if run["error"] is not None}


def test_trimming_keeps_what_optimisers_make_and_little_else():
    cnn, quantized = kept(save(onnx_models.cnn_float)), kept(save(onnx_models.cnn_int8))
    assert {"Conv", "FusedConv", "ReorderInput", "HardSigmoid", "Mul"} <= cnn  # the last two are HardSwish
    assert not {"QLinearConv", "Attention", "LSTM"} & cnn
    assert {"QLinearConv", "QLinearAdd", "NhwcMaxPool"} <= quantized


@pytest.mark.parametrize(
    ("operator", "body"),
    [
        ("Gelu", {"Add", "Erf", "Mul"}),
        ("FastGelu", {"Add", "Mul", "Tanh"}),
        ("QuickGelu", {"Mul", "Sigmoid"}),
    ],
)
def test_trimming_keeps_what_microsofts_operators_become_in_float16(operator, body):
    graph = f"g (float16[2] x) => (float16[2] y) {{ y = com.microsoft.{operator}(x) }}"
    assert body <= kept(from_text(graph, opsets='"" : 17, "com.microsoft" : 1'))


@pytest.mark.toolchain
def test_models_that_cannot_run_are_refused_before_compiling(build):
    def one(operator, name, **formats):
        return from_text(f"g (float[2] x) => (float[2] y) {{ y = {operator}(x) }}", name, **formats)

    models = [
        one("Relu", "fine"),
        one("Relu", "new_ir", ir=15),
        one("Relu", "new_opset", opsets='"" : 23'),
        one("Nonesuch", "unknown"),
        one("RandomUniformLike", "no_kernel", opsets='"" : 22'),
        one("Relu", "newer_ir_alone", ir=14),
        Path(__file__).with_name("cases") / "conv_integer_int8.onnx",
    ]
    with pytest.raises(wheelforge.BuildError) as caught:
        build(model=models)
    assert "core" not in caught.value.result.seconds
    _, *lines = caught.value.failures[0].cause.splitlines()
    starts = [
        "new_ir.onnx: IR version 15 is too new",
        "new_opset.onnx: ai.onnx opset 23 is too new",
        "unknown.onnx: Nonesuch of opset 17 is not in",
        "no_kernel.onnx: RandomUniformLike of opset 22 has no CPU kernel",
        "conv_integer_int8.onnx: ConvInteger on uint8, int8, int32 has no CPU kernel",
    ]
    assert all(line.strip().startswith(start) for line, start in zip(lines, starts, strict=True))


@pytest.fixture(scope="module")
def minilm(official, tmp_path_factory):
    """A real sentence encoder, with the official wheel's outputs beside it."""
    folder = tmp_path_factory.mktemp("minilm")
    tokens = np.array([[101, 7592, 2088, 1010, 2023, 2003, 1037, 3231, 102]])
    inputs = {"in0": tokens, "in1": np.ones_like(tokens), "in2": np.zeros_like(tokens)}
    file = Path(
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "minilm.onnx")
    )
    np.savez(reference := file.with_suffix(".npz"), **inputs)
    code = (
        "import sys, numpy, onnxruntime; session = onnxruntime.InferenceSession(sys.argv[1])\n"
        "inputs = dict(numpy.load(sys.argv[2]))\n"
        "feed = dict(zip([each.name for each in session.get_inputs()], inputs.values()))\n"
        "numpy.savez(sys.argv[2], **inputs, out0=session.run(None, feed)[0], tolerance=1e-4)"
    )
    pinned.host_python(official, "-c", code, file, reference)
    return file


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_a_public_model_gives_the_official_wheels_outputs(build, minilm, arch):
    wheel = build(arch=arch, model=minilm)[1]
    print([run for run in wheel.proof_details["runs"] if run["model"] == minilm.name])
    assert minilm.name in proved(wheel)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", [None, "cortex-a53", "neoverse-v1"], ids=["official", "a53", "v1"])
def test_optimisers_make_no_operator_that_trimming_drops(official, ours, node_tests, minilm, cpu):
    files = [*PROOF_MODELS, minilm, *(folder / "model.onnx" for folder in node_tests)]
    if cpu:
        pinned.target_python("aarch64", "3.11", ours("aarch64"), OPTIMISE, *files, cpu=cpu)
    else:
        pinned.host_python(official, OPTIMISE, *files)
    optimised = {file: result for n, file in enumerate(files) if (result := Path(f"{n}.onnx")).exists()}
    assert len(optimised) > 1000
    lost = {}
    for before, after in zip(
        read_models(RECIPE, optimised), read_models(RECIPE, optimised.values()), strict=True
    ):
        used = {json.loads(need["details"])["type"] for need in needs_of([after])}
        if missing := used - kept_operators(needs_of([before])):
            lost[before.file.parent.name] = missing
    assert lost == {}


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_a_trimmed_build_runs_its_models_and_no_others(build, minilm, arch, tmp_path):
    with_data = save(
        onnx_models.cnn_float, save_as_external_data=True, location="weights.bin", size_threshold=100
    )
    models = [with_data, save(onnx_models.cnn_int8), minilm]
    (archive, wheel), whole = build(arch=arch, model=models, trim=True), build(arch=arch)[1]
    assert proved(wheel) == {model.name for model in models}
    assert proved(archive) == proved(wheel) - {minilm.name}  # the example resizes no input
    print(f"{wheel.path.stat().st_size} bytes, against {whole.path.stat().st_size}")
    assert wheel.path.stat().st_size < 0.8 * whole.path.stat().st_size

    install(wheel.path, site := tmp_path / "site")
    other = from_text("g (float[2] x) => (float[2] y) { y = Sin(x) }")
    with pytest.raises(AssertionError, match="Could not find an implementation for Sin"):
        pinned.target_python(
            arch, "3.11", site, "-c", f"import onnxruntime as o; o.InferenceSession('{other}')"
        )


@pytest.mark.slow
def test_text_zeros_and_custom_operators_in_the_proof(build):
    text = from_text("g (string[2] x) => (string[2] y) { y = StringConcat(x, x) }", "text", '"" : 20', 9)
    np.savez("text.npz", in0=["é", "ab"], out0=["éé", "abab"])
    zeros = from_text("g (float[2] x) => (float[2] y) { y = Relu(x) }", "zeros")
    picky = from_text("g (float x) => (float[N] y) { none = Sub(x, x) y = Range(x, x, none) }", "picky")
    custom = from_text(
        "g (float[2] x) => (float[2] y) { y = vendor.Magic(x) }", "custom", '"" : 17, "vendor" : 1'
    )
    for artifact in build(model=[text, zeros, picky, custom]):
        assert "text.onnx" in proved(artifact)
        assert any(run["model"] == "zeros.onnx" for run in artifact.proof_details["runs"])
        reasons = {each["model"]: each["reason"] for each in artifact.proof_details["not_run"]}
        assert reasons.keys() == {"picky.onnx", "custom.onnx"}
        assert "inputs" in reasons["picky.onnx"]
        assert "vendor.Magic" in reasons["custom.onnx"]


@pytest.mark.slow
def test_integer_division_and_sequence_outputs_do_not_fail_the_proof(build):
    divides = from_text("g (int64[2] a, int64[2] b) => (int64[2] y) { y = Div(a, b) }", "divides")
    scores = from_text(
        "g (float[1, 2] x) => (seq(map(int64, float)) y) "
        "{ p = Softmax(x) y = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 3]>(p) }",
        "scores",
        '"" : 17, "ai.onnx.ml" : 3',
    )
    archive, wheel = build(model=[divides, scores])
    assert {"divides.onnx", "scores.onnx"} < proved(wheel)
    assert [each["model"] for each in archive.proof_details["not_run"]] == ["scores.onnx"]
