"""Debian's packages for the target, and what becomes of their libraries."""

import json
from pathlib import Path

import pytest
from pipeline.projects.making import IN_SHARED_CACHE, build, extension, failure, files_in, proved, record_of

import wheelforge
from helpers import cli

pytestmark = IN_SHARED_CACHE
ASK = 'flags = subprocess.check_output("{}", shell=True, text=True).split()'
FLAGS = "extra_compile_args=flags, extra_link_args=flags"


def with_yaml(more=""):
    before = ASK.format("pkg-config --cflags --libs yaml-0.1")
    value = "yaml_get_version_string()[2] - '0'"
    return extension("yamled", value, c="#include <yaml.h>", before=before, arguments=FLAGS, more=more)


def test_a_library_is_bundled_with_its_licence_and_is_in_the_record_and_the_sbom():
    result = proved(with_yaml('[tool.wheelforge]\nsystem-packages = ["libyaml-dev"]'), 2)
    wheel, record = result.artifacts[0].path, record_of(result)
    files = files_in(wheel)
    assert [Path(name).match("libyaml-0-*.so.2") for name in files if ".libs/" in name] == [True]
    assert b"Kirill Simonov" in files["yamled-1.0.dist-info/licenses/third-party/libyaml-0-2/copyright"]
    assert record["bundled"] == [
        {"library": "libyaml-0.so.2", "package": "libyaml-0-2", "version": "0.2.5-1"}
    ]
    assert any("/libyaml-dev_0.2.5-1_armhf.deb" in each["from"][0] for each in record["inputs"]["downloads"])

    wheelforge.publish("dist", to="site")
    sbom = json.loads(Path(f"site/files/{wheel.name}.cdx.json").read_bytes())
    assert [each["purl"] for each in sbom["components"]] == ["pkg:deb/debian/libyaml-0-2@0.2.5-1"]
    assert sbom["dependencies"][0]["dependsOn"] == [sbom["components"][0]["bom-ref"]]


def test_a_library_that_the_board_has_is_left_out():
    flags = ["--system-package", "libyaml-dev", "--board-library", "libyaml-0"]
    done = cli("build", with_yaml(), "--arch", "armhf", "--python", "3.11", *flags)
    assert "Not bundled, and needed on the board: libyaml-0.so.2." in done.stdout, done.stderr
    assert ("proved on cortex-a9" in done.stdout, "numpy" in done.stdout.lower()) == (True, False)
    (wheel,) = Path("dist").glob("*-linux_armv7l.whl")
    assert not any("libyaml" in name for name in files_in(wheel))
    assert json.loads(Path(f"{wheel}.record.json").read_bytes())["needed_on_board"] == ["libyaml-0.so.2"]


def test_a_module_for_real_hardware_is_delivered_as_not_run():
    c = "__attribute__((constructor)) static void no_board(void) { exit(7); }"
    project = extension("wired", c=c)
    assert "status 7" in failure(project)
    (wheel,) = build(project, needs_hardware=True).artifacts
    assert (wheel.proof, wheel.proof_details["reason"]) == ("not run", "it needs the board's own hardware")
    with pytest.raises(wheelforge.WheelforgeError, match="--allow-unproved"):
        wheelforge.publish("dist", to="site")


@pytest.mark.parametrize("name", ["a", "-rf", "a;b", "libé-dev", "../x"])
def test_a_bad_name_is_refused(name):
    with pytest.raises(wheelforge.UsageError, match="not the name of a Debian package"):
        wheelforge.plan(extension("plain"), system_package=name)


@pytest.mark.slow
def test_an_unknown_name_gets_the_nearest():
    assert "no package libyml-dev. Did you mean lib" in failure(
        extension("plain"), system_package="libyml-dev"
    )


@pytest.mark.slow
def test_a_packages_config_script_answers_for_the_target():
    before, c = ASK.format("libpng-config --cflags --ldflags"), "#include <png.h>"
    project = extension("pnged", "png_access_version_number()", c=c, before=before, arguments=FLAGS)
    result = proved(project, "10639", system_package="libpng-dev")
    assert [each["package"] for each in record_of(result)["bundled"]] == ["libpng16-16"]  # all have zlib


@pytest.mark.slow
def test_the_packages_are_of_the_boards_release():
    result = proved(with_yaml(), 2, arch=(), python=(), board="pi4-bullseye", system_package="libyaml-dev")
    assert record_of(result)["bundled"][0]["version"] == "0.2.2-1"
