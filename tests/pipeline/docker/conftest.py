import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import docker
import pinned
from helpers import sha256
from wheelforge.inputs.fetch.locate import debian_mirrors

BASE_IMAGE = "wheelforge-test-base"


def base_system():
    """A bare Debian as a tar file. Its apt is set to this machine's mirror."""
    mirror = debian_mirrors(pinned.SETTINGS)[0]

    def bootstrap(folder):
        pinned.run(["mmdebstrap", "--variant=apt", "bookworm", folder / "base.tar", mirror])

    return pinned.kept(f"bookworm-{sha256(mirror.encode())[:8]}", bootstrap) / "base.tar"


@pytest.fixture(scope="session")
def daemon():
    """A Docker engine of our own, with a bare Debian image. It leaves the machine's network alone."""
    if os.geteuid():
        pytest.skip("starting dockerd needs root")
    with tempfile.TemporaryDirectory(prefix="dockerd") as name:  # short, since sockets go in it
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "daemon.json").write_text("{}")
        options = {
            "host": f"unix://{folder}/socket",
            "config-file": folder / "daemon.json",
            **{name: folder / name for name in ("data-root", "exec-root", "pidfile")},
            **dict.fromkeys(["iptables", "ip6tables", "ip-forward", "ip-masq"], "false"),
            "bridge": "none",
        }
        command = [
            shutil.which("dockerd") or "/usr/sbin/dockerd",
            *(f"--{key}={value}" for key, value in options.items()),
        ]
        with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
            try:
                base = base_system()
                while not (folder / "socket").exists():
                    assert process.poll() is None, (folder / "log").read_text()
                    time.sleep(0.1)
                client = docker.DockerClient(options["host"])
                client.api.import_image_from_file(str(base), repository=BASE_IMAGE)
                client.address = options["host"]
                yield client
            finally:
                process.terminate()
                process.wait()
                # dockerd leaves this mounted once a container has used the host's network.
                subprocess.run(["umount", folder / "exec-root/netns/default"], capture_output=True)


@pytest.fixture
def engine(daemon, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", daemon.address)
    monkeypatch.setenv("WHEELFORGE_BASE_IMAGE", BASE_IMAGE)
    monkeypatch.setenv("WHEELFORGE_DOCKER_NETWORK", "host")
    yield daemon
    assert daemon.containers.list(all=True) == []
