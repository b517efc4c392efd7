import json
import subprocess
from pathlib import Path

import pytest

from helpers import WHEELFORGE, cli


def test_list_recipes():
    assert "armhf    Python 3.9, 3.11, 3.13, 3.14" in cli("list", "recipes").stdout
    assert "2.14.1, 2.18.1 (not yet built), 2.21.0 (not yet built), 2.22.0" in cli("list", "recipes").stdout
    report = json.loads(cli("list", "recipes", "--json").stdout)
    assert (report["format"], [each["name"] for each in report["recipes"]]) == (
        1,
        ["litert", "onnxruntime", "pyarmnn", "tflite"],
    )


def test_a_dry_run_changes_nothing(tmp_path):
    assert (
        "to do   bind tflite armhf 3.9"
        in cli("build", "tflite", "--arch=armv7", "--python=3.9", "--dry-run").stdout
    )
    report = json.loads(cli("build", "tflite", "--python", "3.8", "--dry-run", "--json").stdout)
    assert report["files"][1] == {"arch": "aarch64", "python": "3.8", "will_prove": False}
    assert report["download_bytes"] > 1e8
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [
        ("build tflight", "'tflite'"),
        ("build tflite --arch aarch46", "'aarch64'"),
        ("build tflite --python 3.16", "3.15"),
        ("build tflite --pyton 3.11", "--python"),
        ("build tflite --jobs 0", ">=1"),
        ("build tflite --version 2.18.0", "nearest is 2.18.1. Choose from: 2.14.1, 2.18.1, 2.21.0, 2.22.0."),
        ("build tflite --runner doker", "'docker'"),
        ("build tflite --builder basel", "'bazel'"),
        ("biuld tflite", "build"),
        ("list recipe", "recipes"),
        ("cache prune --days -1", "0 days or more"),
    ],
)
def test_bad_usage_exits_2_before_any_download(tmp_path, arguments, nearest):
    done = cli(*arguments.split())
    assert done.returncode == 2
    assert nearest in done.stderr
    assert not list(tmp_path.iterdir())


def test_errors_are_json_too():
    assert "Did you mean 'tflite'" in json.loads(cli("build", "tflight", "--json").stdout)["error"]


def test_offline_names_what_is_missing():
    done = cli("build", "tflite", "--offline")
    assert done.returncode == 1
    assert "is not in the cache" in done.stderr


def test_a_bad_output_folder_is_found_before_the_build(tmp_path):
    (tmp_path / "file").touch()
    done = cli("build", "tflite", "--out", "file")
    assert done.returncode == 2
    assert "--out" in done.stderr
    assert not (tmp_path / "cache").exists()


def test_a_cache_path_that_cmake_cannot_take_is_refused(monkeypatch):
    monkeypatch.setenv("WHEELFORGE_CACHE", "a;b")
    done = cli("build", "tflite")
    assert done.returncode == 2
    assert "because of the ';'" in done.stderr


def test_cache_commands(tmp_path):
    assert str(tmp_path / "cache") in cli("cache", "info").stdout
    assert json.loads(cli("cache", "prune", "--all", "--json").stdout)["bytes"] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "cache info",
        "cache info --json",
        "list boards",
        "list boards --json",
        "build tflight --json",
        "--help",
    ],
)
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_under_the_output_is_an_error(arguments, unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    command = [*WHEELFORGE, *arguments.split()]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    status, words = (2, "tflight") if "tflight" in arguments else (1, "Free some space")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line.startswith("error: "), words in line) == (status, True, True)
