import json
from pathlib import Path

import pytest
from packaging import tags

from helpers import cli
from wheelforge import UsageError
from wheelforge.targets.boards.saving import save_board
from wheelforge.targets.boards.store import list_boards, load_board
from wheelforge.targets.tags import accepted_tags
from wheelforge.verify.probing import this_machine

PROFILE = 'format = 1\narch = "aarch64"\ncpu = "cortex-a72"\nglibc = "2.36"\npython = "3.10"\n'


def load(text, **options):
    Path("mon pi é.toml").write_text(text, **options)
    return load_board("mon pi é.toml")


def test_list_boards():
    assert "pi-zero-bookworm-32     armv6    arm1176" in cli("list", "boards").stdout
    found = {each["name"]: each for each in json.loads(cli("list", "boards", "--json").stdout)["boards"]}
    assert (found["pi5-bookworm"]["page_size"], found["tda4vm-sdk10"]["page_size"]) == (16384, None)


def test_every_built_in_profile_survives_being_saved():
    for board in list_boards():
        save_board(board, "board.toml")
        assert load_board("board.toml") == board


@pytest.mark.parametrize(
    ("name", "qemu", "clang"),
    [
        ("PI4-Bookworm", "cortex-a72", "cortex-a72+nocrypto"),
        ("tda4vm-sdk10", "cortex-a72", "cortex-a72+nocrypto"),
        ("pi4-bookworm-32", "cortex-a15", None),
        ("pi-zero-bookworm-32", "arm1176", None),
    ],
)
def test_cpus_are_spelled_for_qemu_and_clang(name, qemu, clang):
    board = load_board(name)
    assert board.qemu_cpu == qemu
    assert (board.own_target.cpu_flags == (f"-mcpu={clang}+nofp16",)) == bool(clang)


def test_this_machine_accepts_what_packaging_says():
    assert set(accepted_tags(this_machine())) == set(tags.sys_tags())


@pytest.mark.parametrize(
    ("board", "tag", "accepted"),
    [
        ("pi4-bookworm", "cp39-abi3-manylinux_2_36_aarch64", True),
        ("pi4-bookworm", "cp311-cp311-manylinux_2_37_aarch64", False),
        ("pi4-focal", "cp38-cp38-manylinux_2_17_aarch64", False),
        ("pi4-focal", "cp38-cp38-manylinux2014_aarch64", True),
        ("coral-mendel", "cp37-cp37m-linux_aarch64", True),
        ("pi-zero-bookworm-32", "cp311-cp311-linux_armv7l", False),
    ],
)
def test_accepted_tags(board, tag, accepted):
    assert (tag in map(str, accepted_tags(load_board(board)))) == accepted


def test_tidl_is_compared_as_far_as_it_is_known():
    releases = ["10.1.0.2", "10_00_00_03", "11_02_04_00"]
    assert [load_board("tda4vm-sdk10").has_release("tidl", each) for each in releases] == [None, None, False]
    assert [load(f'{PROFILE}tidl = "10_01_00_02"').has_release("tidl", each) for each in releases] == [
        True,
        False,
        False,
    ]
    assert (
        load_board("pi4-bookworm").has_release("tidl", "10"),
        load(PROFILE).has_release("tidl", "10"),
    ) == (False, None)


def test_a_profile_may_be_saved_as_windows_does():
    shouted = PROFILE.upper().replace("AARCH64", "ARM64").replace("3.10", "3.10.12")
    assert load(shouted, encoding="utf-8-sig", newline="\r\n") == load(PROFILE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"3.10"', "3.10", "python: Give a version in quotes"),
        ("format = 1", "format = 2", "Upgrade wheelforge"),
        ("format = 1", "", "must start with"),
        ("glibc", "glib", "Did you mean 'glibc'"),
        ("a72", "a27", "Unknown CPU"),
        ("a72", "a9", "cannot run an aarch64 system"),
        ('cpu = "cortex-a72"', "page-size = 16", "in bytes"),
    ],
)
def test_a_wrong_profile_says_what_to_change(old, new, message):
    with pytest.raises(UsageError, match=message):
        load(PROFILE.replace(old, new))


def test_a_wrong_name_gets_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'pi4-bookworm'"):
        load_board("rpi4-bookworm")
