"""The references that users put beside their models."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import CHECKOUT
from wheelforge import UsageError, WheelforgeError
from wheelforge.models.files import read_models
from wheelforge.prove.cases import Case
from wheelforge.prove.compare import Reference
from wheelforge.recipe import load_recipe

ROWS = np.zeros((3, 8), np.float32)


def case(model="recipes/tflite/proof/flex_erf_roll.tflite"):
    shutil.copyfile(CHECKOUT / model, "my modèl.tflite")
    return Case.of_user(read_models(load_recipe("tflite"), ["my modèl.tflite"])[0], 0)


def holds(found, **arrays):
    np.savez("my modèl.npz", in0=ROWS, **arrays)
    try:
        return bool(Reference.of(case()).hold("way", [found]))
    except WheelforgeError as error:
        if "from the reference" not in str(error):
            raise
        return False


def test_the_reference_is_found_in_any_letter_case_and_may_lack_outputs():
    assert case().reference is None
    with Path("MY MODÈL.NPZ").open("wb") as stream:
        np.savez(stream, in0=ROWS)
    assert Reference.of(case()).hold("way", [ROWS])["error"] is None


def test_floats_have_a_share_of_their_range_and_the_rest_must_be_exact():
    assert holds(np.float32([1000, 0.5]), out0=np.float32([1000, 0]))
    assert not holds(np.float32([1, 0.5]), out0=np.float32([1, 0]))
    assert holds(np.float32([1, 0.5]), out0=np.float32([1, 0]), tolerance=0.5)
    assert not holds(np.complex64([1j]), out0=np.complex64([-1j]))
    assert not holds(np.int64([2**62 + 1]), out0=np.int64([2**62]))
    assert not holds(np.int16([20001]), out0=np.int16([20000]))
    assert holds(np.array(["é".encode(), b""]), out0=["é", ""])
    assert not holds(np.array([b"ab"]), out0=[b"abc"])


def test_text_survives_the_programs_raw_form():
    np.savez("my modèl.npz", in0=ROWS, out0=[b"a\0b", b""])
    reference = Reference.of(case())
    assert reference.hold_raw("way", b"\3\0\0\0a\0b\0\0\0\0")["error"] == 0
    with pytest.raises(WheelforgeError, match="from the reference"):
        reference.hold_raw("way", b"\2\0\0\0ab\1\0\0\0c")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": ROWS}, "has 0 of in0"),
        ({"in0": ROWS, "out0": ROWS, "out1": ROWS}, "takes 1 and gives 1"),
        ({"in0": ROWS.astype(float)}, r"is float64\[3, 8\], but my modèl.tflite takes float32\[3, 8\]"),
        ({"in0": ROWS[:2]}, r"is float32\[2, 8\]"),
        ({"in0": ROWS, "out0": np.array([b"a"], object)}, r"astype\(bytes\)"),
        ({"in0": ROWS, "tolerance": -1}, "one number named tolerance"),
    ],
)
def test_a_reference_that_cannot_fit_is_refused_before_any_build(arrays, message):
    np.savez("my modèl.npz", **arrays)
    with pytest.raises(UsageError, match=message):
        case()


def test_a_resizable_input_takes_another_length():
    model = "tests/recipes/tflite/flex/models/flex_any_batch"
    shutil.copyfile(CHECKOUT / f"{model}.npz", "my modèl.npz")
    assert case(f"{model}.tflite").resized
