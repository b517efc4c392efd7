import numpy as np
import pytest

from wheelforge import WheelforgeError
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.prove.compare import Reference


@pytest.fixture
def reference(tiny):
    np.savez(tiny / "model.npz", in0=[0], out0=[1.0, np.nan, np.inf], out1=np.uint8([3]))
    return Reference.of(Case.of(load_recipe(tiny).proof.models[0]))


def test_equal_outputs_pass_as_arrays_and_as_bytes(reference):
    outputs = [np.array([1 + 1e-10, np.nan, np.inf]), np.uint8([3])]
    assert reference.hold("way", outputs).error == pytest.approx(1e-10)
    assert reference.hold_raw("way", b"".join(array.tobytes() for array in outputs)).error > 0


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ([np.array([1.1, np.nan, np.inf]), np.uint8([3])], "0.1 from the reference"),
        ([np.array([np.nan, np.nan, np.inf]), np.uint8([3])], "inf from the reference"),
        ([np.array([1.0, np.nan, np.inf]), np.uint8([2])], "is 1 from the reference"),
        ([np.array([[1.0, np.nan, np.inf]]), np.uint8([3])], r"gave float64\[1, 3\]"),
        ([], "gave no output"),
    ],
)
def test_wrong_outputs_fail(reference, outputs, message):
    with pytest.raises(WheelforgeError, match=message):
        reference.hold("way", outputs)


def test_a_reference_that_could_prove_nothing_is_refused(tiny):
    np.savez(tiny / "model.npz", in0=[0])
    with pytest.raises(WheelforgeError, match="no array named out0"):
        Reference.of(Case.of(load_recipe(tiny).proof.models[0]))
