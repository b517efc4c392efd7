"""The references that users put beside their models."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import CHECKOUT
from wheelforge import UsageError, WheelforgeError
from wheelforge.runtimes.model_files import read_models
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.verify.prove.cases import users_cases
from wheelforge.verify.prove.compare import Reference

ROWS = np.zeros((3, 8), np.float32)


def case(model="recipes/tflite/proof/flex_erf_roll.tflite"):
    shutil.copyfile(CHECKOUT / model, "my modèl.tflite")
    return users_cases(read_models(load_recipe("tflite"), ["my modèl.tflite"]))[0]


def holds(found, expected, steps=(), tolerance=None):
    reference = Reference(dataclasses.replace(case(), steps=steps, tolerance=tolerance), [], [expected])
    try:
        return bool(reference.hold("way", [found]))
    except WheelforgeError as error:
        if "from the reference" not in str(error):
            raise
        return False


def test_the_reference_is_found_in_any_letter_case_and_may_lack_outputs():
    assert case().reference is None
    with Path("MY MODÈL.NPZ").open("wb") as stream:
        np.savez(stream, in0=ROWS)
    assert Reference.of(case()).inputs[0].shape == ROWS.shape
    assert "no reference can be made" in Reference.of(case()).hold("way", [ROWS]).reason


def test_floats_may_be_close_and_the_rest_must_be_exact():
    assert holds(np.float32([1000.5, 1e-5]), np.float32([1000, 0]))
    assert not holds(np.float32([1000, 0.05]), np.float32([1000, 0]))
    assert holds(np.float32([1, 0.5]), np.float32([1, 0]), tolerance=0.5)
    assert holds(np.float32([1e-9]), np.float32([0]))
    assert holds(np.float16([1.001]), np.float16([1]))
    assert holds(np.float32([]), np.float32([]))
    assert not holds(np.float32([-1e9, 500]), np.float32([-1e9, 1]))
    assert not holds(np.complex64([1j]), np.complex64([-1j]))
    assert not holds(np.int64([2**62 + 1]), np.int64([2**62]))
    assert not holds(np.int16([20001]), np.int16([20000]))
    assert not holds(np.array([b"ab"]), np.array([b"abc"]))


def test_quantized_outputs_may_be_a_step_or_two_off_and_their_indices_may_not():
    assert holds(np.uint8([10, 0]), np.uint8([9, 1]), steps=(1,))
    assert not holds(np.uint8([12, 1]), np.uint8([9, 1]), steps=(1,))
    assert not holds(np.int64([901]), np.int64([900]), steps=(0,))
    assert case("recipes/tflite/proof/cnn_int8.tflite").steps == (pytest.approx(0.00373, abs=1e-5),)
    assert case().steps == (0,)


def test_text_survives_the_programs_raw_form():
    np.savez("text.npz", in0=b"scalar\0\0", in1=["é", ""], out0=[b"a\0b", b""])
    reference = Reference.of(dataclasses.replace(case(), reference=Path("text.npz")))
    assert reference.raw_inputs() == b"\x08\0\0\0scalar\0\0\2\0\0\0\xc3\xa9\0\0\0\0"
    assert reference.hold_raw("way", b"\3\0\0\0a\0b\0\0\0\0").error == 0
    for data, message in {
        b"\1\0\0\0a\0\0\0\0": "from the ref",
        b"\3": "too few",
        bytes(9): "too many",
    }.items():
        with pytest.raises(WheelforgeError, match=message):
            reference.hold_raw("way", data)


def test_two_models_with_one_name_are_told_apart():
    for folder in ("a", "b/x", "b/y/x"):
        Path(folder).mkdir(parents=True)
        shutil.copy(case().file, folder)
    cases = users_cases(read_models(load_recipe("tflite"), ["a", "b"]))
    assert [each.name for each in cases] == [f"{each}/my modèl.tflite" for each in ("a", "b/x", "y/x")]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Path.mkdir, "not a regular file"),
        (lambda file: file.symlink_to("gone"), "Cannot read"),
        (lambda file: file.write_text("version https://git-lfs"), "Git LFS pointer"),
        (lambda file: file.write_text("1, 2"), "cannot be used"),
    ],
)
def test_what_is_no_reference_is_named(make, message):
    make(Path("my modèl.npz"))
    with pytest.raises(UsageError, match=message):
        case()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"in0": ROWS, "expected": ROWS}, "has an array named 'expected'"),
        ({"out0": ROWS}, "has 0 of in0"),
        ({"in0": ROWS, "out0": [1]}, "out0 of my modèl.npz is int64"),
        ({"in0": ROWS, "out0": ROWS, "out1": ROWS}, "takes 1 and gives 1"),
        ({"in0": ROWS.astype(float)}, r"is float64\[3, 8\], but my modèl.tflite has float32\[3, 8\]"),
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
