import re

import pytest

from helpers import add_source, edit
from wheelforge import UsageError
from wheelforge.runtimes.recipe_files import load_recipe


def test_a_recipe_loads_by_name_folder_or_file(tiny):
    assert load_recipe("TFLite").name == "tflite"
    assert load_recipe(tiny) == load_recipe(tiny / "recipe.toml") == load_recipe("tiny")


def test_a_bom_crlf_and_other_spellings_change_nothing(tiny):
    clean = load_recipe(tiny)
    edit(tiny / "recipe.toml", '"aarch64"', '"ARM64"')
    edit(tiny / "recipe.toml", "format", "Format")
    file = tiny / "recipe.toml"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_recipe(tiny) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "Upgrade wheelforge"),
        ("format = 1", "", "format = 1"),
        ("tolerance", "tolerence", r"proof.models.0: Unknown key 'tolerence'. Did you mean 'tolerance'"),
        ("tolerance = 1e-9", "tolerance = nan", "tolerance"),
        ("tolerance = 1e-9", "tolerance = inf", "tolerance"),
        ('"model.txt"', '"gone.txt"', "gone.txt"),
        ('"armhf"', '"armfh"', "Did you mean 'armhf'"),
        ('name = "tiny"', 'name = "../tiny"', "name"),
        ('project = "core"', 'project = "core"\nsources = ["eigne"]', "Did you mean 'eigen'"),
        ('project = "core"', 'project = "core"\ndefines = {"A)" = 1}', "defines"),
    ],
)
def test_mistakes_are_named(tiny, old, new, message):
    edit(tiny / "recipe.toml", old, new)
    with pytest.raises(UsageError, match=message):
        load_recipe(tiny)


def test_a_source_needs_a_hash(tiny):
    add_source(tiny, "https://example.org/a.tar.gz", b"")
    file = tiny / "recipe.toml"
    file.write_text(re.sub("sha256 = .*", "", file.read_text()))
    with pytest.raises(UsageError, match=r"sources\.extra\.sha256"):
        load_recipe(tiny)


def test_another_version_replaces_whole_tables(tiny):
    (tiny / "versions").mkdir()
    (tiny / "versions/1.10.toml").write_text('version = "1.10"\nbuilt = false\n[core]\nproject = "bind"\n')
    (tiny / "versions/1.9.toml").write_text('version = "1.9"\n')
    other = load_recipe(tiny, "v1.10")
    assert (other.version, other.built, other.core.project.name, other.bind) == ("1.10", False, "bind", None)
    assert other.proof == load_recipe(tiny).proof
    with pytest.raises(UsageError, match=r"Unknown tiny version '2'.*Choose from: 1\.0, 1\.9, 1\.10\."):
        load_recipe(tiny, "2")


def test_a_variant_may_differ_by_release():
    new, old = (load_recipe("tflite", version, {"flex": "on"}) for version in (None, "2.14.1"))
    assert [each.parts["flex-runtime"].tools for each in (new, old)] == [("protoc-33",), ("protoc",)]
    assert ["tensorflow-eigen" in each.sources for each in (new, old)] == [False, True]


@pytest.mark.parametrize("spelling", ["2.22.0", "v2.22.0", "2.22.0+snapshot.20260518"])
def test_a_release_goes_by_its_version_with_or_without_its_label(spelling):
    assert load_recipe("tflite", spelling) == load_recipe("tflite")
    assert load_recipe("tflite", "2.14.1").label == ""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('core-of = "tflit"', "core-of: Unknown recipe 'tflit'. Did you mean 'tflite'"),
        ('label = "A b"', "label"),
    ],
)
def test_a_wrong_core_or_label_is_named(tiny, line, message):
    edit(tiny / "recipe.toml", "format = 1", f"format = 1\n{line}")
    with pytest.raises(UsageError, match=message):
        load_recipe(tiny)


ON_TFLITE = 'format = 1\nname = "own"\nversion = "1"\ndescription = ""\ncore-of = "tflite"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ON_TFLITE + '[sources.tensorflow]\nkeep = ["*"]', "the source tensorflow is tflite's"),
        (ON_TFLITE + '[core]\nproject = "core"', r"both core-of and \[core\]"),
        (ON_TFLITE.replace("tflite", "litert"), "Write core-of = 'tflite'"),
    ],
)
def test_a_recipe_on_anothers_core_cannot_change_it(tiny, text, message):
    (tiny / "recipe.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_recipe(tiny)


def test_its_other_versions_have_that_cores_sources_too(tiny):
    (tiny / "recipe.toml").write_text(ON_TFLITE)
    (tiny / "versions").mkdir()
    (tiny / "versions/2.toml").write_text('version = "2"')
    assert load_recipe(tiny, "2").all_sources() == load_recipe("tflite").all_sources()


def test_a_variant_for_a_version_without_quotes_is_refused(tiny):
    (tiny / "variants").mkdir()
    (tiny / "variants/x.toml").write_text('[for.1.0]\ncaveat = "x"')
    with pytest.raises(UsageError, match="`for` names 1, which"):
        load_recipe(tiny, None, {"x": "on"})


@pytest.mark.parametrize(("written", "folder"), [(".", ""), ("./sub/", "sub")])
def test_a_sources_folder_is_read_as_a_path(tiny, written, folder):
    add_source(tiny, "http://127.0.0.1/a.tar.gz", b"", f'folder = "{written}"')
    assert load_recipe(tiny).sources["extra"].folder == folder
