"""The TIDL variant, as far as it can be run without TI's fork."""

import shutil
import sys
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import cli, edit
from verify.audit.compiling import compiled
from verify.check.making import board, told, wheel
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.step import in_order
from wheelforge.inputs.git import GitArchive
from wheelforge.inputs.unpack import SourceTree, Tree
from wheelforge.pipeline.request import Request
from wheelforge.runtimes.recipe import FOLDER
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.runtimes.sources import source_step
from wheelforge.verify.audit.contents import binaries_in

# The start of the commit, and the versions of ONNX Runtime and ONNX.
RELEASES = {
    "10_00_00_03": ("696c7c50", "1.14.0", "1.13.0"),
    **{f"10_00_0{n}_00": ("b07b7338", "1.14.0", "1.13.0") for n in (2, 4, 6, 8)},
    "10_01_00_01": ("b07b7338", "1.14.0", "1.13.0"),
    "10_01_00_02": ("f145bec7", "1.15.0", "1.14.0"),
    "11_02_02_00": ("5816ccce", "1.15.0", "1.14.0"),
    "11_02_04_00": ("5816ccce", "1.15.0", "1.14.0"),
    "11_02_16_00": ("c5511e28", "1.23.0", "1.18.0"),
}
PATCHES = {
    "1.14.0": ["tidl-1.14-symbol-version.patch"],
    "1.15.0": [],
    "1.23.0": ["tidl-1.23-fp16-4bit-kernels.patch"],
}


def planned(recipe="onnxruntime", **request):
    return Request(recipe, Context.of(wheelforge.load_settings()), **request).plan("x86_64")


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_selects_its_commit_version_dependencies_and_python(release):
    commit, version, onnx = RELEASES[release]
    plan = planned(tidl=release.replace("_", "."), arch="aarch64,x86_64")
    assert plan.version.startswith(f"{version}+tidl.{release[:2]}.")
    sources = {step.label: step for step in in_order(plan.steps) if isinstance(step, SourceTree)}
    fork = sources["onnxruntime"]
    assert isinstance(fork.archive, GitArchive)
    assert "TexasInstruments" in fork.archive.url
    assert fork.archive.digest.startswith(commit)
    assert ([each.name for each in fork.patches], sources["onnx"].version) == (PATCHES[version], onnx)
    assert ("nsync" in sources) == (version != "1.23.0")
    assert [goal.python for goal in plan.goals] == [None, "3.12"] * 2
    for goal in plan.goals:
        assert goal.proof
        assert goal.built.options == {"onnxruntime_USE_TIDL": True}
        assert "-static-libstdc++" not in goal.toolchain.link_flags


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tidl", "11_00_06_00"], "'11_00_06_00'. Choose from: " + ", ".join(RELEASES)),
        (["--tidl", ""], "Choose from: 10_00_00_03"),
        (["--tidl", "11_02_04_00", "--arch", "armhf"], "with tidl does not build for armhf"),
        (["--tidl", "11_02_04_00", "--python", "3.13"], "does not support Python 3.13"),
        (["--tidl", "11_02_04_00", "--version", "1.21.0"], "builds 1.15.0, not 1.21.0"),
        (["--tidl", "11_02_04_00", "--option", "tidl=10_01_00_02"], "two releases"),
    ],
)
def test_bad_requests_are_refused_before_any_download(arguments, message):
    done = cli("build", "onnxruntime", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert not Path("cache").exists()


def test_it_says_that_it_has_not_been_built():
    for command in (["list", "recipes"], ["build", "onnxruntime", "--tidl", "11_02_04_00", "--dry-run"]):
        report = cli(*command).stdout
        assert "no accelerator has been tried" in report
        assert any("tidl" in line and "not yet built" in line.lower() for line in report.splitlines())


def test_a_checkout_takes_the_place_of_the_commit():
    Path("fork").mkdir()
    Path("fork/VERSION_NUMBER").write_text("1.14.0+10000005\n")  # as TI writes it
    plan = planned(tidl="10_00_00_03", source="fork")
    assert plan.version.startswith("1.14.0+src.")
    assert not any(isinstance(step, GitArchive) for step in in_order(plan.steps))


@pytest.mark.parametrize(("built_for", "fits"), [("10.0.2.0", True), ("10.0.8.0", True), ("10.0.0.3", False)])
def test_a_wheel_fits_the_releases_of_its_commit(built_for, fits):
    file = wheel(name=f"onnxruntime_tidl-1.14.0+tidl.{built_for}-py3-none-any", package="onnxruntime")
    _, text = told(file, board("tda4vm-sdk10").model_copy(update={"tidl": "10_00_08_00"}))
    assert ("is for TIDL" not in text) == fits


@pytest.fixture
def stock():
    return pinned.folder_of(
        source_step("onnxruntime", load_recipe("onnxruntime").sources["onnxruntime"], "x86_64")
    )


def apply(patch):
    pinned.run(["patch", "-p1", "--fuzz=0", "--input", FOLDER / "onnxruntime/patches" / patch])


@pytest.mark.toolchain
def test_the_symbols_of_1_14_get_the_version_that_gnu_ld_gives_them(stock):
    script = Path("tools/ci_build/gen_def.py")
    script.parent.mkdir(parents=True)
    script.write_bytes((stock / script).read_bytes())
    Path("version").write_text("1.14.0+10000005\n")
    apply(*PATCHES["1.14.0"])
    options = ["--version_file=version", "--style=gcc", "--config=cpu", "--output=lds", "--output_source=c"]
    pinned.run([sys.executable, script, f"--src_root={stock}/onnxruntime", *options])
    assert Path("lds").read_text().startswith("VERS_1.14.0 {")


@pytest.mark.toolchain
def test_the_patch_for_1_23_makes_the_change_that_the_stock_one_makes(stock):
    file = Path("onnxruntime/core/mlas/lib/qnbitgemm_kernel_neon.cpp")
    file.parent.mkdir(parents=True)
    file.write_bytes((stock / file).read_bytes())
    pinned.run(["patch", "-Rp1", "--input", FOLDER / "onnxruntime/patches/fp16-4bit-kernels-unguarded.patch"])
    file.write_text(file.read_text().replace("    d.HQ4", "        d.HQ4"))  # as 1.23 has them
    apply(*PATCHES["1.23.0"])
    assert file.read_text().split() == (stock / file).read_text().split()


@pytest.mark.toolchain
def test_a_provider_that_includes_a_file_of_the_graph_library_links():
    tools, function = pinned.folder_of(Tree.named("tools-x86_64")) / "usr/bin", "int function() { return 1; }"
    archives = {
        "graph": function,
        "providers_tidl": f"{function} int provider() {{ return 2; }}",
        "session": "int provider(); int session() { return provider(); }",
    }
    (folder := Path("private/build").absolute()).mkdir(parents=True)
    for name, code in archives.items():
        member = compiled(code, "-c", name=f"{name}.o")
        pinned.run([next(tools.glob("llvm-ar*")), "rc", folder / f"libonnxruntime_{name}.a", member])
    text = (FOLDER / "onnxruntime/bind/module.cmake").read_text()
    choice = text[text.index("# lld takes") : text.index("target_link_libraries")]
    Path("order.cmake").write_text(choice + 'file(WRITE order "${libraries}")')
    pinned.run([tools / "cmake", f"-Dcore={Path.cwd()}", "-P", "order.cmake"])
    order = Path("order").read_text().split(";")
    module = "int function(), session(); int module() { return function() + session(); }"
    assert compiled(module, libraries=order).exists()
    with pytest.raises(AssertionError, match="duplicate symbol: function"):
        compiled(module, libraries=sorted(order))


@pytest.fixture
def with_stock_source(tmp_path):
    """The recipe, with a release that leaves the stock source in place."""
    shutil.copytree(FOLDER / "onnxruntime", recipe := tmp_path / "recipe")
    (recipe / "variants/tidl/stock.toml").touch()
    return recipe


def refusal(recipe, cache):
    settings = wheelforge.load_settings(cache=cache)
    with pytest.raises(wheelforge.BuildError) as caught:
        wheelforge.build(recipe, tidl="stock", settings=settings)
    assert list(Path("dist").iterdir()) == []
    (failure,) = caught.value.failures
    return failure


@pytest.mark.toolchain
def test_a_source_without_the_provider_is_refused_before_compiling(with_stock_source, shared_cache):
    failure = refusal(with_stock_source, shared_cache)
    assert "no TIDL provider" in failure.cause
    assert "Building" not in failure.log.read_text()


@pytest.mark.slow
def test_a_wheel_without_the_provider_is_built_and_then_refused(with_stock_source, shared_cache):
    edit(with_stock_source / "core/upstream.cmake", 'FATAL_ERROR "This source', 'STATUS "This source')
    failure = refusal(with_stock_source, shared_cache)
    assert failure.step == "prove onnxruntime aarch64 3.12"
    assert "lists no TIDLExecutionProvider, only CPUExecutionProvider" in failure.cause

    archive, wheel = planned(with_stock_source, tidl="stock").goals
    assert Cache(shared_cache).has(archive.proof.key)  # it passed, and was held back
    (file,) = pinned.folder_of(wheel.audit).iterdir()
    assert file.name == "onnxruntime_tidl-1.21.0+tidl.stock-cp312-cp312-manylinux_2_31_aarch64.whl"
    module = binaries_in(file)["onnxruntime/capi/onnxruntime_pybind11_state.so"]
    assert "libstdc++.so.6" in module.needed
    assert any("__cxx1112basic_string" in each.name and not each.defined for each in module.symbols)
