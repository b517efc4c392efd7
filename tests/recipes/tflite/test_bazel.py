"""TFLite from upstream's BUILD files, held to the CMake build."""

import functools
import re
import tarfile
import zipfile

import pytest

import wheelforge

pytestmark = [pytest.mark.tflite, pytest.mark.slow, pytest.mark.parametrize("arch", ["aarch64", "armhf"])]


@pytest.fixture(scope="module")
def bazel(shared_cache, tmp_path_factory):
    """bazel(arch) gives the archive's Artifact and the wheel's."""

    @functools.cache
    def build(arch):
        settings = wheelforge.load_settings(cache=shared_cache, out=tmp_path_factory.mktemp("dist"))
        return wheelforge.build(
            "tflite", arch=arch, python="3.11", builder="bazel", settings=settings
        ).artifacts

    return build


def wheel_files(artifact):
    with zipfile.ZipFile(artifact.path) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist()}


def archive_names(artifact):
    with tarfile.open(artifact.path) as archive:
        return {member.name.partition("/")[2] for member in archive if not member.isdir()}


def test_the_wheel_is_proved_and_differs_from_cmakes_only_in_its_extension(bazel, tflite, arch):
    _, wheel = bazel(arch)
    assert (wheel.proof, len(wheel.proof_details["runs"])) == ("passed", 4)
    assert wheel.path.name == tflite(arch, "3.11", version="2.14.1").path.name
    ours, theirs = wheel_files(wheel), wheel_files(tflite(arch, "3.11", version="2.14.1"))
    assert ours.keys() == theirs.keys()
    differing = {name.rpartition("/")[2] for name in ours if ours[name] != theirs[name]}
    assert differing == {"_pywrap_tensorflow_interpreter_wrapper.so", "RECORD"}


def test_the_archive_is_proved_and_has_cmakes_files_but_the_static_libraries(bazel, tflite, arch):
    archive, _ = bazel(arch)
    assert (archive.proof, len(archive.proof_details["runs"])) == ("passed", 4)
    ours, theirs = archive_names(archive), archive_names(tflite(arch, None, version="2.14.1"))
    # Each build system has its own list of TFLite's inner headers.
    different = {
        name for name in ours ^ theirs if not re.match("include/(tensorflow|third_party/eigen3)/", name)
    }
    assert different == {"lib/libtensorflowlite.a", "lib/libtensorflowlite_c.a"}
    for header in ("c/c_api.h", "interpreter.h", "delegates/xnnpack/xnnpack_delegate.h"):
        assert f"include/tensorflow/lite/{header}" in ours
