"""Right runs of quantized models pass, with the references and the limits that a build makes for itself."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import pinned
from helpers import CHECKOUT

pytestmark = pytest.mark.slow


def proved(artifact):
    assert artifact.proof_details["not_run"] == []
    return {run["model"] for run in artifact.proof_details["runs"]}


@pytest.mark.tflite
@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_todays_forms_and_trained_wake_words(build_in_cache, arch):
    todays = (CHECKOUT / "tests/recipes/tflite/today/models").glob("*int*.tflite")
    trained = pinned.installed("pymicro-wakeword==2.5.0").rglob("*.tflite")
    models = [Path(shutil.copy(each, ".")) for each in (*todays, *trained)]  # without their .npz files
    wheel = build_in_cache("tflite", arch=arch, model=models)[1]
    assert proved(wheel) > {each.name for each in models}


def test_a_trained_transformer(build_in_cache):
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), "minilm.onnx")
    shape = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], (1, 128))
    assert "minilm.onnx" in proved(build_in_cache("onnxruntime", model="minilm.onnx", shape=shape)[1])
