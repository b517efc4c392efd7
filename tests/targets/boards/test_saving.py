"""A probe loses nothing of the user's."""

import shutil
from pathlib import Path

import pytest

from helpers import append, cli, edit
from wheelforge import UsageError, load_board, save_board
from wheelforge.targets.boards import Board, Delegate
from wheelforge.targets.boards.saving import save_probed

FILE = Path("pi.toml")
FOUND = Board(name="pi", arch="aarch64", glibc="2.36", python="3.11", numpy="1.24.2", tidl="10_01")


def again(**changes):
    changed = save_probed(FOUND.model_copy(update=changes), FILE)
    return load_board(FILE), changed


@pytest.fixture
def root():
    Path("root/bin").mkdir(parents=True)
    shutil.copy("/bin/sh", "root/bin")
    return "root"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"My notes", "which is not a profile"),
        (b"\xff\0", "which is not a profile"),
        (b"format = 1\nname = 'a recipe'", "which is not a profile"),
        (b"format = 1\narch = 'arm64'\ncolour = 'red'", "Unknown key 'colour'"),
        (b"format = 2\narch = 'arm64'", "Upgrade wheelforge"),
        (b"format = 1\narch = 'armhf'\ncpu = 'cortex-a9'", "For another board"),
    ],
)
def test_another_file_is_left_alone(root, data, message):
    FILE.write_bytes(data)
    done = cli("probe", root, "--out", FILE)
    assert (done.returncode, message in done.stderr, FILE.read_bytes()) == (2, True, data), done.stderr


def test_the_api_too_replaces_only_a_profile():
    FILE.write_text("My notes")
    with pytest.raises(UsageError, match="not a profile"):
        save_board(FOUND, FILE)


def test_a_second_probe_keeps_additions_and_comments_behind_a_link(root):
    FILE.touch(0o600)
    Path("link.toml").symlink_to(FILE)
    assert cli("probe", root, "--out", "link.toml").returncode == 0
    append(
        FILE, '# From the manual.\nPAGE_SIZE = 16384  # a large one\n[delegates."libmine.so"]\npath = "/opt"'
    )
    before = FILE.read_text()
    assert cli("probe", root, "--out", "link.toml").returncode == 0
    assert (FILE.read_text(), FILE.stat().st_mode & 0o777) == (before, 0o600)


def test_an_edit_stays_until_the_board_changes():
    again()
    edit(FILE, '"3.11"', '"3.12"  # in my venv')
    assert again() == (FOUND.model_copy(update={"python": "3.12"}), [])
    board, changed = again(python="3.13")
    assert (board.python, changed, "# in my venv" in FILE.read_text()) == ("3.13", ["python"], True)


def test_what_the_board_has_lost_goes_and_what_the_user_added_stays():
    again(delegates={"libold.so": Delegate(path="/lib")}, runtimes={"a": "a 1"})
    append(FILE, '[delegates."libmine.so"]')
    board, changed = again(numpy=None, pip="25.0", delegates={"libnew.so": Delegate(needs=("libc.so.6",))})
    assert (board.numpy, board.pip, board.runtimes) == (None, "25.0", {})
    assert board.delegates == {"libmine.so": Delegate(), "libnew.so": Delegate(needs=("libc.so.6",))}
    assert changed == ["delegates.libold.so", "numpy", "runtimes.a"]


def test_a_profile_with_no_checksums_keeps_what_a_probe_cannot_know():
    FILE.write_text(
        'format = 1\nname = "Kitchen"\narch = "arm64"\ncpu = "cortex-a72"\nGLIBC = "2.31"\n'
        'tidl = "10_01_00_02"\nruntimes = { mine = "mine 1" }\ndelegates."libmine.so" = {}\n',
        encoding="utf-8-sig",
        newline="\r\n",
    )
    board, changed = again(runtimes={"a": "a 1"}, delegates={"liba.so": Delegate(path="/a")}, pip="25.0")
    assert (board.name, board.cpu, board.tidl, board.pip) == ("Kitchen", "cortex-a72", "10_01_00_02", "25.0")
    assert (board.glibc, changed) == ("2.36", ["glibc"])
    assert (len(board.runtimes), len(board.delegates)) == (2, 2)
    assert again(tidl="11_00")[0].tidl == "11_00"
