import http.server
import io
import json
import os
import shutil
import socket
from pathlib import Path

import pytest

import wheelforge
from helpers import CHECKOUT, append, cli, delivered
from release.servers import send_range, serving
from wheelforge.engine.contents import Contents
from wheelforge.engine.sharing import server as client
from wheelforge.engine.sharing.entries import EntryFile


@pytest.fixture
def library(script):
    return script(
        "library",
        "mkdir 'é b' empty; echo 1 > 'é b/a.1'; ln -s a.1 'é b/a'; : > none; echo 1 > run; chmod +x run",
    )


@pytest.mark.toolchain
def test_a_second_machine_compiles_nothing_and_proves_the_same_bytes(tiny, fetched, nginx, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_REMOTE_CACHE", nginx.private)
    said = []
    for name in ("first", "the second"):
        monkeypatch.setenv("WHEELFORGE_CACHE", name)
        fetched("aarch64", "3.11")
        done = cli("build", tiny, "--python=3.11", "--json", "--out", f"{name} dist")
        assert [each["proof"] for each in json.loads(done.stdout)["artifacts"]] == ["passed"] * 2
        said += [done.stdout, done.stderr]
    assert delivered("first dist") == delivered("the second dist")
    assert "bind tiny aarch64 3.11 from the remote cache: done" in done.stderr
    assert {log.name.partition("-")[0] for log in Path("the second").glob("*/logs/*")} == {"prove"}
    written = [
        *Path().glob("*/*/logs/*"),
        *Path().glob("*/*/store/*/history.json"),
        *Path().glob("*dist/*.json"),
    ]
    assert "hunter2" not in "".join(said + [file.read_text() for file in written])


def test_an_entry_arrives_as_it_was_and_spares_the_steps_before_it(machine, nginx, script, library):
    top = script("top", 'cp -a "$0"/. .', (library,))
    first, second = (machine(name, nginx.url, top) for name in "ab")
    assert (first.ran, second.ran, first.notes + second.notes) == (["library", "top"], [], "")
    assert Contents.of(second.cache.files(top.key)) == Contents.of(first.cache.files(top.key))
    assert second.cache.history(top.key) == first.cache.history(top.key)
    assert not second.cache.has(library.key)
    assert machine("b", nginx.url, script("other", 'cat "$0/run"', (library,))).ran == ["other"]
    assert nginx.log.read_text().count("PUT /cas/") == 3


def test_what_was_built_before_goes_up_with_the_next_work(machine, nginx, script, library):
    machine("a", None, library)
    machine("a", nginx.url, library)
    machine("b", nginx.url, library, offline=True)
    assert nginx.log.read_text() == ""
    machine("a", nginx.url, script("top", "true", (library,)))
    assert machine("c", nginx.url, library).ran == []


@pytest.mark.parametrize(
    ("folder", "spoil"),
    [
        ("cas", lambda file: file.write_bytes(file.read_bytes()[:-1])),
        ("cas", lambda file: file.write_bytes(file.read_bytes() * 2)),
        ("cas", Path.unlink),
        ("ac", lambda file: file.write_text("<html>")),
        ("ac", lambda file: file.write_text("")),
    ],
)
def test_a_damaged_copy_is_built_again_and_replaced(machine, nginx, library, folder, spoil):
    machine("a", nginx.url, library)
    spoil(next((nginx.data / folder).iterdir()))
    second = machine("b", nginx.url, library)
    assert second.ran == ["library"]
    assert "has a copy of core library that was not used" in second.notes
    assert machine("c", nginx.url, library).ran == []


def test_another_steps_copy_is_not_taken_for_this_one(machine, nginx, script, library):
    machine("a", nginx.url, library, other := script("other", "true"))
    one, two = (nginx.data / "ac").iterdir()
    one.write_bytes(two.read_bytes())
    assert len(machine("b", nginx.url, library, other).ran) == 1


def uploaded(nginx):
    keys = [key for file in nginx.data.glob("cas/*") for key in EntryFile(io.BytesIO(file.read_bytes())).keys]
    return sorted(key.partition("-")[0] for key in keys)


@pytest.mark.toolchain
@pytest.mark.parametrize("python", ["3.8", "3.11"], ids=["cannot be proved", "fails its proof"])
def test_only_what_led_to_a_proved_file_goes_up(tiny, fetched, nginx, python):
    fetched("aarch64", python)
    append(tiny / "infer.py", "raise SystemExit(1)")
    done = cli("build", tiny, "--python", python, env=os.environ | {"WHEELFORGE_REMOTE_CACHE": nginx.url})
    assert done.returncode == (python == "3.11"), done.stderr
    assert ("core" in uploaded(nginx), "bind" in uploaded(nginx)) == (True, False)  # the archive is proved


@pytest.mark.toolchain
def test_a_project_goes_up_only_after_its_tests_pass(fetched, nginx, monkeypatch):
    fetched("aarch64", "3.11")
    monkeypatch.setenv("WHEELFORGE_REMOTE_CACHE", nginx.url)
    project = shutil.copytree(CHECKOUT / "tests/pipeline/projects/with_setuptools", "project")
    for command in ("false", "true"):
        monkeypatch.setenv("CIBW_TEST_COMMAND", command)
        done = cli("build", f"./{project}", "--python=3.11")
        assert ("The wheel is not delivered" in done.stderr) == (command == "false"), done.stderr
        assert bool(uploaded(nginx)) == (command == "true")


def test_a_damaged_local_entry_never_goes_up(machine, nginx, script, library):
    (machine("a", None, top := script("top", "true", (library,))).cache.files(library.key) / "run").unlink()
    assert "core library was damaged" in machine("a", nginx.url, script("last", "true", (top,))).notes
    assert machine("b", nginx.url, library).ran == ["library"]


@pytest.mark.parametrize("command", ['echo "$0" > tie', "ln -s /etc tie", "ln -s ../../other tie"])
def test_an_entry_that_is_tied_to_its_machine_stays_there(machine, nginx, script, library, command):
    tied = script("tied", command, (library,))
    assert "core tied is not shared, since its tie names a path" in machine("a", nginx.url, tied).notes
    assert machine("b", nginx.url, tied).ran == ["tied"]


@pytest.mark.parametrize("listens", [False, True], ids=["down", "stalls"])
def test_without_the_server_the_build_goes_on(machine, script, library, monkeypatch, listens):
    monkeypatch.setattr(client, "TIMEOUT", (5, 0.1))
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        url = f"http://me:hunter2@127.0.0.1:{ours.getsockname()[1]}/?token=hunter2"
        done = machine("a", url, script("top", "true", (library,)))
    assert done.ran == ["library", "top"]
    assert done.notes.count("was left out of this build: no answer") == 1
    assert "hunter2" not in done.notes


def test_a_wrong_password_is_reported_without_it(machine, nginx, library):
    notes = machine("a", nginx.private.replace("%40", ""), library).notes
    assert f"{nginx.url}/private was left out of this build: HTTP 401" in notes
    assert "hunter2" not in notes


@pytest.mark.parametrize("password", ["hunter2/x", "1?hunter2", "1#hunter2"])
def test_a_password_that_breaks_the_url_is_refused_unshown(machine, library, password):
    with pytest.raises(wheelforge.UsageError, match="write / ") as caught:
        machine("a", f"http://localhost:{password}@127.0.0.1:1", library)
    assert "hunter2" not in str(caught.value)


def test_a_server_that_only_serves_is_still_read(machine, nginx, script, library):
    machine("a", nginx.url, library)
    second = machine("b", f"{nginx.url}/read-only", script("top", "true", (library,)))
    assert second.ran == ["top"]
    assert "took no more uploads: HTTP 405" in second.notes


def test_a_redirected_upload_does_not_pass_for_done(machine, nginx, library):
    assert "took no more uploads: HTTP 302" in machine("a", f"{nginx.url}/moved", library).notes


def test_an_entry_too_large_for_the_server_does_not_stop_the_rest(machine, nginx, script, library):
    steps = (script("large", "head -c 30000 /dev/urandom > a"), library)
    assert "did not take core large: HTTP 413" in machine("a", f"{nginx.url}/small", *steps).notes
    assert machine("b", f"{nginx.url}/small", *steps).ran == ["large"]


@pytest.mark.parametrize(
    ("status", "lacking"), [(400, ["large"]), (507, ["large"]), (403, ["large", "small"])]
)
def test_bazel_remotes_refusal_of_a_size_does_not_stop_the_rest(machine, script, status, lacking):
    """As its source has it, it goes by Content-Length, and hangs up with the body unread."""
    kept = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            if (size := int(self.headers["Content-Length"])) > 100_000:
                return self.send_error(status)
            kept[self.path] = self.rfile.read(size)
            return send_range(self, b"")

        def do_GET(self):
            return send_range(self, kept[self.path]) if self.path in kept else self.send_error(404)

    steps = script("large", "head -c 20000000 /dev/urandom > a"), script("small", "echo > a")
    with serving(Handler) as server:
        assert f"HTTP {status}" in machine("a", server.url, *steps).notes
        assert sorted(machine("b", server.url, *steps).ran) == lacking
