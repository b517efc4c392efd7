"""Boards to log in to: a real sshd on loopback, with this machine or an ARM root under QEMU behind it."""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

import pinned
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import find_target

SSHD = "/usr/sbin/sshd"


@dataclass
class Device:
    url: str
    config: Path
    log: Path
    tmp: Path  # its temporary folder, as seen from here

    def logins(self):
        return self.log.read_text().count("Accepted publickey")


def arm_root(folder, arch):
    """Debian 12's Python and libraries, with BusyBox for every other program, and Debian's absolute links."""

    def link_or_copy(source, destination):
        if not Path(destination).exists():
            try:
                os.link(source, destination)
            except OSError:
                shutil.copy2(source, destination)

    for name in (f"python-root-3.11-{arch}", f"libraries-bookworm-{arch}", f"busybox-{arch}"):
        tree = pinned.folder_of(Tree.named(name))
        for file in tree.rglob("*"):
            copy = folder / file.relative_to(tree)
            if file.is_dir() and not file.is_symlink():
                copy.mkdir(parents=True, exist_ok=True)
            elif not os.path.lexists(copy):
                copy.symlink_to(file.readlink()) if file.is_symlink() else link_or_copy(file, copy)
    libraries = f"usr/lib/{find_target(arch).triple}"
    links = {
        f"{libraries}/lib{name}.so.3": f"/{libraries}/{name}/lib{name}.so.3" for name in ("blas", "lapack")
    }
    links |= {f"bin/{name}": "/bin/busybox" for name in ("sh", "cat", "tar", "mktemp", "rm", "uname")}
    for name, target in (links | {"usr/bin/python3": "python3.11"}).items():
        (folder / name).symlink_to(target)
    for name in ("tmp", "proc", "dev", "bytecode", "sys/devices/system/cpu"):
        (folder / name).mkdir(parents=True)
    for name in ("kernel_max", "possible", "present", "online"):  # ONNX Runtime aborts without them
        (folder / "sys/devices/system/cpu" / name).write_text("0\n")
    return folder


def emulated(folder, root, arch, cpu, *, proc=True, network=True):
    """Each session enters `root` in a user namespace, whose own binfmt_misc hands every program to QEMU."""
    mount = "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc"
    if subprocess.run(["unshare", "-Urm", "sh", "-c", mount], capture_output=True).returncode:
        pytest.skip("needs user namespaces, and Linux 6.7")
    target = find_target(arch)
    qemu = pinned.folder_of(Emulator.of(target, "x86_64").qemu) / "usr/bin" / target.qemu
    number = {"aarch64": r"\xb7", "armhf": r"\x28"}[arch]
    (bytecode := pinned.KEPT / f"bytecode-{arch}").mkdir(parents=True, exist_ok=True)
    binds = {"/dev": "dev", bytecode: "bytecode"} | ({"/proc": "proc"} if proc else {})
    settings = [f"QEMU_CPU={cpu}", "PATH=/bin:/usr/bin", "PYTHONPYCACHEPREFIX=/bytecode"]
    steps = [
        mount,
        f"printf %s {shlex.quote(f':arm:M:18:{number}::{qemu}:F')} >/proc/sys/fs/binfmt_misc/register",
        *(shlex.join(["mount", "--rbind", str(outer), str(root / inner)]) for outer, inner in binds.items()),
        f'exec env -i {" ".join(settings)} /usr/sbin/chroot {shlex.quote(str(root))} /bin/sh -c "$0"',
    ]
    flags = "-Urm" if network else "-Urmn"
    return _serve(folder, f"unshare {flags} sh -c {shlex.quote(' && '.join(steps))}", root / "tmp")


def native(folder, python=sys.executable):
    """With that Python and its NumPy, and a login script that prints."""
    (tmp := folder / "tmp dir é").mkdir()
    settings = [f"PATH={Path(python).parent}:/usr/bin:/bin", f"TMPDIR={tmp}"]
    return _serve(folder, f"printf Welcome; {shlex.join(['env', *settings, 'sh', '-c'])}", tmp)


@contextlib.contextmanager
def _serve(folder, shell, tmp):
    if not Path(SSHD).exists():
        pytest.skip("needs openssh-server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    for name in ("host", "user"):
        pinned.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "enter").write_text(f'{shell} "$SSH_ORIGINAL_COMMAND"\n')
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        f"StrictModes no\nPidFile none\nAuthenticationMethods publickey\nForceCommand sh {folder}/enter\n"
        f"SetEnv HOME={folder}\n"
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host MyBoard\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityAgent none\n"
        f"IdentityFile {folder}/user\nUserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
    )
    (log := folder / "log").touch()
    with subprocess.Popen([SSHD, "-D", "-f", folder / "sshd_config", "-E", log]) as server:
        try:
            while "Server listening" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.02)
            yield Device("ssh://MyBoard", folder / "config", log, tmp)
        finally:
            server.terminate()
