import pytest

from helpers import sha256
from release.samples import snapshot, wheel
from wheelforge import StepError, load_settings, publish
from wheelforge._util.pins import Pin
from wheelforge.inputs.fetch.download import download
from wheelforge.inputs.fetch.locate import mirror_name


@pytest.fixture
def pins(server, monkeypatch):
    """One of each kind, two of them with one name, all behind a wheel in dist/."""
    monkeypatch.setenv("WHEELFORGE_DEBIAN_MIRROR", server.url)
    monkeypatch.setenv("WHEELFORGE_CONDA_CHANNEL", server.url)
    monkeypatch.setenv("WHEELFORGE_PYPI_INDEX", f"{server.url}/simple")
    paths = {
        "debian:pool/a_1~rc+dfsg.tar.xz": "/pool/a_1~rc%2Bdfsg.tar.xz",
        "conda:noarch/b.conda": "/noarch/b.conda",
        "pypi:c/c-1.tar.gz": "/c-1.tar.gz",
        f"{server.url}/d/v1.tar.gz": "/d/v1.tar.gz",
        f"{server.url}/e/v1.tar.gz": "/e/v1.tar.gz",
    }
    server.files = {path: path.encode() for path in paths.values()}
    server.files["/simple/c/"] = b'<a href="/c-1.tar.gz">c-1.tar.gz</a>'
    tables = [{"from": [place], "sha256": sha256(path.encode())} for place, path in paths.items()]
    wheel(inputs={"downloads": tables})
    return [Pin.model_validate(table) for table in tables]


def test_published_sources_serve_when_their_origins_are_gone(pins, server, site, tmp_path):
    assert publish("dist", to="site", sources=True).sources == 5
    server.files.clear()
    assert publish("dist", to="site", sources=True, settings=load_settings(cache="empty")).sources == 0
    # Another index, so that no answer of the first is remembered.
    settings = load_settings(source_mirror=f"{site.url}/sources/", pypi_index=f"{server.url}/gone")
    for pin in pins:
        download(pin, file := tmp_path / pin.sha256, settings, lambda *_: None)
        assert sha256(file.read_bytes()) == pin.sha256


def test_a_source_that_was_cut_short_is_mended(pins, tmp_path):
    publish("dist", to="site", sources=True)
    file = tmp_path / "site/sources" / mirror_name(pins[0].locations[0])
    file.write_bytes(file.read_bytes()[:5])
    assert (publish("dist", to="site", sources=True).sources, sha256(file.read_bytes())) == (
        1,
        pins[0].sha256,
    )


def test_a_mirror_that_lacks_a_file_is_passed_over(pins, site, tmp_path):
    download(pins[0], tmp_path / "file", load_settings(source_mirror=site.url), lambda *_: None)
    assert (len(site.seen), sha256((tmp_path / "file").read_bytes())) == (1, pins[0].sha256)


def test_a_source_that_cannot_be_had_publishes_nothing(pins, server, tmp_path):
    del server.files["/noarch/b.conda"]
    with pytest.raises(StepError, match=r"b\.conda"):
        publish("dist", to="site", sources=True)
    assert snapshot(tmp_path / "site") == {}


def test_names_on_a_mirror_never_change():
    assert mirror_name("debian:pool/a_1~rc+dfsg.tar.xz") == "39a8885dea29-a_1_rc_dfsg.tar.xz"
    assert mirror_name("https://me:pw@example.org/a.zip?key=1") == mirror_name("https://example.org/a.zip")
