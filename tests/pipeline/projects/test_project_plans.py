"""What is decided before anything is fetched."""

import pickle
from pathlib import Path

import pytest

import wheelforge
from helpers import append, cli, edit, tarball
from wheelforge.engine.context import Context
from wheelforge.pipeline.projects import request_for


def wheels(project, **options):
    return [(file.arch, file.python) for file in wheelforge.plan(project, **options).files]


def key(project, **options):
    (goal,) = (
        request_for(project, Context.of(wheelforge.load_settings()), python="3.11", **options)
        .plan("x86_64")
        .goals
    )
    assert pickle.loads(pickle.dumps(goal)).proof.key == goal.proof.key  # as the Docker runner sends it
    return goal.proof.key


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")


def test_a_dry_run_changes_nothing(project):
    done = cli("build", project, "--dry-run")
    assert "to do   bind mon-projet-e aarch64 3.13" in done.stdout
    assert "more may be fetched" in done.stdout
    assert list(Path().iterdir()) == [Path(project.name)]


def test_build_skip_and_requires_python_choose_the_wheels(project, monkeypatch):
    assert wheels(project / "pyproject.toml", arch="armhf") == [("armhf", "3.11"), ("armhf", "3.13")]
    append(project / "pyproject.toml", 'build = "cp3{8,9,14}-*"\nskip = "cp314-*_armv7l"')
    append(project / "pyproject.toml", '[project]\nname = "seen"\nrequires-python = ">=3.9"')
    assert wheels(project, arch="armhf,aarch64") == [
        ("aarch64", "3.9"),
        ("aarch64", "3.14"),
        ("armhf", "3.9"),
    ]
    with pytest.raises(wheelforge.UsageError, match="cp311-manylinux_aarch64 is left out, by `build`"):
        wheels(project, board="pi4-bookworm")
    monkeypatch.setenv("CIBW_BUILD", "*")
    assert wheels(project, board="pi4-bookworm") == [("aarch64", "3.11")]


def test_every_pinned_python_is_planned_and_proved_where_it_can_be(project, monkeypatch):
    monkeypatch.setenv("CIBW_BUILD", "cp*")
    files = wheelforge.plan(project, arch="aarch64,armhf,x86_64").files
    assert [(file.arch, file.python) for file in files if not file.will_prove] == [("aarch64", "3.8")]


def test_cibuildwheels_own_file_comes_first(project):
    (project / "cibuildwheel.toml").write_text('[tool.cibuildwheel]\nbuild = "cp310-*"')
    assert wheels(project) == [("aarch64", "3.10")]


def test_every_input_is_in_the_key(project, monkeypatch):
    changes = [
        lambda: append(project / "checks/check.py", "#"),
        lambda: (project / "setup.py").chmod(0o755),
        lambda: monkeypatch.setenv("VISITOR", "another"),
        lambda: monkeypatch.setenv("CIBW_CONFIG_SETTINGS", "a=b"),
        lambda: monkeypatch.setenv("CIBW_TEST_COMMAND", "true"),
        lambda: monkeypatch.setenv("CIBW_TEST_ENVIRONMENT", "A=b"),
    ]
    keys = {key(project), key(project, debug_symbols=True), key(project, board="pi5-bookworm")}
    for change in changes:
        change()
        keys.add(key(project))
    assert len(keys) == 3 + len(changes)


def test_what_earlier_builds_left_is_no_input(project, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_OUT", str(project / "wheels"))
    monkeypatch.setenv("WHEELFORGE_CACHE", str(project / "kept"))
    before = key(project)
    write(project, "wheels/a", "kept/a", "dist/a.tar.gz", "env/pyvenv.cfg", "env/a", "b/CMakeCache.txt")
    write(project, "build/temp.linux-x86_64-cpython-311/seen.o", "seen.cpython-311-x86_64-linux-gnu.so")
    write(project, "wheelforge-cache.zip", "build/lib/a.py", "build/scripts-3.11/a")
    (project / "checks/up").symlink_to(project)
    monkeypatch.setenv("UNPASSED", "another")
    assert key(project) == before
    for name in ("build/generate.py", "build/scripts/generate.py", "build/lib.cmake"):
        write(project, name)
        assert before != (before := key(project))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["setuptools"]', '["Maturin >= 1"]', "is written in Rust, with maturin"),
        ('["setuptools"]', '["setuptools", "setuptools_rust"]', "is written in Rust, with setuptools-rust"),
        ('["setuptools"]', '"setuptools"', "build-system.requires: Input should be a valid list"),
        ('["setuptools"]', '["a @ https://u:s3cret@h/a.whl"]', "The requirement a is a URL"),
        ('["setuptools"]', """["a; python_version ~= 'x'"]""", "a has a marker with no meaning"),
        ('["setuptools"]', """["a; extras == 'x'"]""", "a has a marker with no meaning"),
        ("[build-system]", "[build-system", "not valid TOML"),
        ("archs", 'test-requires = "-r tests.txt"\n#', "'-r' is not a requirement"),
        ("archs", 'test-groups = ["tests"]\n#', r"test-groups cannot be read.*tests"),
        ("archs", "overrides = 1\n#", "`overrides` cannot be read"),
        ("archs", '[project]\nrequires-python = "3"\n#', "requires-python is '3'"),
        ("archs", '[tool.wheelforge-link]\nrecipe = "tflit"\n#', "link]: Unknown recipe.*'tflite'"),
        ("archs", '[tool.wheelforge-link]\nrecipes = "a"\n#', "Did you mean 'recipe'"),
    ],
)
def test_a_bad_project_is_refused_before_any_download(project, old, new, message):
    edit(project / "pyproject.toml", old, new)
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.build(project)
    assert not Path("cache").exists()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "a.tar.gz does not exist"),
        (b"<html>", "not a whole tar or zip file"),
        (tarball({"a/README": b""}), "a.tar.gz has no pyproject.toml or setup.py"),
        (tarball({"a/pyproject.toml": b""}), "a.tar.gz names no project"),
        (tarball({"a/pyproject.toml": b"["}), "^a.tar.gz/pyproject.toml is not valid TOML"),
    ],
    ids=["missing", "damaged", "no project", "empty", "bad TOML"],
)
def test_a_bad_sdist_is_refused(data, message):
    if data:
        Path("a.tar.gz").write_bytes(data)
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.plan("a.tar.gz")


def test_the_variants_of_a_linked_recipe_label_the_wheel(project):
    append(project / "pyproject.toml", '[tool.wheelforge-link]\nrecipe = "tflite"\noption = { flex = true }')
    planned = request_for(project, Context.of(wheelforge.load_settings()), board="pi5-bookworm").plan(
        "x86_64"
    )
    assert (planned.variants, planned.goals[0].audit.local) == ({"flex": "on"}, "flex.tuned.cortex.a76")


def test_options_for_recipes_are_refused(project):
    with pytest.raises(wheelforge.UsageError, match="--flex is for recipes"):
        wheelforge.plan(project, flex=True)
