"""Real applications, with their own models and code: the same results under QEMU as on this PC."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import CHECKOUT
from targets.boards import devices

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("board", ["pi5-bookworm", "pi4-bookworm-32"])]
SCRIPTS = Path(__file__).with_name("applications")
MODEL = CHECKOUT / "recipes/tflite/proof/cnn_float.tflite"


def on_board(requirement, board, *command, **options):
    settings = pinned.SETTINGS.model_copy(update={"out": Path("dist")})
    test = shlex.join(map(str, command))
    result = wheelforge.bundle(requirement, board=board, test=test, settings=settings, **options)
    assert result.proof == "passed"
    return result, json.loads(result.test_output.splitlines()[-1])


def on_pc(site, *arguments):
    return json.loads(pinned.host_python([site], *arguments).splitlines()[-1])


def test_openwakeword_scores_a_spoken_clip(board):
    _, scores = on_board("openwakeword==0.5.1", board, "python", SCRIPTS / "wake.py")
    official = pinned.installed("openwakeword==0.5.1", "numpy==1.26.4", options=())
    assert scores == pytest.approx(on_pc(official, SCRIPTS / "wake.py"), abs=1e-4)
    assert {name for name, score in scores.items() if score > 0.9} == {"onnx hey_jarvis", "tflite hey_jarvis"}


def test_rapidocr_reads_a_picture(board):
    override = "opencv-python=opencv-python-headless"
    result, read = on_board(
        "rapidocr-onnxruntime==1.4.4", board, "python", SCRIPTS / "read.py", override=override
    )
    official = pinned.installed(
        *(e.name + f"=={e.version}" * ("ocr" in e.name or "cv" in e.name) for e in result.packages)
    )
    assert read == pytest.approx(on_pc(official, SCRIPTS / "read.py"), abs=1e-3)
    assert list(read) == ["Platform 42"]


def test_the_example_classifies_a_picture_and_bench_takes_its_bundle(board, tmp_path):
    example = shutil.copytree(CHECKOUT / "examples/bundle", tmp_path / "example")
    result, scores = on_board(example, board, "classify", MODEL, example / "picture.ppm", model=MODEL)
    official = pinned.installed("ai-edge-litert", "pillow", options=())
    assert scores == pytest.approx(
        on_pc(official, example / "classify.py", MODEL, example / "picture.ppm"), abs=1e-5
    )
    assert MODEL.name in [run["model"] for run in result.proof_details["runs"]]
    root = devices.arm_root(tmp_path / "root", result.arch)
    shutil.rmtree(root / "usr/lib/python3/dist-packages")
    with devices.emulated(tmp_path, root, result.arch, result.proof_details["cpu"], network=False) as device:
        timed = wheelforge.bench(
            MODEL, "dist", device.url, ssh_config=device.config, runs=2, settings=pinned.SETTINGS
        )
    assert [row.status for row in timed.rows] == ["ok"]
