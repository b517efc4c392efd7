import json
import shutil
import sys
from pathlib import Path

import pytest

import pinned
from helpers import CHECKOUT, cli
from wheelforge import UsageError, list_recipes
from wheelforge.pipeline.matrices import matrix

TFLITE = '[[matrix.recipes]]\nrecipe = "tflite"\n'


def jobs(text, **narrowing):
    Path("wheelforge.toml").write_text(text)
    return {job.id: job.pythons for job in matrix(**narrowing).jobs}


def test_each_job_is_one_core_with_all_its_pythons():
    text = f"""
        [matrix]
        arch = "ARM64, armv7l"
        python = ["3.11", "cp312"]
        {TFLITE}
        variants = [{{}}, {{ flex = true }}]
        [[matrix.recipes]]
        recipe = "onnxruntime"
        variants = [{{ tidl = "10.01.00.02" }}]
    """
    assert jobs(text) == {
        "tflite-aarch64": ["3.11", "3.12"],
        "tflite-armhf": ["3.11"],
        "tflite-flex-aarch64": ["3.11", "3.12"],
        "tflite-flex-armhf": ["3.11"],
        "onnxruntime-tidl-10.01.00.02-aarch64": ["3.12"],
    }
    found = matrix(only="tflite-flex-armhf")
    assert [(job.version, job.identifiers) for job in found.jobs] == [
        ("2.22.0+snapshot.20260518.flex", ["cp311-manylinux_armv7l"])
    ]
    assert "tflite has no Python 3.12 on armhf." in found.notes
    assert "onnxruntime-tidl-10.01.00.02 does not build for armhf." in found.notes
    assert list(jobs(text, arch="armhf", python="3.11")) == ["tflite-armhf", "tflite-flex-armhf"]


def test_a_label_is_in_a_jobs_version_but_not_in_its_id():
    litert = f"{TFLITE.replace('tflite', 'litert')}variants = [{{}}, {{ flex = true }}]"
    versions = "".join(f'{TFLITE}version = "{each}"\n' for each in ("2.14.1", "2.22.0+snapshot.20260518"))
    jobs(f'[matrix]\nbuild = "cp311-*_armv7l"\n{versions}{litert}')
    assert {job.id: job.version for job in matrix().jobs} == {
        "tflite-2.14.1-armhf": "2.14.1",
        "tflite-2.22.0-armhf": "2.22.0+snapshot.20260518",
        "litert-armhf": "2.1.5+wheelforge",
        "litert-flex-armhf": "2.1.5+wheelforge.flex",
    }
    planned = cli("build", "--only", "litert-armhf", "--dry-run").stdout
    assert ("bind litert armhf 3.11" in planned, "archive" in planned) == (True, False)


def test_a_wheel_that_cannot_be_proved_must_be_asked_for():
    assert jobs(f'{TFLITE}build = "cp38-*"') == {"tflite-x86_64": ["3.8"]}
    assert jobs(f'{TFLITE}python = "3.8"') == {"tflite-aarch64": ["3.8"], "tflite-x86_64": ["3.8"]}


def test_a_board_gives_its_own_architecture_and_python():
    text = f'[matrix]\narch = "armhf"\npython = "3.9"\n{TFLITE}{TFLITE}board = "pi5-trixie"'
    assert jobs(text) == {"tflite-armhf": ["3.9"], "tflite-pi5-trixie": ["3.13"]}
    assert matrix(arch="aarch64").jobs[0].version == "2.22.0+snapshot.20260518.tuned.cortex.a76"


def test_an_entry_narrows_the_selectors_of_the_whole():
    text = f'[matrix]\nbuild = "cp31[13]-*"\nskip = "*x86_64"\n{TFLITE}skip = ["cp313-*armv7l"]'
    assert jobs(text) == {"tflite-aarch64": ["3.11", "3.13"], "tflite-armhf": ["3.11"]}


@pytest.mark.parametrize(
    ("build", "skip"),
    [("*", "cp3{9,13}-*"), ("cp3?-*  cp31[14]-*_{aarch64,armv7l}", "*314*aarch64"), ("cp3{11..13}-*", "")],
)
def test_selectors_pick_what_cibuildwheels_pick(build, skip):
    table = f"[matrix]\nbuild = {build!r}\nskip = {skip!r}\n{TFLITE}"
    jobs(f'{table}python = "3.9 3.11 3.13 3.14"')
    ours = {name for job in matrix().jobs for name in job.identifiers}
    Path("pyproject.toml").write_text('[project]\nname = "a"\nversion = "1"')
    command = [sys.executable, "-m", "cibuildwheel", "--platform", "linux", "--print-build-identifiers"]
    env = {"CIBW_BUILD": build, "CIBW_SKIP": f"{skip} *musl* cp3{{8,10,12,15}}-* *t-*"}
    assert ours == set(pinned.run([*command, "--archs", "aarch64,armv7l,x86_64"], env=env).split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobs = 1", r"no \[matrix\] in wheelforge.toml"),
        ("matrix = 1", "valid dictionary"),
        ("[matrix]\nFormat = 2\nnew = 1", "Upgrade wheelforge"),
        ("[matrix]", "recipes: Field required"),
        (f"{TFLITE}pyton = 1", "Did you mean 'python'"),
        (f"{TFLITE}python = [3.10]", "in quotes"),
        (f'{TFLITE}python = "3.16"', r"entry 1 \(tflite\).*nearest is 3.15"),
        (f'{TFLITE}arch = "aarch46"', "Did you mean 'aarch64'"),
        (f"{TFLITE}variants = [{{ flx = true }}]", "Did you mean 'flex'"),
        (f"{TFLITE}variants = [{{ trim = true }}]", "Name them with --model"),
        (f'{TFLITE}build = "cp311-linux_*"', "selects nothing.*cp311-manylinux_aarch64"),
        (f'{TFLITE}build = "cp{{1..999999999}}"', "over 1,000 patterns"),
        (TFLITE * 2, "tflite-aarch64 twice"),
        (TFLITE.replace("tflite", "tflight"), "Did you mean 'tflite'"),
    ],
    ids=range(14),
)
def test_a_bad_table_names_the_cause(text, message):
    with pytest.raises(UsageError, match=message):
        jobs(text)


def test_a_table_as_people_save_it(tiny):
    tiny.rename("my récipe")
    text = '[[tool.wheelforge.MATRIX.Recipes]]\r\nRecipe = "my récipe"\r\nPYTHON = 311\r\nname = "mine"\r\n'
    Path("pyproject.toml").write_text(text.replace("311", '"311"'), encoding="utf-8-sig")
    assert [job.id for job in matrix(arch="arm64").jobs] == ["mine-aarch64"]


def test_the_command_as_a_table_and_as_json(tmp_path):
    jobs(f'{TFLITE}build = "cp311-*_armv7l"')
    assert "tflite-armhf  2.22.0+snapshot.20260518  armhf  3.11" in cli("matrix").stdout
    assert json.loads(cli("matrix", "--json").stdout)["jobs"][0]["identifiers"] == ["cp311-manylinux_armv7l"]
    (line,) = cli("matrix", "--github").stdout.splitlines()
    assert [job["id"] for job in json.loads(line)["include"]] == ["tflite-armhf"]
    assert "to do   bind tflite armhf 3.11" in cli("build", "--dry-run").stdout
    assert [file.name for file in tmp_path.iterdir()] == ["wheelforge.toml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build --flex", "--flex needs a RECIPE"),
        ("build --only tflite-armf", "Did you mean 'tflite-armhf'"),
        ("build tflite --only tflite-armhf", "leave RECIPE out"),
    ],
)
def test_bad_usage_exits_2(arguments, message):
    Path("wheelforge.toml").write_text(f'{TFLITE}build = "cp311-*_armv7l"')
    done = cli(*arguments.split())
    assert (done.returncode, message in done.stderr) == (2, True)


def test_we_release_every_recipe_on_both_arm_architectures():
    shutil.copy(CHECKOUT / "wheelforge.toml", ".")
    plain = {(job.recipe, job.arch) for job in matrix(python="3.11").jobs if not job.variants}
    assert plain >= {(recipe.name, arch) for recipe in list_recipes() for arch in ("aarch64", "armhf")}


def test_entries_may_be_projects_and_packages_of_the_index():
    Path("mine").mkdir()
    Path("mine/pyproject.toml").write_text('[project]\nname = "My.App"\nrequires-python = ">=3.13"')
    text = """
        [matrix]
        arch = "armhf"
        python = ["3.11", "3.13"]
        [[matrix.recipes]]
        recipe = "mine"
        system-packages = ["libgpiod-dev"]
        board-libraries = "libgpiod"
        needs-hardware = true
        [[matrix.recipes]]
        recipe = "pypi:PyYAML==6.0.2"
        [[matrix.recipes]]
        recipe = "pypi:pyyaml"
        board = "pi4-bookworm"
    """
    assert jobs(text) == {
        "my-app-armhf": ["3.13"],
        "pyyaml-6.0.2-armhf": ["3.11", "3.13"],
        "pyyaml-pi4-bookworm": ["3.11"],
    }
    found = matrix()
    own = {"system_package": ("libgpiod-dev",), "board_library": ("libgpiod",), "needs_hardware": True}
    assert own.items() <= found.jobs[0].options.items()
    assert found.notes == ["my-app has no Python 3.11 on armhf."]
    assert list(jobs('[[matrix.recipes]]\nrecipe = "mine"')) == [
        f"my-app-{arch}" for arch in ("aarch64", "armhf", "x86_64")
    ]
    with pytest.raises(UsageError, match=r"entry 1 .*--system-package is for Python projects"):
        jobs(f'{TFLITE}system-packages = "libyaml-dev"')
    with pytest.raises(UsageError, match=r"entry 1 .*--version is for recipes"):
        jobs('[[matrix.recipes]]\nrecipe = "pypi:a"\nversion = "1"')
