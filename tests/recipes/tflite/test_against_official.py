"""Our wheels must answer as the official ones do: the newest LiteRT, and for 2.14.1 its own release."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from pinned import host_python, installed, target_python

pytestmark = pytest.mark.tflite
slow = pytest.mark.slow

HERE = Path(__file__).parent
NUMPY = "numpy==1.26.4"  # the official 2.14 cannot load NumPy 2
OFFICIAL = {None: "ai-edge-litert==2.5.1", "2.14.1": "tflite-runtime==2.14.0"}  # by our version
TODAY = sorted((HERE / "today/models").glob("*.tflite")) + [
    HERE / f"today/cases/{name}.tflite"
    for name in (
        *("boxes_and_scores", "cnn_dynamic_int4", "fully_connected_v12", "transformer_dynamic_int8"),
        "two_signatures",
    )
]

# Floats are measured against an output's largest value, and integers in steps. A wrong shape gives
# errors near 1, or of tens of steps.
REAL_TOLERANCE = 2e-4  # measured: up to 1.2e-5, from the order of sums
QUANTIZED = 0.03  # in whole models, one rounding that goes the other way spreads
TOLERANCES = {
    # Measured: up to 7.5e-6, on armhf.
    **dict.fromkeys(["float", "fp16", "sparse", "hybrid"], 5e-5),
    # Kernels round differently: by one step at most, as measured, which is 0.008 of a float output.
    **dict.fromkeys(["int8", "uint8"], 1),
    "float_io": 0.02,
    # These allow 16-bit arithmetic on CPUs that have it. Measured: up to 0.009.
    "fp16_math": 0.03,
}


def tolerance_of(model, output):
    kind = model.stem.partition(".")[2]
    if model in TODAY and re.search("dynamic|static|blockwise|v12", model.stem):
        return QUANTIZED if output.dtype.kind == "f" else QUANTIZED * np.iinfo(output.dtype).max
    if model.stem == "pose_landmark_full" and output.shape[1:3] == (256, 256):
        return 0.006  # the official wheel's own two sets of kernels differ by that, in its mask
    return TOLERANCES.get(kind, REAL_TOLERANCE)


@pytest.fixture(scope="module")
def real_models():
    sites = installed("mediapipe==0.10.14"), installed("openwakeword==0.5.1")
    found = {file.stem: file for site in sites for file in site.rglob("*.tflite")}
    del found["face_landmark_with_attention"]  # only MediaPipe itself has its operators
    return found


def difference(found, expected):
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return np.inf
    error = np.abs(found.astype(np.float64) - expected).max(initial=0)
    return error / (np.abs(expected).max(initial=0) or 1) if expected.dtype.kind == "f" else error


def fault(model, file, reference):
    """What is wrong with one result of run_models.py, if anything."""
    for wheel, result in ("official", reference), ("our", file):
        if not result.exists():
            return f"{wheel} wheel failed: {result.with_suffix('.error').read_text()}"
    with np.load(file) as found, np.load(reference) as expected:
        if expected["partitions"] and not found["partitions"]:
            return "XNNPACK took no part of it"
        outputs = [name for name in expected if name != "partitions"]
        errors = [difference(found[name], expected[name]) for name in outputs]
        limits = [tolerance_of(model, expected[name]) for name in outputs]
    print(file.stem, max(errors))
    return None if np.less_equal(errors, limits).all() else f"outputs differ by {np.array(errors)}"


@pytest.fixture
def compare(ours, tmp_path):
    """Run models with both wheels: ours on an emulated CPU if one is named, the official one natively."""

    def check(models, modes, arch="x86_64", cpu=None, recipe="tflite", version=None):
        assert models
        found, expected, site = tmp_path / "ours", tmp_path / "official", ours(arch, recipe, version=version)
        found.mkdir()
        expected.mkdir()
        script, arguments = HERE / "run_models.py", [",".join(modes), *models]
        host_python([installed(OFFICIAL[version]), installed(NUMPY)], script, expected, *arguments)
        if cpu:
            target_python(arch, "3.11", site, script, found, *arguments, cpu=cpu)
        else:
            host_python([site, installed(NUMPY)], script, found, *arguments)
        faults = []
        for model in models:
            for name in (f"{model.stem}.{mode}.npz" for mode in modes):
                if text := fault(model, found / name, expected / name):
                    faults.append(f"{name}: {text}")
        assert not faults, "\n".join(faults)

    return check


@pytest.mark.parametrize(
    ("recipe", "arch", "cpu"),
    [
        ("tflite", "aarch64", "cortex-a53"),
        ("litert", "armhf", "cortex-a9"),
        *(
            pytest.param("tflite", arch, cpu, marks=slow)
            for arch, cpu in [
                *(("aarch64", "cortex-a76"), ("aarch64", "max"), ("armhf", "cortex-a7")),
                *(("armhf", "max,midr=0x414fd0b1"), ("x86_64", "Nehalem"), ("x86_64", None)),
            ]
        ),
    ],
)
def test_todays_models(compare, recipe, arch, cpu):
    assert len(TODAY) > 80
    compare(TODAY, ["default", "builtin"], arch, cpu, recipe)


@slow
def test_real_models(compare, real_models):
    assert len(real_models) > 20
    compare(list(real_models.values()), ["default", "threads"])


@slow
def test_real_models_with_a_resized_batch(compare, real_models):
    compare([real_models[name] for name in ("face_landmark", "hand_landmark_lite")], ["resized"])


@slow
def test_2_14(compare, real_models, operator_models):
    names = ["face_detection_full_range_sparse", "face_landmark", "hand_landmark_lite", "pose_detection"]
    compare(
        [*operator_models, *map(real_models.get, names)], ["default", "threads", "builtin"], version="2.14.1"
    )


@slow
def test_api(ours):
    model = HERE.parents[2] / "recipes/tflite/proof/cnn_float.tflite"
    others = [installed(NUMPY), installed("flatbuffers==23.5.26")]
    found, expected = (
        json.loads(host_python([site, *others], HERE / "use_api.py", model))
        for site in (ours("x86_64", "litert"), installed(OFFICIAL[None]))
    )
    np.testing.assert_allclose(found.pop("numbers"), expected.pop("numbers"), atol=1e-5)
    assert all(map(str.startswith, expected.pop("errors"), found.pop("errors")))  # LiteRT adds to one
    assert found == expected
    assert found["strings"] == ["wheel", "förge"]


@slow
@pytest.mark.parametrize(("arch", "cpu"), [("aarch64", "cortex-a53"), ("armhf", "cortex-a9")])
def test_real_models_on_arm(compare, real_models, arch, cpu):
    compare(list(real_models.values()), ["default"], arch, cpu)


@slow
def test_operators(compare, operator_models):
    compare(operator_models, ["default", "threads", "builtin"])


# The oldest CPU of each target, and one with every extension, as each gets other kernels.
@slow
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


@slow
@pytest.mark.parametrize(("cpu", "fused"), [("cortex-a7", True), ("cortex-a9", False)])
def test_vfpv4_is_used_only_where_the_cpu_has_it(ours, operator_models, tmp_path, cpu, fused):
    """ELU is the one operator for which XNNPACK has a 32-bit kernel with fused multiply-add."""
    script = [HERE / "run_models.py", tmp_path, "default", operator_models[0].with_name("elu.float.tflite")]
    trace = ["-d", "in_asm", "-D", tmp_path / "trace"]
    target_python("armhf", "3.11", ours("armhf"), *script, cpu=cpu, qemu_options=trace)
    assert list(tmp_path.glob("*.npz"))
    used = " vfma" in (tmp_path / "trace").read_text()
    assert used == fused


@slow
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
