import random
import threading

import pytest

from helpers import sha256
from wheelforge import WheelforgeError, load_settings
from wheelforge._util.pins import Pin
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.execute import execute
from wheelforge.inputs.fetch import Download, download, locate

DATA = random.Random(0).randbytes(10_000)


class Ranges:
    """An answer that honours Range, hangs up after `most` bytes, and notes where each request began."""

    def __init__(self, most=None, data=DATA, shift=0):
        self.starts, self._most, self._data, self._shift = [], most, data, shift

    def __call__(self, handler):
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1])
        self.starts.append(start)
        if start >= len(self._data):
            return handler.send_error(416)
        handler.send_response(206 if start else 200)
        if start:
            start += self._shift
            handler.send_header("Content-Range", f"bytes {start}-{len(self._data) - 1}/{len(self._data)}")
        handler.send_header("Content-Length", len(self._data) - start)
        handler.end_headers()
        return handler.wfile.write(self._data[start:][: self._most])


@pytest.fixture
def file(tmp_path):
    return tmp_path / "file"


def fetch(file, location, progress=lambda *_: None, **settings):
    pin = Pin.model_validate({"from": location, "sha256": sha256(DATA)})
    download.download(pin, file, load_settings(**settings), progress)
    assert file.read_bytes() == DATA


def test_a_line_that_keeps_dropping_sends_each_byte_once(server, file):
    server.files["/a"], seen = (answer := Ranges(most=1000)), []
    fetch(file, f"{server.url}/a", lambda *counts: seen.append(counts))
    assert answer.starts == list(range(0, 10_000, 1000))
    assert seen == [(done, 10_000) for done in range(1000, 10_001, 1000)]


def test_a_failure_keeps_the_part_for_the_next_call(server, file):
    server.files["/a"] = [Ranges(most=4000), 404, answer := Ranges()]
    with pytest.raises(WheelforgeError, match="HTTP 404"):
        fetch(file, f"{server.url}/a")
    fetch(file, f"{server.url}/a")
    assert answer.starts == [4000]


def test_the_next_build_carries_on_with_a_download(server):
    server.files["/a"] = [Ranges(most=4000), 404, answer := Ranges()]
    settings = load_settings()
    step = Download.of(Pin.model_validate({"from": f"{server.url}/a", "sha256": sha256(DATA)}))
    with (cache := Cache(settings.cache)).in_use():
        ends = [not execute([step], Context.of(settings)) for _ in range(2)]
    assert (ends, answer.starts) == ([False, True], [4000])
    assert (cache.files(step.key) / "a").read_bytes() == DATA
    assert not list(cache.partial.iterdir())


@pytest.mark.parametrize(
    ("there", "shift", "starts"),
    [(DATA, 0, [10_000]), (b"other", 0, [5, 0]), (DATA * 2, 0, [20_000, 0]), (DATA[:50], -7, [50, 0])],
    ids=["whole", "wrong", "too long", "the server sends another part"],
)
def test_whatever_the_file_held_it_ends_right(server, file, there, shift, starts):
    server.files["/a"] = answer = Ranges(shift=shift)
    file.write_bytes(there)
    fetch(file, f"{server.url}/a")
    assert answer.starts == starts


def test_a_server_without_ranges_starts_over(server, file):
    server.files["/a"] = [DATA]
    file.write_bytes(DATA[:50])
    fetch(file, f"{server.url}/a")


def test_other_bytes_leave_no_file(server, file):
    server.files["/a"] = Ranges(most=3, data=b"other bytes")
    with pytest.raises(WheelforgeError, match="wrong hash"):
        fetch(file, f"{server.url}/a")
    assert not file.exists()


def test_a_file_past_the_limit_is_refused_from_its_header(server, file):
    def huge(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 5000000000\r\n\r\nstart")

    server.files["/a"] = huge
    with pytest.raises(WheelforgeError, match="over the limit of 4 GiB"):
        fetch(file, f"{server.url}/a")
    assert not file.exists()


@pytest.mark.parametrize("sent", [b"", b"HTTP/1.0 200 OK\r\nContent-Length: 10000\r\n\r\n"])
def test_a_mirror_that_stalls_is_passed_over_and_then_tried_last(server, file, monkeypatch, sent):
    monkeypatch.setattr(locate, "TIMEOUT", (5, 0.2))
    monkeypatch.setattr(download, "_silent", set())
    asked, over = [], threading.Event()

    def stall(handler):
        asked.append(handler.path)
        handler.wfile.write(sent)
        over.wait(30)

    server.files = {"/bad/pool/a": stall, "/bad/pool/b": stall, "/good/pool/a": DATA, "/good/pool/b": DATA}
    mirrors = f"{server.url.replace('127.0.0.1', 'localhost')}/bad {server.url}/good"
    try:
        for name in "ab":
            fetch(file.with_name(name), f"debian:pool/{name}", debian_mirror=mirrors)
    finally:
        over.set()
    assert set(asked) == {"/bad/pool/a"}
