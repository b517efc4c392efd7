import gzip

import pytest

from helpers import sha256
from wheelforge import WheelforgeError, load_settings
from wheelforge._util.pins import Pin
from wheelforge.inputs.fetch.download import download

DATA = gzip.compress(b"data" * 1000)


def fetch(tmp_path, locations, **settings):
    pin = Pin.model_validate({"from": locations, "sha256": sha256(DATA)})
    download(pin, tmp_path / "file", load_settings(**settings), lambda *_: None)
    return (tmp_path / "file").read_bytes()


def answer(body, **headers):
    def send(handler):
        handler.send_response(200)
        for name, value in {"Content-Length": len(DATA), **headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

    return send


@pytest.mark.parametrize("bad", [404, 500, b"<html>", answer(DATA[:10])])
def test_a_bad_mirror_is_passed_over(server, tmp_path, bad):
    server.files = {"/bad/pool/a%2Bb.deb": bad, "/good/pool/a%2Bb.deb": DATA}
    assert (
        fetch(tmp_path, "debian:pool/a+b.deb", debian_mirror=f"{server.url}/bad {server.url}/good/") == DATA
    )


@pytest.mark.parametrize("hiccup", [429, 503, answer(DATA[:10])])
def test_a_hiccup_is_retried(server, tmp_path, hiccup):
    server.files = {"/a.gz": [hiccup, DATA]}
    assert fetch(tmp_path, f"{server.url}/a.gz") == DATA


def test_a_gzip_file_that_is_labelled_as_encoded_is_kept_as_it_is(server, tmp_path):
    server.files = {"/a.gz": answer(DATA, **{"Content-Encoding": "gzip"})}
    assert fetch(tmp_path, f"{server.url}/a.gz") == DATA


def test_conda_and_pypi_locations_follow_their_settings(server, tmp_path):
    page = b'<a href="/files/a-1-py3-none-any.whl">a-1-py3-none-any.whl</a>'
    server.files = {"/c/noarch/a.conda": DATA, "/simple/a/": page, "/files/a-1-py3-none-any.whl": DATA}
    assert fetch(tmp_path, "conda:noarch/a.conda", conda_channel=f"{server.url}/c") == DATA
    assert fetch(tmp_path, "pypi:a/a-1-py3-none-any.whl", pypi_index=f"{server.url}/simple") == DATA


def test_the_error_names_each_place_and_no_password(server, tmp_path):
    server.files = {"/two/pool/a.deb": b"other"}
    url = server.url.replace("//", "//me:hunter2@")
    with pytest.raises(WheelforgeError) as caught:
        fetch(tmp_path, "debian:pool/a.deb", debian_mirror=f"{url}/one {url}/two")
    message = str(caught.value)
    assert f"{server.url}/one/pool/a.deb: HTTP 404" in message
    assert f"{server.url}/two/pool/a.deb: wrong hash: sha256 is {sha256(b'other')}" in message
    assert "WHEELFORGE_DEBIAN_MIRROR" in message
    assert "hunter2" not in message
