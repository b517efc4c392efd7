"""`check` and `bench` with a recipe that is not built in."""

import json
import platform
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import wheelforge
from helpers import CHECKOUT, cli, edit
from targets.boards import devices
from verify.check.making import board, says, told, wheel

FLOAT = CHECKOUT / "recipes/tflite/proof/cnn_float.tflite"


def built(recipe, fetched, arch, python):
    fetched(arch, python)
    result = wheelforge.build(recipe, arch=arch, python=python)
    return next(artifact.path for artifact in result.artifacts if artifact.python)


def wrong_model(tiny):
    arrays = dict(np.load(tiny / "model.npz"))
    np.savez("wrong.npz", **arrays | {"out0": arrays["out0"] + 1})
    return shutil.copy(tiny / "model.txt", "wrong.txt")


def give_board(recipe, table, **scripts):
    (recipe / "board").mkdir()
    (recipe / "board/runtime.toml").write_text(f"format = 1\n{table}")
    for name, text in scripts.items():
        (recipe / f"board/{name}.py").write_text(text)


@pytest.mark.toolchain
def test_check_runs_a_recipe_with_no_board_folder_and_no_reader(tiny, fetched):
    file, model = built(tiny, fetched, "aarch64", "3.11"), tiny / "model.txt"
    says("not known", "only a run shows", file, models=model, recipe=tiny)
    says("yes", "", file, models=model, recipe=tiny, run=True)
    says("no", "gives other outputs", file, models=wrong_model(tiny), recipe=tiny, run=True)


@pytest.mark.toolchain
def test_bench_times_such_a_recipe(tiny, fetched, tmp_path_factory):
    file = built(tiny, fetched, platform.machine(), "{}.{}".format(*sys.version_info))
    with devices.native(tmp_path_factory.mktemp("sshd")) as device:
        where = ["--wheel", file, "--device", device.url, "--ssh-config", device.config]
        done = cli("bench", tiny / "model.txt", wrong_model(tiny), *where, "--recipe", tiny, "--json")
    assert [row["status"] for row in json.loads(done.stdout)["rows"]] == ["ok", "wrong"], done.stdout


def test_a_model_with_no_reader_needs_its_arrays(tiny):
    model = shutil.copy(tiny / "model.txt", "alone.txt")
    done = cli("check", wheel(), "--board=pi4-bookworm", "--model", model, "--recipe", tiny)
    assert (done.returncode, "needs its inputs in a .npz" in done.stderr) == (2, True)


def test_a_wheel_is_known_by_the_name_of_its_project(tiny):
    file = wheel(name="tiny_runtime-1.0-cp39-cp39-linux_aarch64")
    assert "wheelforge build" not in told(file, recipe=tiny)[1]
    edit(tiny / "bind/pyproject.toml", 'name = "tiny"', 'name = "Tiny.Runtime"')
    says("no", f"`wheelforge build {tiny} --arch aarch64 --python 3.11`", file, recipe=tiny)


def test_its_board_folder_comes_before_a_built_in_one(tiny):
    file = wheel(name="tflite_runtime-2.14.0-py3-none-any", package="tflite_runtime")
    judge = 'def judge(needs, wheel):\n    yield "no", "outputs", f"is beyond {wheel.version}.", "Wait."'
    give_board(tiny, 'modules = ["tflite_runtime"]\nsuffixes = [".tflite"]', models=judge)
    says("yes", "", file, models=FLOAT)
    says("no", "cnn_float.tflite is beyond 2.14.0. Wait.", file, models=FLOAT, recipe=tiny)


def test_its_vendors_library_and_stack_are_checked(tiny):
    table = '[opens."libnpu.so"]\nsource = "the NPU kit"\ndistributions = ["tiny"]\nstack = "npu"'
    judge = 'def judge(wheel, board):\n    yield "warning", "accelerator", f"is new to {board.name}.", "Try."'
    give_board(tiny, table, stack=judge)
    file = wheel(name="tiny-1.0-py3-none-any", package="tiny")
    for words in ("It comes with the NPU kit", "is new to pi4-bookworm"):
        says("no", words, file, board(libraries=()), recipe=tiny)


def test_a_mistake_in_its_board_folder_is_named(tiny):
    give_board(tiny, 'module = ["tiny"]')
    with pytest.raises(wheelforge.UsageError, match=r"runtime\.toml: .*Did you mean 'modules'"):
        told(wheel(), recipe=Path("tiny"))
