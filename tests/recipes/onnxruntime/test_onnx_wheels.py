"""The stock wheels and archives."""

import json
import os
import shlex
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import onnx_models
import pinned
import wheelforge
from helpers import cli
from wheelforge.inputs.unpack.archives import extract
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.targets.target import find_target
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.prove.compare import Reference

RECIPE = load_recipe("onnxruntime")


def test_a_python_that_the_source_does_not_support_is_refused():
    done = cli("build", "onnxruntime", "--python", "3.9")
    assert done.returncode == 2
    assert "does not support Python 3.9. The nearest is 3.10." in done.stderr


def test_the_core_is_built_once_for_all_pythons():
    steps = [step.step.split()[0] for step in wheelforge.plan("onnxruntime", arch="aarch64,armhf").steps]
    assert (steps.count("core"), steps.count("bind")) == (2, 5)


@pytest.mark.slow
@pytest.mark.parametrize("arch", RECIPE.architectures)
def test_every_wheel_is_proved(build, arch):
    target = find_target(arch)
    artifacts = build(arch=arch, python=RECIPE.pythons_on(target))
    for artifact in artifacts:
        assert (artifact.proof, artifact.proof_details["cpu"]) == ("passed", target.cpu)
        assert int(artifact.platform.split("_")[2]) <= 28
    assert {wheel.proof_details["system"]["numpy"][0] for wheel in artifacts[1:]} == {"1", "2"}


@pytest.mark.slow
def test_the_wheel_has_the_official_ones_python_files(ours, official):
    def files(site):
        return {str(file.relative_to(site)): file.read_bytes() for file in site.glob("onnxruntime/**/*.py")}

    assert files(official[0]).items() <= files(ours("aarch64")).items()


@pytest.mark.slow
def test_the_official_wheel_dies_where_ours_loads(ours, tmp_path):
    options = ("--no-deps", "--platform", "manylinux_2_28_aarch64")
    site = shutil.copytree(pinned.installed("onnxruntime==1.21", options=options), tmp_path / "site")
    shutil.copy("/usr/aarch64-linux-gnu/lib/libstdc++.so.6", site / "onnxruntime/capi")
    with pytest.raises(AssertionError, match="Illegal instruction"):
        pinned.target_python("aarch64", "3.11", site, "-c", "import onnxruntime")
    pinned.target_python("aarch64", "3.11", ours("aarch64"), "-c", "import onnxruntime")


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a76"])
@pytest.mark.parametrize("make", [onnx_models.half, onnx_models.half_4bit])
def test_float16_with_and_without_the_cpus_help(ours, make, cpu):
    file = onnx_models.save(make)
    code = (
        f"import numpy, runpy; infer = runpy.run_path({str(RECIPE.proof.script)!r})['infer']\n"
        f"ways = infer('{file}', [numpy.load('{file.stem}.npz')['in0']])\n"
        "print([outputs[0].tolist() for outputs in ways.values()])"
    )
    for found in json.loads(pinned.target_python("aarch64", "3.11", ours("aarch64"), "-c", code, cpu=cpu)):
        np.testing.assert_allclose(found, make()[1]["out0"], atol=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["aarch64", "armhf"])
def test_the_example_builds_with_gcc_and_pkg_config(build, arch, tmp_path):
    archive, triple = build(arch=arch)[0].path, find_target(arch).triple
    with tarfile.open(archive) as members:
        assert {name.split("/")[1] for name in members.getnames()[1:]} == {"include", "lib", "share"}
    extract(archive, prefix := tmp_path / "prefix", strip=1)
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(pinned.run(["pkg-config", "--cflags", "--libs", "libonnxruntime"], env=env))
    pinned.run(
        [f"{triple}-gcc", "-Wall", "-Werror", RECIPE.proof.programs / "infer.c", *flags, "-o", "infer"]
    )

    model = RECIPE.proof.models[0]
    reference = Reference.of(Case.of(model))
    Path("in").write_bytes(reference.raw_inputs())
    env = {"LD_LIBRARY_PATH": f"{prefix}/lib:/usr/{triple}/lib"}
    pinned.emulate(arch, Path("/usr", triple), ["./infer", model.file, "in", "out"], env=env)
    assert reference.hold_raw("infer", Path("out").read_bytes()).error <= model.tolerance


@pytest.mark.slow
def test_no_path_of_this_machine_is_in_the_binaries(ours, shared_cache):
    module = ours("aarch64") / "onnxruntime/capi/onnxruntime_pybind11_state.so"
    assert bytes(shared_cache) not in module.read_bytes()
