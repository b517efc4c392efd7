import contextlib
import json
import os
import pty
import re
import subprocess
import time

import click
import pytest

from helpers import WHEELFORGE, cli
from release.samples import snapshot, wheel
from wheelforge import Event, Transfer, publish
from wheelforge.cli import main, progress
from wheelforge.engine.step import Phase

CORE, BIND = (Phase.CORE, "core a"), (Phase.BIND, "bind b")
ONE, TWO = (Phase.FETCH, "download one"), (Phase.FETCH, "tree two")


@pytest.fixture
def display():
    return progress.Display()


def send(display, *events):
    """Gives the lines that a terminal would then show, without their times."""
    for step, *news in events:
        display(Event(*step, *news))
    return re.sub(r", about \d+ s left", "", display.__rich__().plain).splitlines()


def said(capsys):
    return re.sub(r" in [\d.]+ s", "", capsys.readouterr().err).splitlines()


def test_steps_that_overlap_have_a_line_each_and_fetches_share_one(display, capsys):
    send(display, *((step, "waiting") for step in (ONE, TWO, CORE, BIND)))
    lines = send(display, (ONE, "running", 2000, 2000), (CORE, "running", 3, 9, 0.5), (ONE, "done"))
    assert lines == ["fetch: 1 of 2 steps, 2.0 kB", "core a: 3 of 9 files"]
    assert send(display, (BIND, "running"), (CORE, "done"), (TWO, "done"), (BIND, "failed")) == []
    assert said(capsys) == ["core a: done", "fetch: done", "bind b: failed"]


def test_a_failed_fetch_leaves_no_line_for_the_next_job(display, capsys):
    assert send(display, (ONE, "waiting"), (TWO, "waiting"), (CORE, "running"), (ONE, "failed")) == []
    assert send(display, (TWO, "waiting")) == ["fetch: 0 of 1 steps"]
    assert said(capsys) == ["fetch: failed"]


def test_a_second_try_counts_each_fetch_once(display, capsys):
    send(display, (ONE, "waiting"), (TWO, "waiting"), (ONE, "done"), (CORE, "running", 3, 9))
    assert send(display, (TWO, "waiting"), (CORE, "waiting"), (TWO, "done")) == []
    assert said(capsys) == ["fetch: done"]


def test_a_log_gets_all_that_runs_now_and_then(display, capsys, monkeypatch):
    send(display, (CORE, "running", 1, 9), (BIND, "running", 1, 2))
    display(Transfer("a\x1b[2J.whl", 1000, 4000))
    assert said(capsys) == []
    later = time.monotonic() + 20
    monkeypatch.setattr(time, "monotonic", lambda: later)
    send(display, (CORE, "running", 2, 9, 0.2), (CORE, "running", 3, 9, 0.3))
    assert said(capsys) == [
        "core a: 2 of 9 files, about 80 s left",
        "bind b: 1 of 2 files",
        r"a\x1b[2J.whl: 1.0 kB of 4.0 kB",
    ]


def commands(command=main):
    if isinstance(command, click.Group):
        return [each for child in command.commands.values() for each in commands(child)]
    return [command]


def test_every_command_takes_verbose_once():
    assert {sum("-v" in each.opts for each in command.params) for command in commands()} == {1}


@pytest.fixture
def download(server):
    """The arguments that download a wheel from a site with a password."""
    wheel(folder="built")
    publish("built", to="site")
    server.files = {f"/{name}": data for name, (data, _) in snapshot("site").items()}
    url = server.url.replace("//", "//me:hunter 2@")
    return ["download", "demo", "--board", "pi4-bookworm", "--from", url]


def test_verbose_adds_debug_lines_and_no_secret(download, server):
    done = cli(*download, "--json", "-v")
    assert json.loads(done.stdout)["version"] == "1.0"
    assert f"wheelforge.inputs.fetch.download: getting {server.url}/files/demo-1.0" in done.stderr
    assert "hunter" not in done.stderr
    assert "wheelforge.release" not in cli(*download, "--out", "other").stderr


def test_debug_lines_cannot_drive_the_terminal():
    wheel()
    cli("publish", "dist", "--to", site := "a\x1b[2J\nb")
    done = cli("download", "demo", "--board", "pi4-bookworm", "--from", site, "--verbose")
    assert r"choose: a\x1b[2J\nb lists" in done.stderr


def test_on_a_terminal_debug_lines_go_above_the_live_ones(download):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if not name.startswith("TTY_")} | {
        "TERM": "xterm"
    }
    command, shown = [*WHEELFORGE, *download, "--json", "-v"], b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=env) as run:
        os.close(theirs)
        with contextlib.suppress(OSError):  # the end of a terminal's output
            while chunk := os.read(ours, 4096):
                shown += chunk
        assert json.loads(run.stdout.read())["version"] == "1.0"
    os.close(ours)
    erased_first = re.findall(rb"\x1b\[2K\[[\d.]+ s\] wheelforge\.inputs\.fetch\.download", shown)
    assert len(erased_first) == shown.count(b"wheelforge.inputs.fetch.download") == 2


def test_the_api_configures_no_logging():
    wheel()
    code = """if True:
        import logging, wheelforge
        wheelforge.publish("dist", to="site")
        logger = logging.getLogger("wheelforge")
        assert not (logger.hasHandlers() or logger.level)"""
    subprocess.run([WHEELFORGE[0], "-c", code], check=True)
