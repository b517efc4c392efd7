"""Real builds of small projects. They keep the tools and the backends in the shared cache."""

import codecs
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from pipeline.projects.making import IN_SHARED_CACHE, build, commit_and_tag

import pinned
import wheelforge
from helpers import append, cli, delivered, edit
from wheelforge.engine.cache import Cache
from wheelforge.engine.contents import Contents
from wheelforge.engine.context import Context
from wheelforge.engine.step import in_order
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.projects import request_for

pytestmark = IN_SHARED_CACHE


def test_a_setuptools_project_sees_the_target_and_passes_its_tests(project, monkeypatch):
    file = project / "pyproject.toml"
    file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    before = Contents.of(project)
    done = cli("build", project, "--arch", "armhf", "--python", "3.11")
    assert done.returncode == 0, done.stderr
    assert Contents.of(project) == before
    assert "proved on cortex-a9 (python 3.11.2, glibc 2.36): import seen, test-command" in done.stdout
    assert "not honoured: archs." in done.stdout

    (record,) = Path("dist").glob("seen-1.0-cp311-cp311-manylinux_2_*_armv7l.whl.record.json")
    assert "s3cret" not in record.read_text()
    places = [each["from"][0] for each in json.loads(record.read_text())["inputs"]["downloads"]]
    assert {"pypi:setuptools", "pypi:iniconfig", "pypi:six"} <= {place.partition("/")[0] for place in places}
    assert cli("publish", "dist", "--to", "site").returncode == 0
    assert Path("site/simple/seen/index.html").exists()

    # Offline, an edit is built and tested again, and what fails its tests is not delivered.
    monkeypatch.setenv("WHEELFORGE_OFFLINE", "1")
    assert not any(step.will_run for step in wheelforge.plan(project, arch="armhf", python="3.11").steps)
    shutil.rmtree("dist")
    edit(project / "seen.cc", "runtime_error(SEEN)", 'runtime_error("edited")')
    with pytest.raises(wheelforge.BuildError, match=r"(?s)AssertionError: edited.*not delivered.*archs"):
        build(project)
    assert delivered() == {}


def test_system_folders_that_a_project_names_are_the_targets(project):
    folders = 'include_dirs=["/usr/include"], extra_compile_args=["-isystem", "/usr/include/arpa", '
    edit(project / "setup.py", "extra_compile_args=[", folders)
    append(project / "seen.cc", "#include <telnet.h>\nstatic_assert(__GLIBC_MINOR__ == 31);")
    assert build(project).artifacts[0].proof == "passed"


def test_a_cmake_project_links_against_a_recipe(linked):
    result = build(linked, debug_symbols=True)
    (wheel,) = result.artifacts
    assert (result.version, wheel.proof) == ("2.0+debug", "passed")
    assert [run["model"] for run in wheel.proof_details["runs"]] == ["import linked", "test-command"]
    with zipfile.ZipFile(wheel.path) as files:
        module = files.read("linked.cpython-311-arm-linux-gnueabihf.so")
        assert b".debug_line" in module
        assert b"wheelforge-v1" not in module
        assert files.read("linked.pyi") == b"apply"
        assert b"Version: 2.0+debug\n" in files.read("linked-2.0+debug.dist-info/METADATA")
        assert "linked-2.0+debug.dist-info/licenses/third-party/gcc-runtime/GPL-3" in files.namelist()


def test_the_tests_get_the_wheel_though_the_source_tree_is_first_on_the_path(project, monkeypatch):
    for name in ("space/inner/__init__.py", "tests/__init__.py", "seen.py"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    edit(project / "setup.py", "setup(\n", 'setup(packages=["space.inner", "tests"],\n')
    (project / "where.py").write_text(
        "import seen, space.inner, tests\n"
        "assert seen.says()\n"
        "assert 'site-packages' in space.inner.__file__\n"
        "assert 'site-packages' not in tests.__file__\n"
    )
    monkeypatch.setenv("CIBW_TEST_COMMAND", "python {project}/where.py")
    assert {"model": "test-command"} in build(project).artifacts[0].proof_details["runs"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("ext_modules=[", "py_modules=[], ext_modules=[] and ["), ('["seen.cc"],', '["no.c"], optional=True,')],
    ids=["no extension", "an optional one"],
)
def test_a_project_that_falls_back_to_pure_python_is_refused(project, old, new):
    edit(project / "setup.py", old, new)
    with pytest.raises(wheelforge.BuildError, match="is pure Python"):
        build(project)
    assert delivered() == {}


def test_tests_whose_requirements_have_no_wheel_are_not_run(project, monkeypatch):
    monkeypatch.setenv("CIBW_TEST_REQUIRES", "numpy>=999")
    (wheel,) = build(shutil.make_archive("seen-1.0", "gztar", project.parent, project.name)).artifacts
    assert wheel.proof == "not run"
    assert (
        wheel.proof_details["reason"] == "no wheel or sdist for Python 3.11.2 on armv7l satisfies numpy>=999"
    )


@pytest.mark.slow
@pytest.mark.parametrize("which", ["project", "linked"])
def test_what_was_fetched_gives_the_same_bytes_offline_in_another_cache(which, request, shared_cache):
    project = request.getfixturevalue(which)
    (first,) = build(project).artifacts
    other = Cache(Path("another cache é").resolve())
    other.store.mkdir(parents=True)
    planned = request_for(project, Context.of(wheelforge.load_settings()), arch="armhf", python="3.11").plan(
        "x86_64"
    )
    for step in in_order(planned.steps):
        if step.kind in ("download", "tree"):  # slow to copy and to unpack
            (other.store / step.key).symlink_to(Cache(shared_cache).store / step.key)
    offline = wheelforge.load_settings(cache=other.path, offline=True)
    wheelforge.cache_import(
        wheelforge.cache_export(project, arch="armhf", python="3.11").file, settings=offline
    )
    (second,) = build(project, settings=offline).artifacts
    assert (second.sha256, second.proof) == (first.sha256, "passed")


@pytest.mark.slow
@pytest.mark.parametrize(("arch", "python"), [("x86_64", "3.8"), ("aarch64", "3.12"), ("armhf", "3.14")])
def test_a_git_checkout_is_built_for_the_oldest_and_newest_pythons(project, arch, python):
    edit(project / "setup.py", 'version="1.0"', "use_scm_version=True")
    edit(project / "setup.py", '["iniconfig"]', '["iniconfig", "setuptools-scm"]')
    edit(project / "setup.py", "; platform_machine == 'armv7l'", "")
    commit_and_tag(project, "v1.5")
    result = build(project, arch=arch, python=python)
    assert (result.version, result.artifacts[0].proof) == ("1.5", "passed")


@pytest.mark.slow
def test_setuptools_ships_a_recipes_shared_library_and_builds_in_a_sysroot(project, tiny, monkeypatch):
    append(project / "pyproject.toml", '[tool.wheelforge-link]\nrecipe = "../tiny"')
    append(project / "seen.cc", 'extern "C" double tiny_apply(double, double);\ndouble e = tiny_apply(1, 1);')
    append(project / "seen.cc", "#include <malloc.h>\nauto used = mallinfo2();  // needs glibc 2.33")
    copy = 'shutil.copy(os.environ["WHEELFORGE_CORE"] + "/lib/libtiny.so", "libs")'
    link = 'libraries=["tiny"], library_dirs=["libs"], runtime_library_dirs=["$ORIGIN/libs"]'
    ship = 'packages=["libs"], package_data={"libs": ["*.so"]}'
    edit(project / "setup.py", "setup(\n", f"import shutil\n{copy}\nsetup({ship},\n")
    edit(project / "setup.py", '["seen.cc"],', f'["seen.cc"], {link},')
    (project / "libs").mkdir()
    (project / "libs/__init__.py").touch()
    monkeypatch.setenv("CIBW_TEST_COMMAND", "")
    (wheel,) = build(project, arch=(), sysroot=pinned.folder_of(Tree.named("gcc-aarch64"))).artifacts
    assert ("+sysroot." in wheel.path.name, wheel.platform) == (True, "linux_aarch64")
    assert wheel.proof_details["runs"] == [{"model": "import seen"}]


@pytest.mark.slow
def test_one_failure_loses_no_other_wheel(project):
    append(project / "seen.cc", '#ifdef __aarch64__\n#error "not here"\n#endif')
    with pytest.raises(wheelforge.BuildError, match="not here") as caught:
        build(project, arch="aarch64,armhf")
    assert len(caught.value.failures) == 1
    assert [(wheel.arch, wheel.proof) for wheel in caught.value.result.artifacts] == [("armhf", "passed")]


@pytest.mark.slow
def test_a_module_with_the_build_machines_suffix_is_refused(project):
    rename = (
        'type("B", (build_ext,), {"get_ext_filename": lambda *_: "seen.cpython-311-x86_64-linux-gnu.so"})'
    )
    edit(project / "setup.py", ": Probing}", f": {rename}}}")
    with pytest.raises(wheelforge.BuildError, match=r"would not import seen\.cpython-311-x86_64"):
        build(project)


@pytest.mark.slow
def test_one_stable_abi_wheel_serves_the_later_pythons(project, monkeypatch):
    monkeypatch.setenv("CIBW_TEST_SKIP", "*")
    monkeypatch.setenv("CIBW_CONFIG_SETTINGS", "--build-option=--py-limited-api=cp39")
    edit(project / "setup.py", '["seen.cc"],', '["seen.cc"], py_limited_api=True,')
    result = build(project, arch=(), board="pi5-bookworm", python="3.12,3.9")
    (wheel,) = result.artifacts
    assert wheel.path.name.lower() == "seen-1.0+tuned.cortex.a76-cp39-abi3-linux_aarch64.whl"
    assert "The wheel for Python 3.9 serves 3.12 too." in result.notes
    assert wheel.proof_details["not_run"] == [{"model": "test-command", "reason": "test-skip leaves it out"}]


@pytest.mark.slow
def test_setuptools_scm_takes_just_the_data_that_git_tracks(project):
    edit(
        project / "setup.py",
        'version="1.0"',
        'use_scm_version=True, packages=["extra"], include_package_data=True',
    )
    edit(project / "setup.py", '["iniconfig"]', '["iniconfig", "setuptools-scm"]')
    (project / "extra").mkdir()
    for name in ("__init__.py", "données [1].txt"):
        (project / "extra" / name).touch()
    commit_and_tag(project, "v1.5")
    for name in ("extra/untracked.txt", "extra/clone/secret.txt", "../keys/key.pem"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).touch()
    commit_and_tag(project / "extra/clone", "v2")
    (project / "extra/linked").symlink_to(project.parent / "keys")
    with zipfile.ZipFile(build(project).artifacts[0].path) as wheel:
        found = sorted(name for name in wheel.namelist() if name.startswith("extra/"))
    assert found == ["extra/__init__.py", "extra/données [1].txt"]
