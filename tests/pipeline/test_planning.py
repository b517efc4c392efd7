import shutil

import pytest

import wheelforge
from helpers import append, edit


def files(**request):
    return [(file.arch, file.python) for file in wheelforge.plan("tflite", **request).files]


def keys(recipe):
    return {step.step: step.key for step in wheelforge.plan(recipe, python="3.11").steps}


def test_the_default_is_each_of_311_to_313_that_can_be_built():
    assert files() == [("aarch64", None), ("aarch64", "3.11"), ("aarch64", "3.12"), ("aarch64", "3.13")]
    plan = wheelforge.plan("tflite", arch="armhf")
    assert [file.python for file in plan.files] == [None, "3.11", "3.13"]
    assert plan.notes == ["No headers can be had for Python 3.12 on armhf, so that wheel is left out."]


def test_spellings_and_repeats():
    expected = [("aarch64", None), ("aarch64", "3.11"), ("armhf", None), ("armhf", "3.11")]
    assert files(arch="ARM64, armv7l,ARMv7", python=["cp311", "3.11.2", "Python3.11"]) == expected


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"arch": "arch64"}, "Did you mean 'aarch64'"),
        ({"arch": "armv71"}, "Did you mean 'armv7"),
        ({"arch": ","}, "architecture is empty"),
        ({"python": "3.1"}, r"nearest is 3\.10"),
        ({"python": "3.7"}, r"nearest is 3\.8"),
        ({"python": "3.13t"}, r"nearest is 3\.13"),
        ({"python": "3.12", "arch": "aarch64,armhf"}, r"No headers can be had for Python 3\.12 on armhf"),
    ],
)
def test_bad_values_get_the_nearest_good_one(request_, message):
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.plan("tflite", **request_)


def test_one_core_serves_all_pythons_and_planning_touches_nothing(tmp_path):
    plan = wheelforge.plan("tflite", python="3.8,3.9,3.10,3.11,3.12,3.13,3.14")
    assert [step.step for step in plan.steps if step.phase == "core"] == [
        "core tflite aarch64 lite",
        "core tflite aarch64",
    ]
    assert [file.python for file in plan.files if not file.will_prove] == ["3.8"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("version", ["2.18.1", "2.21.0"])
def test_releases_that_are_not_yet_built_say_so(version):
    plan = wheelforge.plan("tflite", version=version, arch="aarch64,armhf,x86_64")
    assert plan.notes[0] == f"tflite {version} is pinned but not yet built, so it may fail."
    assert f"download v{version}.tar.gz" in [step.step for step in plan.steps]


def test_a_linked_folder_in_a_project_counts(tiny):
    (tiny / "core/linked").symlink_to("../programs")
    before = keys(tiny)["core tiny aarch64"]
    append(tiny / "programs/infer.c", "//")
    assert keys(tiny)["core tiny aarch64"] != before
    (tiny / "core/loop").symlink_to(".")
    with pytest.raises(wheelforge.UsageError, match="link to a folder that holds it"):
        keys(tiny)


def test_keys_do_not_depend_on_where_the_recipe_is(tiny, tmp_path):
    assert keys(tiny) == keys(shutil.copytree(tiny, tmp_path / "else where"))


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        (lambda tiny: append(tiny / "core/tiny.c", "//"), {"core", "pack", "bind", "audit", "prove"}),
        (
            lambda tiny: edit(tiny / "recipe.toml", '"core"', '"core"\ndefines.A = 1'),
            {"core", "pack", "bind", "audit", "prove"},
        ),
        (lambda tiny: append(tiny / "bind/module.c", "//"), {"bind", "audit", "prove"}),
        (lambda tiny: append(tiny / "model.txt", ""), {"prove"}),
        (lambda tiny: edit(tiny / "recipe.toml", "1e-9", "1e-8"), {"prove"}),
        (lambda tiny: edit(tiny / "recipe.toml", "in seconds", "at once"), set()),
    ],
)
def test_a_change_reaches_just_the_steps_that_depend_on_it(tiny, change, kinds):
    before = keys(tiny)
    change(tiny)
    assert {step.split()[0] for step, key in keys(tiny).items() if key != before[step]} == kinds
