"""What needs no engine."""

import json
import sys

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import pinned
from helpers import CHECKOUT, cli
from wheelforge._util.documents import read_toml
from wheelforge.inputs import catalog

# Takes away what Windows lacks, once the libraries have chosen their ways.
ELSEWHERE = """
import os, platform, signal, sys
import click, docker, filelock, rich.live
platform.system, platform.machine, platform.libc_ver = lambda: "{}", lambda: "{}", lambda: ("", "")
del os.killpg, os.sched_getaffinity, os.getuid, signal.SIGKILL, signal.SIGHUP
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
import wheelforge.pipeline.docker, wheelforge.inputs.fetch.download, wheelforge.inputs.unpack.archives
from wheelforge.cli import main
main(sys.argv[1:])
"""


@pytest.mark.parametrize(
    ("system", "machine", "tools"), [("Darwin", "arm64", "aarch64"), ("Windows", "AMD64", "x86_64")]
)
def test_other_systems_plan_for_docker_with_their_own_tools(system, machine, tools):
    command = [
        sys.executable,
        "-c",
        ELSEWHERE.format(system, machine),
        "build",
        "tflite",
        "--dry-run",
        "--json",
    ]
    plan = json.loads(pinned.run(command))
    assert plan["runner"] == "docker"
    assert f"tree tools-{tools}" in [step["step"] for step in plan["steps"]]


def test_this_host_plans_locally():
    assert "with the local runner" in cli("build", "tflite", "--dry-run").stdout


def test_no_engine_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    done = cli("build", "tflite", "--runner", "Docker")
    assert done.returncode == 1
    assert (
        done.stderr
        == "error: No Docker engine answers. Install or start Docker, or point DOCKER_HOST at its socket.\n"
    )


@pytest.mark.parametrize("arch", ["aarch64", "x86_64"])
def test_the_images_pins_meet_our_dependencies(arch):
    versions = catalog.tree(f"engine-{arch}").versions
    hook = read_toml(CHECKOUT / "pyproject.toml")["tool"]["hatch"]["metadata"]["hooks"]["custom"]
    for needed in map(Requirement, hook["dependencies"]):
        if not needed.marker or needed.marker.evaluate({"python_full_version": versions["python"]}):
            assert versions[canonicalize_name(needed.name)] in needed.specifier
