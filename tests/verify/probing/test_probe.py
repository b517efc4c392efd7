import json
import sys
from pathlib import Path

import pytest

from helpers import cli, edit
from targets.boards import devices
from verify.audit.compiling import compiled
from wheelforge import UsageError
from wheelforge.targets.boards.store import load_board
from wheelforge.verify.probing import probe, probe_shell, this_machine
from wheelforge.verify.shell import Shell

pytestmark = pytest.mark.toolchain


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return devices.arm_root(tmp_path_factory.mktemp("root"), "armhf")


def facts(board, *names):
    return [getattr(board, name) for name in names]


def test_a_root_folder_agrees_with_the_built_in_profile(root):
    assert "CPU not known" in cli("probe", root, "--out", "board.toml").stderr
    board, same = load_board("board.toml"), ("arch", "glibc", "libstdcxx", "python", "numpy", "tidl")
    assert facts(board, *same) == facts(load_board("beaglebone-bookworm-32"), *same)
    assert facts(board, "cpu", "features", "page_size", "root", "time_bits") == [None, None, None, root, 32]
    assert "libblas.so.3" in board.libraries  # behind an absolute link


def test_a_busybox_board_takes_one_login(root, tmp_path):
    with devices.emulated(tmp_path, root, "armhf", "cortex-a9") as device:
        board = probe(device.url, ssh_config=device.config)
        assert device.logins() == 1
    assert facts(board, "arch", "cpu", "page_size", "python") == ["armhf", "cortex-a9", 4096, "3.11"]
    assert ("neon" in board.features, "vfpv4" in board.features) == (True, False)
    assert facts(board, "glibc", "numpy", "libraries") == facts(probe(root), "glibc", "numpy", "libraries")


def test_a_board_with_no_python_and_no_proc(root, tmp_path):
    (root / "usr/bin/python3").unlink()
    try:
        with devices.emulated(tmp_path, root, "armhf", "cortex-a9", proc=False) as device:
            board = probe(device.url, ssh_config=device.config)
    finally:
        (root / "usr/bin/python3").symlink_to("python3.11")
    assert facts(board, "arch", "kernel", "glibc", "python") == ["armhf", "armv7l", "2.36", None]


def test_this_machine_over_ssh_and_then_with_another_host_key(tmp_path):
    with devices.native(tmp_path) as device:
        found = json.loads(cli("probe", device.url, "--ssh-config", device.config, "--json").stdout)["board"]
        assert found == this_machine().model_dump(mode="json") | {"name": "MyBoard"}
        keys = [(tmp_path / name).read_text().split()[1] for name in ("host.pub", "user.pub")]
        edit(tmp_path / "known_hosts", *keys)
        done = cli("probe", device.url, "--ssh-config", device.config)
        assert (done.returncode, device.logins()) == (1, 1)
        assert "Host key verification failed" in done.stderr


@pytest.mark.parametrize("program", ["cat", "echo", "/gone/python3"])
def test_what_is_no_python_is_refused(program):
    with pytest.raises(UsageError, match="is no Python that runs on here"):
        probe_shell(Shell("here"), program)


def test_a_wrapper_of_python_may_print():
    (wrapper := Path("wrapper").absolute()).write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\necho all done\n')
    wrapper.chmod(0o755)
    assert probe_shell(Shell("here"), str(wrapper)).python == "{}.{}".format(*sys.version_info)


def test_the_weakest_core_counts_and_the_system_sets_the_word_size():
    compiled("int f;", arch="armhf", name="root/lib/libc.so.6")
    core = (
        "Features\t: {}\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {}\n\n"
    )
    Path("root/proc").mkdir()
    Path("root/proc/cpuinfo").write_text(core.format("neon aes", "0xd08") + core.format("neon", "0xd03"))
    assert facts(probe("root"), "arch", "cpu", "features") == ["armhf", "cortex-a53", ("neon",)]
    compiled("int f;", "-march=armv6", "-mfpu=vfp", "-nostdlib", arch="armhf", name="root/lib/libc.so.6")
    assert probe("root").arch == "armhf"
    Path("root/proc/cpuinfo").unlink()
    assert probe("root").arch == "armv6"


def test_links_never_lead_to_this_machine():
    Path("root/bin").mkdir(parents=True)
    Path("root/bin/sh").symlink_to("/bin/sh")
    Path("root/usr").symlink_to("../" * 20 + "usr")
    with pytest.raises(UsageError, match="no shell, Python or libc"):
        probe("root")


@pytest.mark.parametrize(
    "url", ["ssh://", "ssh://-oX=y", "ssh://pi:secret@", "ssh://127.0.0.1:99999", "ftp://"]
)
def test_a_wrong_url_is_refused(url):
    with pytest.raises(
        UsageError, match=r"^Give the device as ssh://\[USER@\]HOST\[:PORT\], with no password"
    ):
        probe(url)
