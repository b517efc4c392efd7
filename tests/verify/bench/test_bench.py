"""Through a real sshd: natively with PyPI's runtimes, and on a BusyBox board under QEMU with our own."""

import ast
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import pinned
import wheelforge
from helpers import CHECKOUT, WHEELFORGE, cli, processes_in
from targets.boards import devices
from tflite_models import where
from verify.audit.compiling import compiled
from verify.check.making import downloaded, wheel
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.inputs.unpack import Tree
from wheelforge.runtimes import adapters
from wheelforge.verify import on_target, probing
from wheelforge.verify.benching import bench

pytestmark = pytest.mark.toolchain
ONNX, TFLITE = (
    CHECKOUT / f"recipes/{name}/proof/cnn_float{suffix}"
    for name, suffix in [("onnxruntime", ".onnx"), ("tflite", ".tflite")]
)
# A delegate that takes nothing, and first does what its option says.
DELEGATE = """#include <signal.h>
#include <unistd.h>
static int prepare(void) { return 0; }
static void *delegate[16] = {0, prepare};
void *tflite_plugin_create_delegate(char **keys, char **values, size_t count) {
  if (count && *values[0] == 'c') raise(SIGSEGV);
  return delegate;
}
void tflite_plugin_destroy_delegate(void *delegate) {}"""
ENDLESS = """<ir_version: 8, opset_import: ["": 17]>
endless (float x) => (float y) <bool yes = {1}, int64 n = {1000000000000}> {
  y = Loop(n, yes, x) <body = step (int64 i, bool go, float a) => (bool on, float b) {
    on = Identity(go)
    b = Neg(a)
  }>
}"""


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    """This machine, with a Python for which the runtimes have wheels."""
    folder = tmp_path_factory.mktemp("sshd")
    python = pinned.folder_of(Tree.named("host-python-3.11-x86_64")) / "usr/bin/python3.11"
    site = pinned.installed("numpy==1.26.4")
    (folder / "python3").write_text(f'#!/bin/sh\nPYTHONPATH={site} exec {python} -B "$@"\n')
    (folder / "python3").chmod(0o755)
    with devices.native(folder, python=folder / "python3") as served:
        yield served


@pytest.fixture(autouse=True)
def official_runtimes(own_folders, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_CACHE", str(pinned.SETTINGS.cache))


@pytest.fixture(scope="module")
def runtimes():
    return [downloaded(each, platform.machine()) for each in ("onnxruntime==1.22.0", "ai-edge-litert==1.4.0")]


@pytest.fixture
def endless():
    onnx.save(onnx.parser.parse_model(ENDLESS), "endless.onnx")
    np.savez("endless.npz", in0=np.float32(1), out0=np.float32(1), tolerance=0)  # so no reference is made
    return "endless.onnx"


def measure(device, models, wheels, **options):
    return bench(models, wheels, device.url, ssh_config=device.config, runs=10, **options)


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never came to pass")


def test_two_runtimes_in_one_login_with_nothing_left_behind(device, runtimes):
    odd = shutil.copy(TFLITE, "it's $(a) é.TFLITE")
    arguments = [
        ONNX,
        odd,
        *(f"--wheel={each}" for each in runtimes),
        "--device",
        device.url,
        "--threads=1,3",
    ]
    before = device.logins()
    done = cli("bench", *arguments, "--ssh-config", device.config, "--runs=7", "--json")
    assert (done.returncode, device.logins() - before, list(device.tmp.iterdir())) == (0, 1, []), done.stdout
    rows = json.loads(done.stdout)["rows"]
    assert [(row["model"], row["backend"], row["threads"]) for row in rows] == [
        (model, backend, threads)
        for model, backend in [(ONNX.name, "CPUExecutionProvider"), (odd, "xnnpack")]
        for threads in (1, 3)
    ]
    assert [(row["status"], row["error"] < 1e-5) for row in rows] == [("ok", True)] * 4
    one, three = (row["figures"] for row in rows[:2])
    assert (one["runs"], one["emulated"], three["process_threads"] - one["process_threads"]) == (7, False, 2)
    assert 0 < one["median_ms"] <= one["p90_ms"]
    assert one["peak_bytes"] > 10e6


def test_fall_backs_crashes_and_wrong_outputs_are_each_one_row(device, runtimes):
    arrays = dict(np.load(ONNX.with_suffix(".npz")))
    np.savez("off.npz", **arrays | {"out0": arrays["out0"] + 0.5})
    library = compiled(DELEGATE, arch="x86_64", name="my libs/libidle.so")
    foreign = compiled(DELEGATE, name="libarm.so")
    backends = [
        "AzureExecutionProvider",
        "TIDLExecutionProvider",
        f"{library},do=crash",
        str(library),
        str(foreign),
    ]
    rows = measure(device, [shutil.copy(ONNX, "off.onnx"), TFLITE], runtimes, backends=backends).rows
    assert [row.status for row in rows] == ["wrong", "wrong", "failed", "ok", "not run"]
    assert rows[0].error == pytest.approx(0.5, abs=1e-4)
    assert "took no operator" in rows[0].fallback
    assert "is not in this wheel" in rows[1].fallback
    assert "SIGSEGV" in rows[2].problem
    assert "took no operator" in rows[3].fallback
    assert "libarm.so is built for aarch64" in rows[4].problem


def test_outputs_that_nothing_vouches_for_are_timed_and_not_known(device, runtimes):
    result = measure(device, CHECKOUT / "tests/recipes/tflite/today/cases/gives_nan.tflite", runtimes[1])
    (row,) = result.rows
    assert (result.ok, row.status, row.figures.runs, "gives NaN" in row.problem) == (
        True,
        "not known",
        10,
        True,
    )


def test_an_empty_output_is_no_failure(device, runtimes):
    np.savez("empty.npz", in0=np.zeros(4, bool), out0=np.zeros((0, 1), np.int64))
    (row,) = measure(device, where("empty.tflite"), runtimes[1]).rows
    assert (row.status, row.problem, row.error) == ("ok", None, 0)


def test_what_xnnpack_leaves_is_reported(device, runtimes):
    partly = CHECKOUT / "tests/recipes/tflite/today/cases/two_signatures.tflite"
    rows = measure(device, [TFLITE, partly, where("none.tflite")], runtimes[1]).rows
    assert [row.status for row in rows] == ["ok"] * 4
    assert rows[2].model == "two_signatures.tflite (b_dec)"
    assert rows[0].fallback is None
    assert rows[1].fallback == "Left to TFLite's own kernels: RESIZE_NEAREST_NEIGHBOR x1"
    assert rows[3].fallback.startswith("xnnpack took no operator")


def test_a_hang_is_one_row_and_is_killed(device, runtimes, endless):
    hung = measure(device, endless, runtimes[0], timeout=1, threads=[1, 2]).rows
    assert [(row.status, "did not finish in 1 s" in row.problem) for row in hung] == [("failed", True)] * 2
    assert (processes_in(device.tmp), list(device.tmp.iterdir())) == ([], [])


def test_a_dropped_connection_keeps_the_rows_so_far(device, runtimes, endless):
    arguments = [ONNX, endless, "--wheel", runtimes[0], "--device", device.url, "--ssh-config", device.config]
    command = [*WHEELFORGE, "bench", *map(str, arguments), "--threads=1", "--html=page.html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        assert "ok" in child.stderr.readline()
        until(lambda: processes_in(device.tmp))
        children = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()
        (master,) = [
            pid for pid in children if "ControlMaster=yes" in Path(f"/proc/{pid}/cmdline").read_text()
        ]
        before = device.logins()
        os.kill(int(master), signal.SIGKILL)
        lines = child.communicate()[0].splitlines()
    assert (child.returncode, device.logins()) == (1, before)
    assert [line.split("  ")[-1] for line in lines if "CPUExecutionProvider" in line] == ["ok", "not run [1]"]
    assert "connection was lost" in Path("page.html").read_text()
    until(lambda: not processes_in(device.tmp) and not list(device.tmp.iterdir()))


def test_a_wheel_that_the_check_refuses_is_not_copied(device):
    other = wheel(name="onnxruntime-1.21.0-py3-none-linux_armv7l", package="onnxruntime")
    (row,) = measure(device, ONNX, other, tmp="/no/such/folder").rows
    assert (row.status, "platform tag linux_armv7l" in row.problem) == ("not run", True)
    with pytest.raises(WheelforgeError, match=r"Cannot make a folder on MyBoard: .*/no/such/folder.* --tmp"):
        measure(
            device,
            ONNX,
            wheel(name="onnxruntime-1.21.0-py3-none-any", package="onnxruntime"),
            tmp="/no/such/folder",
        )


def test_another_python_and_the_wheels_that_a_runtime_needs(device):
    needy = wheel({"__init__.py": b"import helper"}, "onnxruntime-1.21.0-py3-none-any", package="onnxruntime")
    helper = wheel({"__init__.py": b"1 / 0"}, "helper-1.0-py3-none-any", package="helper")
    assert "give its wheel with --with" in measure(device, ONNX, needy).rows[0].problem
    (row,) = measure(device, ONNX, needy, with_wheels=helper, python=sys.executable).rows
    assert "ZeroDivisionError" in row.problem
    with pytest.raises(UsageError, match="is no Python that runs on MyBoard"):
        measure(device, ONNX, needy, python="/no/such python")


def test_what_runs_on_a_board_is_python_3_7():
    scripts = [Path(on_target.__file__), Path(probing.__file__).with_name("on_board.py")]
    for file in [*scripts, *(runtime.script for runtime in adapters.Runtimes().all)]:
        ast.parse(file.read_text(), feature_version=(3, 7))


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [
        ([ONNX, TFLITE], {}, "No wheel reads"),
        ([ONNX], {"backends": ["xnnpack"]}, "onnxruntime takes a provider"),
        ([ONNX], {"threads": [0]}, "threads from 1"),
        ([ONNX], {"html": ONNX}, "would overwrite"),
        ([ONNX], {"html": "no/page.html"}, "Cannot write"),
    ],
)
def test_bad_usage_is_refused_before_any_login(device, models, options, words):
    before = device.logins()
    with pytest.raises(UsageError, match=words):
        measure(
            device, models, wheel(name="onnxruntime-1.21.0-py3-none-any", package="onnxruntime"), **options
        )
    assert device.logins() == before


@pytest.mark.tflite
def test_an_emulated_board_says_so(tmp_path, tflite):
    root = devices.arm_root(tmp_path / "root", "aarch64")
    with devices.emulated(tmp_path, root, "aarch64", "cortex-a53") as board:
        result = measure(board, TFLITE, tflite("aarch64", "3.11").path)
        assert (board.logins(), list(board.tmp.iterdir())) == (1, [])
    (row,) = result.rows
    assert (row.status, row.error < 1e-5, row.figures.emulated, result.emulator) == ("ok", True, True, "QEMU")
    assert "cortex-a53" in result.system


@pytest.mark.slow
def test_arm_nn_by_itself_and_as_a_delegate(tmp_path, tflite):
    settings = wheelforge.load_settings(cache=pinned.SETTINGS.cache)
    built = wheelforge.build("pyarmnn", arch="aarch64", python="3.11", settings=settings).artifacts
    wheels = [next(each.path for each in built if each.python), tflite("aarch64", "3.11").path]
    backends = ["CpuRef", "EthosNAcc", "libarmnnDelegate.so,backends=CpuAcc,CpuRef"]
    models = [TFLITE, CHECKOUT / "recipes/pyarmnn/proof/convolutions.onnx"]
    with devices.emulated(
        tmp_path, devices.arm_root(tmp_path / "root", "aarch64"), "aarch64", "cortex-a72"
    ) as board:
        rows = measure(board, models, wheels, backends=backends).rows
    assert [(row.status, row.error < 1e-4) for row in rows] == [("ok", True)] * 5
    assert [bool(row.fallback) for row in rows] == [False, True, False, False, True]


def test_ort_format(device, runtimes):
    (row,) = measure(device, CHECKOUT / "tests/recipes/onnxruntime/cases/matmul.ort", runtimes[0]).rows
    assert (row.status, row.error < 1e-5) == ("ok", True)
