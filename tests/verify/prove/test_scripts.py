"""Recipes' proof scripts as `check --run` and `bench` use them, on this machine's Python."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from wheelforge.runtimes.adapters import Runtimes
from wheelforge.verify.checking import trials


@pytest.fixture
def measure(tiny):
    def run(script, **settings):
        (tiny / "infer.py").write_text(script)
        wheel = SimpleNamespace(runtime=Runtimes(tiny).given[0])
        trials.add_scripts(Path(), [wheel])
        arguments = trials.measure_arguments(wheel, sites=[], model="m", inputs=None, threads=1, **settings)
        done = subprocess.run([sys.executable, trials.SCRIPT, *arguments], capture_output=True)
        return trials.read_report(done.stdout, done.stderr, done.returncode)

    return run


def test_a_backend_is_one_of_the_ways_of_infer(measure):
    script = "class Session: pass  # the runtime's own\ndef infer(*_): return {'slow': [1], 'fast': [1]}"
    assert measure(script).fallback is None
    assert measure(script, backend="fast").fallback is None
    assert measure(script, backend="gpu").fallback == "gpu gave no outputs, so these are from slow"


@pytest.mark.parametrize(
    ("text", "excused"),
    [("division by zero", True), ("Rebuild with this model", False), ("No Such Kernel", False)],
)
def test_no_inputs_excuse_a_missing_kernel(measure, text, excused):
    failure = measure(f"LACKING = ('no such kernel',)\ndef infer(*_): return {text!r}")
    assert (text in failure.message, not failure.lacks_kernel) == (True, excused)


def test_a_failure_to_load_is_classified(measure):
    assert measure("import absent.part").missing == "absent"
    assert measure("import ctypes; ctypes.CDLL('libabsent.so')").of_loader


def test_a_script_that_takes_no_signature_is_not_given_another_ones_inputs(measure):
    assert measure("def infer(model, inputs): return {'way': [1]}", signature="second").untried
    assert (
        "second"
        in measure("def infer(model, inputs, signature): return signature", signature="second").message
    )
