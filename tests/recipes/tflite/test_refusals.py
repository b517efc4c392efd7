"""A runtime refuses what it would get wrong, and the recipe knows beforehand what that is."""

import functools
import itertools
import json
import runpy
from pathlib import Path

import pytest
import tflite

import pinned
import wheelforge
from helpers import CHECKOUT
from tflite_models import operator_on
from wheelforge._util.wheels import install
from wheelforge.engine.step import in_order
from wheelforge.pipeline.planning import plan_goals
from wheelforge.runtimes.model_files import needs_of
from wheelforge.runtimes.recipe_files import load_recipe

RECIPE, TODAY = CHECKOUT / "recipes/tflite", Path(__file__).with_name("today")
MODELS, NEWER = (sorted(TODAY.glob(f"{folder}/*.tflite")) for folder in ("models", "newer"))
VERSIONS = {"2.22": None, "2.14": "2.14.1"}
RELEASES = ["2.22", pytest.param("2.14", marks=pytest.mark.slow)]
limits = runpy.run_path(RECIPE / "operators/limits.py")
read = runpy.run_path(RECIPE / "recipe.py")["read"]

# For each model, the error, or the outputs' distance from the reference as a part of the largest.
RUN = """
import json, os, sys
import numpy as np
from tflite_runtime.interpreter import Interpreter, OpResolverType

def run(file):
    lite = Interpreter(file, experimental_op_resolver_type=OpResolverType[sys.argv[1]])
    if not os.path.exists(reference := file[:-6] + "npz"):
        return 0
    arrays = np.load(reference)
    lite.allocate_tensors()
    for n, each in enumerate(lite.get_input_details()):
        lite.set_tensor(each["index"], arrays[f"in{n}"])
    lite.invoke()
    outputs = [lite.get_tensor(each["index"]) for each in lite.get_output_details()]
    pairs = [(output, arrays[f"out{n}"] * 1.0) for n, output in enumerate(outputs)]
    return float(np.max([abs(got - right).max() / abs(right).max() for got, right in pairs]))

for file in sys.argv[2:]:
    try:
        print(json.dumps(run(file)))
    except (ValueError, RuntimeError) as error:
        print(json.dumps(str(error)))
"""


def lacks(file, release):
    """Also if it needs a custom operator."""
    needs, has = needs_of([read(file)]), pinned_release(release)
    return limits["lacks"](needs, has) or limits["foreign"](needs, has)


pinned_release = functools.cache(limits["pinned"])


@pytest.fixture(scope="module", params=RELEASES)
def runtime(request, shared_cache, tmp_path_factory):
    """The release, and a function that runs models with it."""
    folder = tmp_path_factory.mktemp("runtime")
    settings = wheelforge.load_settings(cache=shared_cache, out=folder)
    built = wheelforge.build(
        "tflite", version=VERSIONS[request.param], arch="aarch64", python="3.11", settings=settings
    )
    install(next(each.path for each in built.artifacts if each.python), folder / "site")

    def run(files, kernels="AUTO"):
        output = pinned.target_python("aarch64", "3.11", folder / "site", "-c", RUN, kernels, *files)
        return dict(zip(files, map(json.loads, output.splitlines()), strict=True))

    return request.param, run


def test_the_default_release_has_all_of_todays_models_and_none_of_the_newer():
    assert [file.stem for file in MODELS if lacks(file, "2.22")] == []
    assert [file.stem for file in NEWER if not lacks(file, "2.22")] == []


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("cases/transformer_dynamic_int8", "FULLY_CONNECTED on float32 with per-channel int8 weights"),
        ("cases/cnn_dynamic_int4", "CONV_2D on float32 with per-channel int4 weights"),
        ("models/torch_mlp.blockwise32_int4", "FULLY_CONNECTED on float32 with blockwise int4 weights"),
        ("models/torch_lstm.static_int16", "on int16 with per-channel int8 weights, more than 2 axes"),
        ("models/torch_unet.dynamic_int8", "TRANSPOSE_CONV on float32 with per-channel int8 weights"),
    ],
)
def test_what_2_14_would_get_wrong_is_named(name, form):
    [(cause, way_out)] = lacks(TODAY / f"{name}.tflite", "2.14")
    assert form in cause
    assert "without --version 2.14.1" in way_out


@pytest.mark.tflite
@pytest.mark.parametrize("release", RELEASES)
def test_the_table_of_operators_is_that_of_the_source(release):
    goals, _ = plan_goals(load_recipe("tflite", VERSIONS[release]), ["aarch64"], ["3.11"], "x86_64")
    (source,) = [step for step in in_order(goals[0].steps) if step.title == "source tensorflow"]
    contents = runpy.run_path(RECIPE / "operators/check.py")["contents"]
    assert contents(pinned.folder_of(source)) == pinned_release(release)


@pytest.mark.tflite
def test_each_model_is_right_or_fails_as_foreseen(runtime):
    release, run = runtime
    for file, result in run(MODELS + NEWER).items():
        if lacks(file, release):
            assert isinstance(result, str), file.stem
        else:
            assert not isinstance(result, str), (file.stem, result)
            assert result < 0.05, file.stem


@pytest.mark.tflite
def test_int4_weights_of_minus_8_are_right_without_xnnpack(runtime):
    release, run = runtime
    file = TODAY / "models/torch_mlp.dynamic_int4_octav.tflite"
    result = run([file], "BUILTIN_WITHOUT_DEFAULT_DELEGATES")[file]
    assert "without --version 2.14.1" in result if release == "2.14" else result < 0.05


def forms_of_weights():
    """Models of one operator, with each way to quantize its weights."""
    int2, types = 19, tflite.TensorType
    schemes = [{"Scale": [1] * len(zeros), "ZeroPoint": zeros} for zeros in ([0], [1], [0, 0], [0, 1])]
    operators = "FULLY_CONNECTED BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV EMBEDDING_LOOKUP"
    for number, (name, data_type, type, scheme, shape) in enumerate(
        itertools.product(
            [*operators.split(), "DEQUANTIZE", "GATHER"],
            (types.FLOAT32, types.INT8, types.INT16),
            (types.INT8, types.INT4, int2),
            (*schemes, {"DetailsType": 2}, {"DetailsType": 3}),
            ([2, 4], [2, 1, 1, 1]),
        )
    ):
        data, weights = (
            {"Type": data_type, "Shape": shape},
            {"Type": type, "Shape": shape, "Quantization": scheme},
        )
        bias = {"Type": types.INT32 if len(shape) == 2 else types.INT64}
        inputs = {"TRANSPOSE_CONV": [bias, weights, data, bias], "DEQUANTIZE": [weights]}
        yield operator_on(f"{number}.tflite", name, inputs.get(name, [data, weights, bias]), data).absolute()


@pytest.mark.tflite
def test_the_runtime_and_the_reader_refuse_the_same_forms_in_the_same_words(runtime):
    release, run = runtime
    for file, result in run(list(forms_of_weights())).items():
        if forms := limits["unknown_forms"](needs_of([read(file)]), pinned_release(release)):
            assert f"The model has {forms[0]} (tensor 't" in str(result)
        else:
            assert "cannot compute" not in str(result)
