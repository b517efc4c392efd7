"""Which version and which source each package gets, and what is said when none fits."""

import pytest

import wheelforge
from bundles.made import lend, plan, versions
from helpers import CHECKOUT
from verify.audit.compiling import EXP, compiled

ARM = "cp311-cp311-manylinux_2_17_armv7l"
MODELS = CHECKOUT / "recipes/tflite/proof"
FOR_NUMPY_1 = """void *PyCapsule_GetPointer(const char *, const char *);
void *PyInit_fast(void) { return PyCapsule_GetPointer("numpy.core._multiarray_umath", "_ARRAY_API"); }"""


def test_tags_and_markers_are_the_boards(index):
    index("a-1", "b; platform_machine == 'armv7l'", "c; platform_machine == 'aarch64'", tag=ARM)
    index("a-1", "c; platform_machine == 'aarch64'")
    index("a-2", tag="cp311-cp311-manylinux_2_17_x86_64")
    index("a-3", tag="cp311-cp311-manylinux_2_39_armv7l")
    index("a-4", attributes='data-yanked=""')
    index("a-5", headers="Requires-Python: >=3.12\n")
    index("b-1")
    index("c-1")
    packages, notes = plan("a")
    assert [each.origin for each in packages.values()] == [f"a-1-{ARM}.whl", "b-1-py3-none-any.whl"]
    assert notes[0] == "a 1 is not the newest. To see what is in the way, ask for a==5."
    assert versions("a", board="pi5-bookworm") == "a-1 c-1"
    assert versions("a", board=None, arch="armhf", python="3.11") == "a-1 b-1"  # as old as its proof
    assert versions("a==4") == "a-4"


def test_metadata_files_spare_the_downloads_of_versions_that_are_passed_over(index, server):
    index("a-1")
    index("a-2", "gone", attributes='data-core-metadata="true"')
    server.files["/a-2-py3-none-any.whl.metadata"] = b"Name: a\nVersion: 2\nRequires-Dist: gone"
    assert versions("a") == versions("a") == "a-1"
    assert index.fetched == ["a-1-py3-none-any.whl"]


def test_what_has_no_fit_is_named_with_its_chain_and_each_way_out_works(index):
    index("app-1", "lib>=1")
    index("lib-2", "Heavy_Thing>=3")
    index("heavy_thing-3", tag="cp311-cp311-manylinux_2_17_x86_64")
    index("heavy_thing-2")
    index("twin-1")
    with pytest.raises(wheelforge.NoFitError) as raised:
        versions("app")
    assert raised.value.package == "heavy-thing"
    assert raised.value.chains == ["the command -> app 1 -> lib 2 -> heavy-thing>=3"]
    for words in ("for armv7l, Python 3.11 and glibc 2.36", "can be had: 2.", "--override heavy-thing=OTHER"):
        assert words in str(raised.value)
    assert versions("app", override="heavy-thing==2") == "app-1 heavy-thing-2 lib-2"
    assert versions("app", override="heavy-thing=twin") == "app-1 lib-2 twin-1"
    for dropping in ("heavy.thing=", "heavy-thing; sys_platform == 'never'"):
        assert versions("app", override=dropping) == "app-1 lib-2"
    assert plan("twin[typo]", override="other=")[1] == [
        "Nothing requires other, so its override changes nothing.",
        "The extra typo adds nothing to twin 1. Check its spelling.",
    ]


def test_a_release_that_is_no_wheel_is_passed_over(index):
    index("a-1")
    index.add(("a-2-py3-none-any.whl", b"<html>"))
    assert versions("a") == "a-1"


def test_the_search_for_a_release_without_a_missing_requirement_ends(index):
    for version in range(1, 31):
        index(f"a-{version}", *(["gone"] if version > 1 else []))
        index(f"b-{version}", f"c>={version}")
    index("c-1")
    assert versions("a<9") == "a-1"
    with pytest.raises(wheelforge.NoFitError, match="Nothing fits gone"):
        versions("a")
    assert "a-15-py3-none-any.whl" not in index.fetched
    assert versions("b", "c==1") == "b-1 c-1"  # the user's own bound is followed all the way


def test_a_conflict_names_both_sides(index):
    index("a-1", "c<2")
    index("b-1", "c>=2")
    index("c-1")
    index("c-2")
    with pytest.raises(wheelforge.NoFitError, match="No release meets all of that") as raised:
        versions("a", "b")
    assert sorted(raised.value.chains) == ["the command -> a 1 -> c<2", "the command -> b 1 -> c>=2"]


@pytest.mark.toolchain
def test_a_wheel_that_would_not_load_is_passed_over(index):
    lend()
    index("a-1", tag=ARM, files={"a/x.so": compiled(EXP, arch="armhf")})
    index("a-2", tag=ARM, files={"a/x.so": compiled(EXP, arch="aarch64")})
    packages, notes = plan("a")
    assert packages["a"].version == "1"
    assert any(note.startswith(f"a-2-{ARM}.whl was passed over: a/x.so is built for") for note in notes)
    with pytest.raises(wheelforge.NoFitError, match=r"will not do: a/x\.so is built for"):
        plan("a==2")


@pytest.mark.toolchain
def test_a_wheel_for_numpy_1_holds_numpy_back_unless_a_recipe_can_replace_it(index):
    lend()
    module = compiled(FOR_NUMPY_1, "-Wl,-z,undefs", arch="armhf")
    index("numpy-1.26")
    index("numpy-2.3")
    index("a-1", "numpy", tag=ARM, files={"a/fast.so": module})
    index("tflite_runtime-2.14.0", "numpy", tag=ARM, files={"tflite_runtime/fast.so": module})
    assert versions("a") == "a-1 numpy-1.26"
    packages, _ = plan("tflite-runtime")
    assert (packages["numpy"].version, packages["tflite-runtime"].source) == ("2.3", "recipe")
    assert versions("tflite-runtime==2.14.0") == "numpy-1.26 tflite-runtime-2.14.0"
    with pytest.raises(wheelforge.NoFitError, match="it is compiled for numpy<2"):
        versions("a", override="numpy>=2")


def test_a_recipe_comes_after_the_indexs_wheel_but_a_flex_model_needs_it(index):
    index("numpy-2.3")
    index("flatbuffers-1")

    def source(**options):
        return plan("ai-edge-litert", **options)[0]["ai-edge-litert"]

    assert (source().source, source().likely_seconds > 0) == ("recipe", True)
    index("ai_edge_litert-2.5.1")
    assert source().source == "index"
    assert source(no_binary="AI_edge_litert").source == "recipe"
    for options in ({"flex": True}, {"model": MODELS / "flex_erf_roll.tflite"}):
        assert source(**options).likely_seconds > source(no_binary="ai-edge-litert").likely_seconds
    with pytest.raises(wheelforge.UsageError, match=r"No package of the bundle reads .* Add ai-edge-litert"):
        plan("numpy", model=MODELS / "cnn_float.tflite")


def test_a_recipe_that_lacks_the_boards_python_is_named(index):
    with pytest.raises(wheelforge.NoFitError, match=r"recipe of onnxruntime .* needs Python >=3\.10"):
        plan("onnxruntime", board="pi4-bullseye-32")
