"""The references that the official runtimes make, and what is held to them."""

import functools
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
import tflite

import pinned
import wheelforge
from helpers import CHECKOUT
from tflite_models import operator_on
from wheelforge.engine.context import Context
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.verify.checking.models import read_all
from wheelforge.verify.checking.references import References
from wheelforge.verify.checking.stand_in import CachedTrees
from wheelforge.verify.prove.compare import WrongOutputs
from wheelforge.verify.results import Run

pytestmark = pytest.mark.toolchain
CASES = CHECKOUT / "tests/recipes/tflite/today/cases"


def references(*models, settings=pinned.SETTINGS, shape=None):
    cases = [case for model in read_all(models, Runtimes(), shape) for case in model.cases]
    with CachedTrees(Context.of(settings)) as trees:
        return list(map(References(cases, trees).of, cases))


def alone(name):
    """A copy of a case, with no .npz beside it."""
    return shutil.copy(CASES / f"{name}.tflite", ".")


def from_text(graph):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20]> {graph}'), "model.onnx")
    return references("model.onnx")[0]


def test_the_official_runtime_gives_the_outputs_for_the_users_inputs():
    stored = np.load(CASES / "transformer_dynamic_int8.npz")
    np.savez("transformer_dynamic_int8.npz", in0=stored["in0"])
    (reference,) = references(alone("transformer_dynamic_int8"))
    assert isinstance(reference.hold("way", [stored["out0"]]), Run)
    for wrong in (stored["out0"] * np.float32(1.4), np.roll(stored["out0"], 1), stored["out0"] * np.nan):
        with pytest.raises(WrongOutputs, match="from the official ai-edge-litert"):
            reference.hold("way", [wrong])


@pytest.mark.parametrize("quantized", [False, True])
def test_a_score_does_not_hide_behind_a_box(quantized):
    inner = (
        "q = QuantizeLinear(x, step, zero) y = DequantizeLinear(q, step, zero)" if quantized else "y = Neg(x)"
    )
    reference = from_text(
        "g (float[6] x) => (float[6] z) <float step = {0.008}, int8 zero = {0}, "
        f"float[6] sizes = {{640, 640, 640, 640, 1, 1}}> {{ {inner} z = Mul(y, sizes) }}"
    )
    (right,) = reference.outputs
    one_step = np.float32([5.12] * 4 + [0.008] * 2) * quantized
    for alone_off in np.diag(one_step):
        assert isinstance(reference.hold("way", [right + alone_off]), Run)
    with pytest.raises(WrongOutputs):
        reference.hold("way", [right + np.float32([0, 0, 0, 0, 0, 0.15 if quantized else 0.005])])


@pytest.mark.parametrize(
    ("given", "mixed"),
    [
        ("int64[9] ids", "a = Gather(table, ids) q = QuantizeLinear(a, step) b = DequantizeLinear(q, step)"),
        ("float[9, 1] a, int32 size", "wide = Cast<to = 1>(size) b = Mul(a, wide)"),
        ("float[9, 1] a", "q = QuantizeLinear(a, step) b = DequantizeLinear(q, step)"),
    ],
)
def test_nor_does_it_beside_integer_inputs_or_many_coordinates(given, mixed):
    reference = from_text(
        f"g ({given}) => (float[9, 20] z) <float[4, 1] table = {{0.1, 0.4, 0.7, 1}}, float step = {{0.004}}, "
        f"float[20] sizes = {{{'640, ' * 19}1}}> {{ {mixed} z = Mul(b, sizes) }}"
    )
    wrong = reference.outputs[0].copy()
    wrong[0, -1] += 1
    with pytest.raises(WrongOutputs):
        reference.hold("way", [wrong])


@pytest.mark.parametrize("offline", [False, True])
def test_the_users_wrong_scores_are_refused(offline):
    settings = wheelforge.load_settings(offline=True) if offline else pinned.SETTINGS
    (reference,) = references(CASES / "boxes_and_scores.tflite", settings=settings)
    assert bool(reference.noises) != offline
    for scores in ([0, 0.02], [0.97, -15], [0.97, 0.03]):
        with pytest.raises(WrongOutputs):
            reference.hold("way", [np.float32([[320, 320, 640, 480, *scores]])])


def test_each_signature_has_its_own_reference_and_may_have_its_own_arrays():
    first, second = references(alone("two_signatures"))
    assert (first.case.name, second.case.name) == ("two_signatures.tflite", "two_signatures.tflite (b_dec)")
    assert first.outputs[0].shape != second.outputs[0].shape
    np.savez("two_signatures.b_dec.npz", in0=second.inputs[0], out0=second.outputs[0] + 1)
    with pytest.raises(WrongOutputs, match=r"Check two_signatures\.b_dec\.npz"):
        references("two_signatures.tflite")[1].hold("way", second.outputs)


def test_inputs_are_made_up_again_until_they_suit_the_model():
    (logarithm,) = references(alone("gives_nan"))
    divided = from_text("g (int64[64] a, int64[64] b) => (int64[64] y) { y = Div(a, b) }")
    for each in (logarithm, divided):
        assert (each.doubt, np.isfinite(each.outputs[0]).all()) == ("", True)


def test_tokens_come_from_their_whole_table_and_masks_hide_none():
    tokens, mask = from_text(
        "g (int64[99] ids, int64[99] the_mask) => (float[99, 1] y) <float[5, 1] table = {1, 2, 3, 4, 5}> "
        "{ same = Identity(ids) y = Gather(table, same) }"
    ).inputs
    assert (set(tokens), set(mask)) == ({0, 1, 2, 3, 4}, {1})


def test_what_proves_nothing_says_why():
    nan, small = references(CASES / "gives_nan.tflite", CASES / "needs_resize.tflite")
    assert "gives NaN" in nan.hold("way", nan.outputs).reason
    assert "--shape t0=1,1,N,1" in small.hold("way", []).reason
    (uncached,) = references(alone("two_signatures"), settings=wheelforge.load_settings(offline=True))[:1]
    assert "no reference can be made" in uncached.hold("way", []).reason
    endless = from_text("g (float[4] x) => (float[4] y) { none = Sub(x, x) y = Log(none) }")
    assert "only infinities" in endless.hold("way", endless.outputs).reason
    chaotic = from_text("g (float[64] x) => (float[64] y) <float k = {1e9}> { a = Mul(x, k) y = Sin(a) }")
    assert "changes too much with rounding" in chaotic.hold("way", chaotic.outputs).reason


def test_random_outputs_are_not_known_and_those_beside_them_are_still_held():
    reference = from_text(
        "g (float[9] x) => (float[9] y, float[9] z) { r = RandomNormalLike(x) y = Add(r, x) z = Neg(x) }"
    )
    random, plain = reference.outputs
    assert "out0 follows from random numbers" in reference.hold("way", [random + 1, plain]).reason
    assert "out0 follows from random numbers" in reference.hold("way", [random[:3], plain]).reason
    with pytest.raises(WrongOutputs):
        reference.hold("way", [random, plain + 1])


def test_a_shape_sets_the_free_axes():
    resized = functools.partial(references, CASES / "needs_resize.tflite")
    (reference,) = resized(shape={"t0": [1, 1, 10, 1]})
    assert (reference.inputs[0].shape, reference.doubt) == ((1, 1, 10, 1), "")
    for shape, words in [
        ({"t0": [2, 1, 10, 1]}, "takes t0 as 1,1,N,1"),
        ({"T0": [1]}, "Did you mean 't0'"),
        ({"t0": [1, 1, 0, 1]}, "lengths of 1 or more"),
        ({"t0": [1, 1, 10**9, 1]}, "at most 268,435,456"),
    ]:
        with pytest.raises(wheelforge.UsageError, match=words):
            resized(shape=shape)


def test_a_comparison_needs_less_memory_than_the_output():
    (reference,) = references(operator_on("big.tflite", "NEG", [{"Shape": [1 << 22]}], {"Shape": [1 << 22]}))
    tracemalloc.start()
    result = reference.hold("way", reference.outputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.error, peak < reference.outputs[0].nbytes) == (0, True)


@pytest.mark.tflite
def test_a_build_proves_each_signature_and_lists_what_it_cannot(shared_cache):
    whole = {"Type": tflite.TensorType.UINT32, "Shape": [64]}
    models = [alone("two_signatures"), alone("transformer_dynamic_int8")]
    models += [
        CASES / f"{name}.tflite" for name in ("gives_nan", "needs_resize", "custom_in_second_signature")
    ]
    settings = wheelforge.load_settings(cache=shared_cache)
    build = functools.partial(wheelforge.build, "tflite", arch="aarch64", python="3.11", settings=settings)
    for artifact in build(model=CASES / "needs_resize.tflite").artifacts:
        assert "--shape" in artifact.proof_details["not_run"][0]["reason"]
    wheel = build(model=models, shape={"t0": [1, 1, 10, 1]}).artifacts[1].proof_details
    assert {run["model"] for run in wheel["runs"] if not run["model"].startswith("cnn_")} == {
        "two_signatures.tflite",
        "two_signatures.tflite (b_dec)",
        "transformer_dynamic_int8.tflite",
        "needs_resize.tflite",
    }
    assert {each["model"].partition(".")[0] for each in wheel["not_run"]} == {
        "gives_nan",
        "custom_in_second_signature",
    }
    shutil.rmtree("dist")
    for model, words in [
        (CASES / "boxes_and_scores.tflite", "from the reference"),
        (
            operator_on(
                "unlisted.tflite", "GREATER", [whole, whole], whole | {"Type": tflite.TensorType.BOOL}
            ),
            "type that this source lacks",
        ),
    ]:
        with pytest.raises(wheelforge.BuildError, match=words):
            build(model=model)
        assert not list(Path("dist").iterdir())
