"""Our wheels pair TFLite with newer libraries than upstream's. They must answer as the official one does."""

import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from pinned import host_python, installed, target_python

pytestmark = [pytest.mark.tflite, pytest.mark.slow]

HERE = Path(__file__).parent
NUMPY = "numpy==1.26.4"  # the official wheel cannot load NumPy 2

# MediaPipe's other models have custom operators, so neither wheel runs them whole.
REAL_MODELS = [
    "face_detection_full_range_sparse",
    "face_detection_short_range",
    "face_landmark",
    "hand_landmark_full",
    "hand_landmark_lite",
    "hand_recrop",
    "iris_landmark",
    "palm_detection_full",
    "palm_detection_lite",
    "pose_detection",
    "pose_landmark_full",
]

# Floats are measured against an output's largest value, and integers in steps. A wrong shape gives
# errors near 1, or of tens of steps.
REAL_TOLERANCE = 2e-4  # measured: up to 1.2e-5, from the order of sums
TOLERANCES = {
    # Measured: up to 7.5e-6, on armhf.
    **dict.fromkeys(["float", "fp16", "sparse", "hybrid"], 5e-5),
    # Kernels round differently: by one step at most, as measured, which is 0.008 of a float output.
    **dict.fromkeys(["int8", "uint8"], 1),
    "float_io": 0.02,
    # These allow 16-bit arithmetic on CPUs that have it. Measured: up to 0.009.
    "fp16_math": 0.03,
}


@pytest.fixture(scope="module")
def official():
    return installed("tflite-runtime==2.14.0")


@pytest.fixture(scope="module")
def ours(tflite, tmp_path_factory):
    """ours(arch) gives a folder with that wheel unpacked."""

    def unpack(arch):
        site = tmp_path_factory.mktemp("site")
        with zipfile.ZipFile(tflite(arch, "3.11").path) as wheel:
            wheel.extractall(site)
        return site

    return unpack


@pytest.fixture(scope="module")
def real_models():
    return {file.stem: file for file in installed("mediapipe==0.10.14").rglob("*.tflite")}


def difference(found, expected):
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return np.inf
    error = np.abs(found.astype(np.float64) - expected).max(initial=0)
    return error / (np.abs(expected).max(initial=0) or 1) if expected.dtype.kind == "f" else error


def fault(file, reference, tolerance):
    """What is wrong with one result of run_models.py, if anything."""
    for wheel, result in ("official", reference), ("our", file):
        if not result.exists():
            return f"{wheel} wheel failed: {result.with_suffix('.error').read_text()}"
    with np.load(file) as found, np.load(reference) as expected:
        # Ours may have more, as it hands quantized operators to XNNPACK too.
        if found["partitions"] < expected["partitions"]:
            return f"{found['partitions']} delegated partitions, not {expected['partitions']}"
        errors = [difference(found[name], expected[name]) for name in expected if name != "partitions"]
    return None if np.max(errors) <= tolerance else f"outputs differ by {np.array(errors)}"


@pytest.fixture
def compare(ours, official, tmp_path):
    """Run models with both wheels: ours on an emulated CPU if one is named, the official one natively."""

    def check(models, modes, arch="x86_64", cpu=None):
        assert models
        found, expected = tmp_path / "ours", tmp_path / "official"
        found.mkdir()
        expected.mkdir()
        script, arguments = HERE / "run_models.py", [",".join(modes), *models]
        host_python([official, installed(NUMPY)], script, expected, *arguments)
        if cpu:
            target_python(arch, "3.11", ours(arch), script, found, *arguments, cpu=cpu)
        else:
            host_python([ours(arch), installed(NUMPY)], script, found, *arguments)
        faults = []
        for model in models:
            kind = model.stem.partition(".")[2]
            for name in (f"{model.stem}.{mode}.npz" for mode in modes):
                if text := fault(found / name, expected / name, TOLERANCES[kind] if kind else REAL_TOLERANCE):
                    faults.append(f"{name}: {text}")
        assert not faults, "\n".join(faults)

    return check


def test_real_models(compare, real_models):
    compare([real_models[name] for name in REAL_MODELS], ["default", "threads", "builtin"])


def test_real_models_with_a_resized_batch(compare, real_models):
    compare([real_models[name] for name in ("face_landmark", "hand_landmark_lite")], ["resized"])


def cut_before(model, position):
    """The model up to that operator, whose input becomes the output. The slots are schema.fbs's."""
    data = bytearray(model.read_bytes())

    def number(at, kind="<i"):
        return struct.unpack_from(kind, data, at)[0]

    def follow(at):
        return at + number(at)

    def vector(table, slot):
        return follow(table + number(table - number(table) + 4 + 2 * slot, "<H"))

    graph = follow(vector(follow(0), 2) + 4)
    outputs, operators = vector(graph, 2), vector(graph, 3)
    inputs = vector(follow(operators + 4 + 4 * position), 1)
    struct.pack_into("<i", data, outputs + 4, number(inputs + 4))
    struct.pack_into("<i", data, operators, position)
    return data


def test_real_model_whose_means_keep_their_axes(compare, real_models, tmp_path):
    model = tmp_path / "selfie.tflite"
    model.write_bytes(cut_before(real_models["selfie_segmentation_landscape"], 244))  # its custom operator
    compare([model], ["default"])


def test_api(ours, official):
    model = HERE.parents[2] / "recipes/tflite/proof/cnn_float.tflite"
    others = [installed(NUMPY), installed("flatbuffers==23.5.26")]
    found, expected = (
        json.loads(host_python([site, *others], HERE / "use_api.py", model))
        for site in (ours("x86_64"), official)
    )
    np.testing.assert_allclose(found.pop("numbers"), expected.pop("numbers"), atol=1e-5)
    assert found == expected
    assert found["strings"] == ["wheel", "förge"]


@pytest.mark.parametrize(("arch", "cpu"), [("aarch64", "cortex-a53"), ("armhf", "cortex-a9")])
def test_real_models_on_arm(compare, real_models, arch, cpu):
    names = ["face_detection_full_range_sparse", "face_detection_short_range", "iris_landmark"]
    compare([real_models[name] for name in names], ["default"], arch, cpu)


def test_operators(compare, operator_models):
    compare(operator_models, ["default", "threads", "builtin"])


# The oldest CPU of each target, and one with every extension, as each gets other kernels.
@pytest.mark.parametrize(
    ("arch", "cpu"),
    [
        ("aarch64", "cortex-a53"),
        ("aarch64", "max"),
        ("armhf", "cortex-a9"),
        ("armhf", "max"),
        ("x86_64", "Nehalem"),
    ],
)
def test_operators_on_emulated_cpus(compare, operator_models, arch, cpu):
    compare(operator_models, ["default", "builtin"], arch, cpu)


@pytest.mark.parametrize(("cpu", "fused"), [("cortex-a7", True), ("cortex-a9", False)])
def test_vfpv4_is_used_only_where_the_cpu_has_it(ours, operator_models, tmp_path, cpu, fused):
    """ELU is the one operator for which XNNPACK has a 32-bit kernel with fused multiply-add."""
    script = [HERE / "run_models.py", tmp_path, "default", operator_models[0].with_name("elu.float.tflite")]
    trace = ["-d", "in_asm", "-D", tmp_path / "trace"]
    target_python("armhf", "3.11", ours("armhf"), *script, cpu=cpu, qemu_options=trace)
    assert list(tmp_path.glob("*.npz"))
    used = " vfma" in (tmp_path / "trace").read_text()
    assert used == fused


def test_an_int8_convolution_to_one_pixel_on_cortex_a7(ours, real_models, tmp_path):
    """XNNPACK has kernels of its own for that CPU and that size."""
    tensorflow = installed("tensorflow-cpu==2.14.1", NUMPY, options=())
    host_python(
        [tensorflow], HERE.parents[2] / "benchmarks/int8_models.py", tmp_path, real_models["face_landmark"]
    )
    model, outputs = tmp_path / "face_landmark_int8.tflite", []
    for cpu in ("cortex-a7", "cortex-a15"):
        (folder := tmp_path / cpu).mkdir()
        target_python(
            "armhf", "3.11", ours("armhf"), HERE / "run_models.py", folder, "default", model, cpu=cpu
        )
        outputs.append(np.load(folder / f"{model.stem}.default.npz")["arr_0"])
    np.testing.assert_array_equal(*outputs)
