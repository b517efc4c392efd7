import pickle
from pathlib import Path

import pytest

import wheelforge
from helpers import append, edit, tarball
from wheelforge.engine.context import Context
from wheelforge.engine.step import in_order
from wheelforge.pipeline.drivers.bazel import release
from wheelforge.pipeline.planning import plan_goals
from wheelforge.pipeline.request import Request
from wheelforge.runtimes.recipe_files import load_recipe


def bazel_steps(recipe, **request):
    steps = wheelforge.plan(recipe, **request).steps
    return {step.step: step.key for step in steps if step.step.startswith("bazel ")}


def test_cmake_is_tflites_default_and_bazel_has_one_core_for_all_pythons():
    assert bazel_steps("tflite") == {}
    steps = bazel_steps("tflite", builder="bazel", python="3.11,3.13")
    assert list(steps) == [f"bazel tflite aarch64{python}" for python in ("", " 3.11", " 3.13")]


def test_a_recipe_with_no_bazel_file_is_refused(tiny):
    with pytest.raises(wheelforge.UsageError, match="has no Bazel build"):
        wheelforge.plan(tiny, builder="bazel")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"6.1.0"', '"5.3.0"', r"needs Bazel 5\.3\.0 or a later 5\.x.* pins 6\.6\.0.*--builder cmake"),
        ('"6.1.0"', '"6.7.0"', r"needs Bazel 6\.7\.0"),
        ('"6.1.0"', '"latest"', r"bazel\.toml: version"),
        ('folder = "workspace"', 'source = "ruyy"', r"bazel\.toml: Unknown source 'ruyy'"),
        ("write.BUILD", 'write."../BUILD"', "leaves its folder"),
        ("repositories.binding", 'repositories."../binding"', "core.repositories"),
        ('outputs = ["libtiny.so"]', 'output = ["libtiny.so"]', "Unknown key 'output'"),
    ],
)
def test_a_bad_bazel_file_is_refused(recipe, old, new, message):
    edit(recipe / "bazel.toml", old, new)
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.plan(recipe)


def test_a_host_with_no_pinned_bazel_is_refused():
    with pytest.raises(wheelforge.UsageError, match="for armhf machines wheelforge pins no Bazel"):
        release.choose("6.1.0", "armhf")


def test_only_what_bazel_reads_makes_it_run_again(recipe):
    before = bazel_steps(recipe)
    edit(recipe / "core/CMakeLists.txt", "TYPE LIB", "DESTINATION lib")
    assert bazel_steps(recipe) == before
    edit(recipe / "workspace/tiny.cc", "ONE *", "")
    assert not {*bazel_steps(recipe).values()} & {*before.values()}


def test_steps_survive_pickling(recipe):
    goals, _ = plan_goals(load_recipe(recipe), ["armhf"], ["3.11"], "x86_64")
    steps = [step for goal in goals for step in goal.steps]
    copies = pickle.loads(pickle.dumps(steps))
    assert [step.key for step in in_order(copies)] == [step.key for step in in_order(steps)]


def test_a_variants_switch_is_passed_once_its_repositories_are_pinned(recipe):
    (recipe / "variants").mkdir()
    (recipe / "variants/flex.toml").touch()
    append(recipe / "bazel.toml", '[variants.flex]\noptions = ["--define=flex=true"]\nrepositories = ["big"]')
    with pytest.raises(wheelforge.UsageError, match="needs the repositories big"):
        wheelforge.plan(recipe, flex=True)
    append(recipe / "bazel.toml", '[core.repositories.big]\nsource = "ruy"')
    planned = Request(recipe, Context.of(wheelforge.load_settings()), flex=True).plan("x86_64")
    options = [step.options for step in in_order(planned.steps) if step.kind == "bazel"]
    assert set(options) == {("--define=flex=true",)}


def test_bazel_takes_the_newest_release_that_it_can_build_and_says_so():
    plan = wheelforge.plan("tflite", builder="bazel", python="3.11")
    assert (plan.version, plan.notes[0]) == (
        "2.14.1",
        "This builds 2.14.1, the newest release that has a Bazel build.",
    )
    with pytest.raises(wheelforge.UsageError, match=r"has no Bazel build\. Use --builder cmake"):
        wheelforge.plan("tflite", builder="bazel", version="2.22.0")
    Path("fork.tar.gz").write_bytes(
        tarball({"top/LICENSE": b""})
    )  # its version is not known until it is unpacked
    assert wheelforge.plan("tflite", builder="bazel", source="fork.tar.gz").version.startswith("2.14.1+src.")
