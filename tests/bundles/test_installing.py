"""install.sh, on this machine and on an emulated board; and a bundle on a site."""

import functools
import http.server
import os
import resource
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import pinned
import wheelforge
from bundles.made import contents, lend, plan, saved, wheel
from targets.boards import devices
from wheelforge._util.files import hashes_under

pytestmark = pytest.mark.toolchain
PYTHON = ".".join(map(str, sys.version_info[:2]))
NAME = "it's `$(touch hacked)`\nEND_OF_PROGRAM\n"
FILES = {
    "app/cli.py": "import lib, platform\ndef main(): print('lib', lib.VERSION, platform.machine())",
    "app/__init__.py": "import os; assert os.environ['PATH'] != '/nowhere'",  # as for want of a library
    "app/large.bin": bytes(200_000),
    "app-1.dist-info/entry_points.txt": "[console_scripts]\nGreet = app.cli:main [extra]",
    "app-1.data/scripts/tool": "#!python\nimport sys; print(sys.prefix)",
    "app-1.data/data/share/app.txt": "data",
}


def make(folder, board):
    """A proved bundle of two local wheels, in `folder`/dist."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("WHEELFORGE_CACHE", str(folder / "cache"))
        lend(board)
        wheels = [saved(wheel("app-1", "lib", files=FILES)), saved(wheel("lib-2+own"))]
        assert wheelforge.bundle(wheels, board=board).proof == "passed"
    return folder / "dist"


@pytest.fixture(scope="module")
def for_this_machine(tmp_path_factory):
    board = wheelforge.Board(name=NAME, arch="x86_64", glibc="2.31", python=PYTHON)
    return make(tmp_path_factory.mktemp("pc"), board)


@pytest.fixture(scope="module")
def for_a_pi(tmp_path_factory):
    return make(tmp_path_factory.mktemp("pi"), "pi4-bookworm-32")


@pytest.fixture
def dist(for_this_machine):
    return Path(shutil.copytree(for_this_machine, "the bündle"))


def install(dist, *words, **options):
    env = {"PATH": "/nowhere", "PYTHON": sys.executable, "HOME": str(Path.cwd())}
    done = subprocess.run(
        ["/bin/sh", dist / "install.sh", *words], env=env, capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr
    return done


def test_it_makes_an_environment_that_pip_can_manage(dist):
    env = Path("my env's é").absolute()
    assert install(dist, env).returncode == install(dist).returncode == 0
    assert pinned.run([env / "bin/Greet"]) == pinned.run(["app-env/bin/Greet"]) == "lib 2+own x86_64\n"
    assert pinned.run(["sh", "-c", f". {shlex.quote(str(env))}/bin/activate; tool"]) == f"{env}\n"
    assert not Path("hacked").exists()
    pinned.run([sys.executable, "-m", "pip", "--python", env / "bin/python", "uninstall", "-y", "app"])
    assert not [file for file in env.rglob("*") if file.name in ("Greet", "tool", "app.txt", "cli.py")]


def test_a_failure_leaves_the_environment_as_it_was(dist, for_a_pi):
    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    def fails(words, folder=dist, **options):
        done = install(folder, **options)
        assert (done.returncode != 0, words in done.stderr) == (True, True), done.stderr
        assert (hashes_under(Path("app-env")), set(os.listdir())) == before  # noqa: PTH208

    install(dist)
    Path("app-env/mine").write_text("kept")
    before = hashes_under(Path("app-env")), set(os.listdir())  # noqa: PTH208
    fails("File too large", preexec_fn=full_disk)
    fails("which is armhf, and this is a 64-bit system on x86_64", for_a_pi)
    script = (dist / "install.sh").read_text()
    for old, new, words in [
        ('"glibc": "2.31"', '"glibc": "2.99"', "this system has glibc"),
        (f'"python": "{PYTHON}"', '"python": "3.9"', "has Python 3.9"),
        ('"page_size": 4096', '"page_size": 1024', "has pages of 1024"),
        ('"system_packages": []', '"system_packages": ["libsound1"]', "sudo apt install libsound1"),
        (script[-3000:], "", "end of file"),
    ]:
        (dist / "install.sh").write_text(script.replace(old, new))
        fails(words)
    (dist / "install.sh").write_text(script)
    (file := dist / "lib-2+own-py3-none-any.whl").write_bytes(file.read_bytes()[:-1])
    fails("is damaged")
    file.unlink()
    fails("is missing")


def test_it_replaces_only_its_own_environment_and_mends_a_killed_run(dist):
    saved(("pyvenv.cfg", b"home = /usr/bin\n"), "theirs")
    assert "was not made by this script" in install(dist, "theirs").stderr
    assert contents("theirs") == {"pyvenv.cfg": b"home = /usr/bin\n"}
    install(dist)
    Path("app-env/stale").touch()
    Path("app-env").rename(".app-env.wheelforge-old")
    Path(".app-env.wheelforge-new").mkdir()
    assert install(dist).returncode == 0
    assert (Path("app-env/stale").exists(), list(Path().glob(".app-env*"))) == (False, [])


def test_it_installs_over_ssh_on_a_board_with_no_network_pip_or_venv(for_a_pi, tmp_path):
    root = devices.arm_root(tmp_path / "root", "armhf")
    shutil.rmtree(root / "usr/lib/python3.11/venv")
    archive = subprocess.run(
        ["tar", "c", "-C", for_a_pi.parent, "dist"], capture_output=True, check=True
    ).stdout
    commands = "cd /tmp && tar xf - && sh dist/install.sh env && env/bin/Greet && cat /proc/net/dev"
    with devices.emulated(tmp_path, root, "armhf", "cortex-a15", network=False) as device:
        done = subprocess.run(
            ["ssh", "-F", device.config, "MyBoard", commands], input=archive, capture_output=True
        )
    lines = done.stdout.decode().splitlines()
    assert lines[1] == "lib 2+own armv7l", done.stderr
    assert [line.split()[0] for line in lines[4:]] == ["lo:"]


def test_pip_installs_it_from_the_folder_and_from_a_site_and_so_does_the_next_bundle(dist):
    (command,) = wheelforge.publish(dist, to="site").install
    assert wheelforge.publish(dist, to="site").added == []
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}"
        local = (dist / "requirements.txt").read_text().splitlines()[1].removeprefix("# ")
        for number, line in enumerate([command.replace("SITE", url), local]):
            words = [sys.executable, "-m", *line.split(), "--target", Path(f"t{number}").absolute()]
            pinned.run(words, cwd=dist, env={"PIP_CONFIG_FILE": os.devnull})
            assert Path(f"t{number}/lib/__init__.py").read_text() == "VERSION = '2+own'\n"
        packages, _ = plan("app", settings=wheelforge.load_settings(from_=url, pypi_index=url))
        site.shutdown()
    assert [(each.version, each.source) for each in packages.values()] == [("1", "site"), ("2+own", "site")]
    (dist / "app-1-py3-none-any.whl").unlink()
    with pytest.raises(wheelforge.UsageError, match="has lost app-1"):
        wheelforge.publish(dist, to="site")
