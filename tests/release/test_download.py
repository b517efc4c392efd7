import json
import random
import sys
from pathlib import Path

import pytest

from helpers import cli
from release.samples import archive, sdist, snapshot, wheel
from release.servers import send_range
from wheelforge import NoMatchError, UsageError, WheelforgeError, download, load_settings, publish
from wheelforge.targets.boards import Board

A76 = {"name": "pi5-bookworm", "cpu": "cortex-a76", "features": ["asimddp"]}
BARE_A76 = Board(name="mine", arch="aarch64", cpu="cortex-a76", glibc="2.36", python="3.11")


def get(recipe="demo", place="site", **request):
    return download(recipe, settings=load_settings(from_=place, out="got"), **request)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    builds = {
        "1.9": {},
        "1.10": {},
        "2.0rc1": {},
        "1.10+flex": {"variants": {"flex": "on"}},
        "1.10+gpu": {"variants": {"gpu": "on"}},
        "1.10+tidl.10.1.0.2": {"variants": {"tidl": "10_01_00_02"}},
        "1.10+trim.aaaa": {"variants": {"trim": "on"}},
        "1.10+trim.bbbb": {"variants": {"trim": "on"}},
        "1.10+tuned.cortex.a76": {"board": A76, "platform": "linux_aarch64"},
        "1.10+debug": {},
        "1.10+sysroot.dddd": {"platform": "linux_aarch64"},
        "3.0+src.cccc": {},
    }
    for version, facts in builds.items():
        archive(version, folder=folder, **facts)
        for python in ("3.11", "3.13"):
            wheel(version, python=python, folder=folder, **facts)
    wheel("1.10", "armhf", folder=folder)
    wheel("1.10", python="3.9", platform="manylinux_2_35_aarch64", folder=folder)
    wheel("1.9", python="3.9", folder=folder)
    wheel("1.10+own", python="3.12", platform="linux_aarch64", board={"name": "tda4vm-sdk10"}, folder=folder)
    wheel("4.0", platform="linux_aarch64", folder=folder)
    sdist(folder)
    publish(folder, to=folder / "site")
    return folder / "site"


@pytest.mark.parametrize(
    ("request_", "version", "tags"),
    [
        ({"board": "pi4-bookworm"}, "1.10", "cp311-manylinux_2_27_aarch64"),
        ({"board": "pi4-bookworm", "python": "3.13"}, "1.10", "cp313"),
        ({"board": "PI4-Bookworm-32"}, "1.10", "cp311-manylinux_2_27_armv7l"),
        ({"board": "pi4-bullseye"}, "1.9", "cp39"),  # its glibc is too old for 1.10
        ({"board": "pi5-bookworm"}, "1.10+tuned.cortex.a76", "cp311"),
        ({"board": "pi5-trixie"}, "1.10+tuned.cortex.a76", "cp313"),
        ({"board": BARE_A76}, "1.10+tuned.cortex.a76", "cp311"),
        ({"board": "tda4vm-sdk10"}, "1.10+own", "linux_aarch64"),
        ({"arch": "ARM64", "python": "cp311"}, "1.10", "cp311"),
        ({"board": "pi4-bookworm", "flex": True}, "1.10+flex", "cp311"),
        ({"board": "pi4-bookworm", "option": {"GPU": "yes", "flex": False}}, "1.10+gpu", "cp311"),
        ({"board": "pi4-bookworm", "tidl": "10.01.00.02"}, "1.10+tidl.10.1.0.2", "cp311"),
        ({"board": "pi4-bookworm", "version": "v1.9"}, "1.9", "cp311"),
        ({"board": "pi4-bookworm", "version": "1.10+trim.bbbb"}, "1.10+trim.bbbb", "cp311"),
        ({"board": "pi4-bookworm", "version": "3.0+src.cccc"}, "3.0+src.cccc", "cp311"),
        ({"board": "pi4-bookworm", "version": "4.0"}, "4.0", "linux_aarch64"),
        ({"arch": "aarch64", "only": "archive"}, "1.10", "linux-aarch64.tar.gz"),
    ],
)
def test_the_right_files_are_picked(stocked, request_, version, tags):
    got = get(place=stocked, **request_)
    assert (got.version, tags in got.files[0].path.name) == (version, True)
    for file in got.files:
        assert f"-{version}-" in file.path.name
        assert file.path.read_bytes() == (stocked / "files" / file.path.name).read_bytes()


@pytest.mark.parametrize(
    ("request_", "command"),
    [
        ({"board": "imx8mp-scarthgap"}, "demo --arch aarch64 --python 3.12"),
        ({"board": "pi4-bookworm-32", "flex": True}, "demo --arch armhf --python 3.11 --flex"),
        ({"board": "pi4-bookworm", "tidl": "11"}, "demo --arch aarch64 --python 3.11 --tidl 11"),
        ({"board": "pi4-bookworm", "version": "3.0"}, "demo --arch aarch64 --python 3.11 --version 3.0"),
        (
            {"board": "pi4-bookworm", "version": "3.0+debug"},
            "demo --arch aarch64 --python 3.11 --version 3.0  # and the options that gave +debug",
        ),
        (
            {"board": "pi-zero-bookworm-32"},
            "demo --board pi-zero-bookworm-32 --sysroot ITS_ROOT --python 3.11",
        ),
    ],
)
def test_no_match_gives_the_build_command(stocked, request_, command):
    with pytest.raises(NoMatchError) as caught:
        get(place=stocked, **request_)
    assert caught.value.command == f"wheelforge build {command}"
    assert "demo 1.10+flex --flex, manylinux_2_27_aarch64: Python 3.11, 3.13; archive" in str(caught.value)
    assert not Path("got").exists()


@pytest.mark.parametrize(("recipe", "board"), [("tflite", "pi4-noble-32"), ("onnxruntime", "pi4-bullseye")])
def test_no_match_gives_no_command_that_build_would_refuse(stocked, recipe, board):
    with pytest.raises(NoMatchError, match=r"cannot be built for Python 3\.\d+\. The nearest is") as caught:
        get(recipe, stocked, board=board)
    assert caught.value.command is None


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (
            {"board": "pi4-bookworm", "option": {"trim": "on"}},
            r"--version one of: 1.10\+trim.aaaa, 1.10\+trim.b",
        ),
        ({"board": "pi4-bookwrom"}, "Did you mean 'pi4-bookworm'"),
        ({"board": "pi4-bookworm", "arch": "armhf"}, "not both"),
        ({"arch": "armhf"}, "Give --python too"),
        ({"board": "pi4-bookworm", "version": "new"}, "not a version"),
        ({"board": "pi4-bookworm", "only": "wheels"}, "Did you mean 'wheel'"),
        ({"board": "pi4-bookworm", "place": None}, "WHEELFORGE_FROM"),
        ({"board": "pi4-bookworm", "place": "nowhere"}, "that `wheelforge publish` wrote"),
        ({"board": "pi4-bookworm", "place": "ftp://127.0.0.1/a"}, "http:// or https://"),
    ],
)
def test_a_bad_request_names_the_cause(stocked, request_, message):
    with pytest.raises(UsageError, match=message):
        get(**{"place": stocked} | request_)


def test_a_misspelled_keyword_is_refused(stocked):
    with pytest.raises(TypeError, match="'flx'"):
        get(place=stocked, board="pi4-bookworm", flx=True)


def test_another_release_of_a_stack_than_the_board_has_is_told(stocked):
    def notes(own):
        return get(place=stocked, board=BARE_A76.model_copy(update={"tidl": own}), tidl="10_01_00_02").notes

    assert notes("11") == ["This build is for TIDL 10_01_00_02, and mine has TIDL 11."]
    assert notes("10") == []


def test_a_profile_with_no_glibc_is_told_to_give_it(stocked):
    with pytest.raises(NoMatchError, match="Add `glibc` to its profile"):
        get(place=stocked, board=BARE_A76.model_copy(update={"glibc": None}))


def test_a_password_with_no_scheme_is_not_printed():
    with pytest.raises(UsageError, match="http:// or https://") as caught:
        get(place="me:hunter2@127.0.0.1/site", board="pi4-bookworm")
    assert "hunter2" not in str(caught.value)


def test_the_command_serves_the_machine_that_it_runs_on(site, monkeypatch):
    file, libraries = wheel(arch="x86_64", python="{}.{}".format(*sys.version_info)), archive(arch="x86_64")
    wheel()
    publish("dist", to="site")
    monkeypatch.setenv("WHEELFORGE_FROM", f"{site.url}/simple/")
    done = cli("download", "Demo", "--out", "my wheels")
    assert f"pip install 'my wheels/{file.name}'" in done.stdout
    assert f"{libraries.name}: {libraries.stat().st_size} bytes of" in done.stderr
    assert set(snapshot("my wheels")) == {name for name in snapshot("dist") if "x86_64" in name}
    site.seen.clear()
    again = json.loads(cli("download", "demo", "--out", "my wheels", "--json").stdout)
    assert ([each["had_already"] for each in again["files"]], site.seen) == (
        [True] * 2,
        ["/site/wheelforge-index.json"],
    )
    wrong = cli("download", "dem")
    assert (wrong.returncode, "Did you mean 'demo'" in wrong.stderr) == (1, True)


@pytest.fixture
def served(server):
    """A wheel of 1 MB, and an archive, on a server whose answers a test can replace."""
    file, _ = wheel(data=random.Random(1).randbytes(1 << 20)), archive()
    publish("dist", to="site")
    server.files = {f"/{name}": data for name, (data, _) in snapshot("site").items()}
    return file


def test_replacing_a_file_is_told(served):
    wheel(folder="got")
    assert get(board="pi4-bookworm").notes == [f"{served.name} replaced another file of that name."]
    assert get(board="pi4-bookworm").notes == []


def test_a_download_resumes_in_the_next_run(server, served):
    data, starts, seen = served.read_bytes(), [], []

    def answer(handler):
        starts.append(handler.headers["Range"])
        send_range(handler, data, cut)

    server.files[f"/files/{served.name}"], cut = answer, 1 << 19
    with pytest.raises(WheelforgeError, match=r"cut off.*Run the command again"):
        get(place=server.url, board="pi4-bookworm")
    assert list(Path("got").iterdir()) == []
    starts.clear()
    cut = None
    got = get(place=server.url, board="pi4-bookworm", observer=seen.append)
    assert (starts, got.files[0].path.read_bytes()) == ([f"bytes={1 << 19}-"], data)
    assert min(each.done for each in seen if each.what == served.name) > 1 << 19


@pytest.mark.parametrize("over_http", [False, True])
def test_a_bad_file_leaves_nothing_behind(server, served, over_http):
    name = "files/demo-1.0-linux-aarch64.tar.gz"
    Path("site", name).write_bytes(b"<html>")
    server.files[f"/{name}"] = b"<html>"
    url = server.url.replace("//", "//me:hunter2@")
    with pytest.raises(WheelforgeError, match="wrong hash") as caught:
        get(place=url if over_http else "site", board="pi4-bookworm")
    assert "hunter2" not in str(caught.value)
    assert list(Path("got").iterdir()) == []
    assert b"<html>" not in [data for data, _ in snapshot("cache").values()]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (404, "that `wheelforge publish` wrote"),
        (401, "HTTP 401"),
        (b"<html>", "is not JSON"),
        (b'{"format": 2}', "Upgrade wheelforge"),
        (b'{"format": 1, "files": [{"file": "../a.whl"}]}', "files.0.file"),
        (b" " * (65 << 20), "limit of 64 MiB"),
    ],
    ids=range(6),
)
def test_a_bad_index_names_the_cause(server, answer, message):
    server.files["/wheelforge-index.json"] = answer
    with pytest.raises(WheelforgeError, match=message):
        get(place=server.url, board="pi4-bookworm")
