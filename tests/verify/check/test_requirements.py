"""A wheel's requirements, with an index on loopback."""

import functools
import shutil
import socket
from pathlib import Path

import pytest

import wheelforge
from verify.check.making import board, says, told, wheel

PI = "pi4-bookworm-32"
OFFLINE = wheelforge.load_settings(offline=True)


@pytest.fixture
def online(server):
    return wheelforge.load_settings(pypi_index=server.url)


def requiring(*lines, name="demo-1.0-py3-none-any"):
    return wheel(name=name, metadata="".join(f"Requires-Dist: {line}\n" for line in lines))


def test_each_with_no_usable_wheel_is_named(offer, online):
    offer("torch-2", tag="cp311-cp311-manylinux_2_28_aarch64")
    offer("vision-1", "torch")
    offer("plain-1")
    says("yes", "", requiring("Torch>=2", "plain"), settings=online)
    verdict, said = told(requiring("plain", "torch", "private"), PI, settings=online)
    assert (verdict, "torch" in said, "private" in said, "plain" in said) == ("not known", True, True, False)
    says(
        "not known",
        f"vision, and no wheel for {PI} satisfies torch",
        requiring("vision"),
        PI,
        settings=online,
    )
    says("not known", "satisfies torch", requiring("torch"), board(pip="20.0.2"), settings=online)
    assert not Path("cache").exists()


def test_requirements_that_rule_each_other_out(offer, online):
    offer("a-1", "b>1")
    offer("b-1")
    offer("b-2")
    says("not known", "satisfies b<2 and b>1", requiring("a", "b<2"), settings=online)


def test_an_ancient_release_that_requires_nothing_is_no_way_out(offer, online):
    offer("a-0")
    for version in range(1, 7):
        offer(f"a-{version}", "torch")
    says("not known", "satisfies torch", requiring("a"), settings=online)
    says("yes", "", requiring("a<1"), settings=online)


def test_what_the_board_has_needs_no_index():
    on = board(PI, packages={"Py_Serial": "3.5"}, runtimes={"a": "a_rt 1.2", "b": "b"})
    says("yes", "", requiring("numpy>=1.20", "py-serial", "a-rt>1", "pip"), on, settings=OFFLINE)
    for line in ("numpy>=2", "py-serial>4", "b>1"):
        says("not known", f"requires {line}, and the package index", requiring(line), on, settings=OFFLINE)


def test_a_probe_lists_what_is_installed():
    site = Path("root/usr/lib/python3.11/site-packages")
    for name in (
        "ruamel.yaml-0.18.dist-info",
        "Py_Serial-3.5.egg-info",
        "odd-1.x.egg-info",
        "pip-24.dist-info",
    ):
        (site / name).mkdir(parents=True)
    Path("root/bin").mkdir()
    shutil.copy("/bin/sh", "root/bin")
    assert wheelforge.probe("root").packages == {"ruamel-yaml": "0.18", "py-serial": "3.5"}


def test_the_other_files_count_if_they_install():
    file = requiring("helper[more]>=2")
    for name, lines, verdict, words in [
        ("helper-2-py3-none-any", ["numpy", "deep; extra == 'other'"], "yes", ""),
        ("helper-2-py3-none-any", ["deep; extra == 'more'"], "not known", "for deep offline"),
        ("helper-1-py3-none-any", [], "not known", "for helper offline"),
        ("helper-2-py3-none-linux_x86_64", [], "not known", "for helper offline"),
    ]:
        says(verdict, words, [file, requiring(*lines, name=name)], settings=OFFLINE)


def test_markers_are_the_boards_and_name_its_kernel():
    file = requiring("a; platform_machine == 'aarch64'", "b; extra == 'x'", "c; python_version < '3.11'")
    says("yes", "", file, PI, settings=OFFLINE)
    says("not known", "requires a,", file, board(PI, kernel="aarch64"), settings=OFFLINE)


def test_a_url_is_neither_followed_nor_shown():
    verdict, said = told(requiring("a @ http://me:hunter2@127.0.0.1:1/a.whl"), settings=OFFLINE)
    assert (verdict, "requires a from a URL" in said, "hunter2" in said) == ("not known", True, False)


def test_an_index_that_is_down_leaves_it_open():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        settings = wheelforge.load_settings(pypi_index=f"http://127.0.0.1:{ours.getsockname()[1]}")
        verdict, said = told(requiring("a", "b"), settings=settings)
    assert (verdict, "no page for a" in said, "no page for b" in said) == ("not known", True, True)


@pytest.mark.parametrize("marker", ['python_full_version >= "3.11.1"', 'platform_release >= "5"'])
def test_a_marker_on_what_no_profile_says_may_hold(marker):
    says("not known", "requires torch", requiring(f"torch; {marker}"), settings=OFFLINE)


def test_a_bound_on_pythons_last_number_is_not_known():
    bound = functools.partial(wheel, name="demo-1.0-py3-none-any")
    says("not known", "python3 --version", bound(metadata="Requires-Python: >=3.11.9\n"))
    says("yes", "", bound(metadata="Requires-Python: >=3.11.1\n"))


@pytest.mark.toolchain
def test_a_run_has_the_given_wheels_that_meet_the_requirements():
    app = wheel({"__init__.py": b"import lib"}, "app-1.0-py3-none-any", "Requires-Dist: lib[more]<10\n")
    extra = 'Requires-Dist: more; extra == "more"\n'
    fits = wheel({"__init__.py": b"import more"}, "lib-9.0-py3-none-any", extra, package="lib")
    newer = wheel({"__init__.py": b"1 / 0"}, "lib-10.0-py3-none-any", package="lib")
    says("yes", "", [app, fits, newer, wheel(name="more-1.0-py3-none-any", package="more")], run=True)
