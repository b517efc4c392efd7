"""Packages are chosen from Debian's real index, which a mirror on loopback serves, or spoils."""

import lzma
import re
from types import SimpleNamespace

import pytest

import pinned
from helpers import sha256
from wheelforge import WheelforgeError, load_settings
from wheelforge._util.pins import Pin
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.inputs.debian import ChoosePackages, Chosen, PackageIndex, day_of
from wheelforge.inputs.fetch import Download, download, snapshot
from wheelforge.pipeline import record

CHOOSE = ChoosePackages.of("yaml", "bookworm", "armhf", ["libyaml-dev"], "libs/libyaml.*", "x86_64")
RELEASE, INDEX = "/dists/bookworm/InRelease", "/dists/bookworm/main/binary-armhf/Packages.xz"
FORGED = lzma.compress(
    b"Package: libyaml-dev\nVersion: 6\nFilename: pool/a.deb\nSize: 1\nSHA256: " + b"0" * 64
)


@pytest.fixture
def real():
    folder = pinned.folder_of(CHOOSE.index)
    return (folder / "InRelease").read_bytes(), (folder / "Packages.xz").read_bytes()


@pytest.fixture
def context(server, monkeypatch):
    monkeypatch.setattr(download, "_silent", set())
    settings = load_settings(debian_mirror=f"{server.url}/debian", debian_snapshot=f"{server.url}/snapshot")
    context = Context.of(settings)
    with context.cache.in_use():
        (context.cache.store / CHOOSE.keys.key).symlink_to(pinned.folder_of(CHOOSE.keys).parent)
        yield context


def choose(context):
    make([CHOOSE], context)
    return context.cache.facts(CHOOSE.key, Chosen)


@pytest.mark.toolchain
@pytest.mark.parametrize("how", ["changed", "unsigned", "text before the signed part"])
def test_an_index_that_debian_did_not_sign_is_refused_and_not_kept(how, real, server, context):
    changed = real[0].replace(sha256(real[1]).encode(), sha256(FORGED).encode())
    unsigned = re.sub(rb"(?s)-----BEGIN PGP SIGNATURE.*|^.*?\n\n", b"", changed)
    release = {"changed": changed, "unsigned": unsigned}.get(how, unsigned + b"\n" + real[0])
    server.files = {f"/debian{RELEASE}": release, f"/debian{INDEX}": FORGED}
    with pytest.raises(WheelforgeError, match="does not have Debian's signature"):
        choose(context)
    assert not context.cache.has(CHOOSE.index.key)


@pytest.mark.toolchain
def test_a_list_that_the_signed_file_does_not_name_is_refused(real, server, context):
    server.files = {f"/debian{RELEASE}": real[0], f"/debian{INDEX}": FORGED}
    with pytest.raises(WheelforgeError, match="wrong hash"):
        choose(context)


@pytest.mark.toolchain
def test_a_busy_snapshot_service_gives_the_index_and_later_its_packages(real, server, context, monkeypatch):
    def busy(handler):
        handler.send_response(429)
        handler.send_header("Retry-After", 5)
        handler.send_header("Content-Length", 0)
        handler.end_headers()

    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=(slept := []).append))
    top = snapshot.archives(context.settings)[0].removeprefix(server.url)
    server.files = {top + RELEASE: [busy, real[0]], top + INDEX: [busy, real[1]]}
    chosen, day = choose(context), day_of(real[0].decode())
    assert (list(chosen.versions), sum(slept)) == (["libyaml-0-2", "libyaml-dev"], 10)
    assert {record._download(Download.of(pin).pin).day for pin in chosen.pins} == {day}


def test_a_package_that_left_the_mirror_is_found_by_the_day_of_its_index(server, tmp_path):
    pin = Pin.model_validate({"from": "debian:pool/a.deb", "sha256": sha256(b"a"), "day": "2024-02-29"})
    server.files = {"/archive/debian/20240229T235959Z/pool/a.deb": b"a"}
    settings = load_settings(debian_mirror=f"{server.url}/debian", debian_snapshot=server.url)
    download.download(pin, tmp_path / "a", settings, lambda *_: None)
    assert (tmp_path / "a").read_bytes() == b"a"


def test_names_are_resolved_as_apt_does():
    paragraphs = [
        "Package: a\nDepends: absent | b, virtual\nPre-Depends: unwanted",
        "Package: b\nDepends: a\nProvides: only",
        "Package: c\nProvides: virtual (= 1)",
        "Package: d\nProvides: virtual",
        "Package: unwanted",
    ]
    index = PackageIndex(lzma.compress("\n\n".join(paragraphs).encode()))

    def names(*wanted):
        return [each["Package"] for each in index.closure(wanted, lambda each: each["Package"] != "unwanted")]

    assert (names("a"), names("only", "d")) == (["a", "b", "c"], ["b", "d", "a"])
    with pytest.raises(WheelforgeError, match="Name one of: c, d"):
        names("virtual")
    with pytest.raises(WheelforgeError, match="Did you mean unwanted"):
        names("unwantd")
