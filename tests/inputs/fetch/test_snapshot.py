"""A mirror that has dropped everything, and Debian's snapshot service as its documentation gives it.

/file/SHA1 serves a file. /archive/debian/TIME/PATH redirects there, if the archive had the path then.
"""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from helpers import sha256
from release.samples import wheel
from wheelforge import WheelforgeError, load_settings, publish
from wheelforge._util.pins import Pin
from wheelforge.engine.step import in_order
from wheelforge.inputs import catalog
from wheelforge.inputs.fetch import Download, apt, download, snapshot
from wheelforge.pipeline import record
from wheelforge.pipeline.planning import plan_goals
from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe

DATA = b"a package" * 100
SHA1 = hashlib.sha1(DATA).hexdigest()
FILE = f"/snapshot/file/{SHA1}"
PIN = Pin.model_validate({"from": "debian:pool/a+b.deb", "sha256": sha256(DATA), "sha1": SHA1})
default_address = snapshot.default_address


@pytest.fixture(autouse=True)
def defaults(server, monkeypatch):
    """No setting is given, and both default addresses lead to `server`."""
    for name in ("DEBIAN_MIRROR", "DEBIAN_SNAPSHOT", "SOURCE_MIRROR"):
        monkeypatch.delenv(f"WHEELFORGE_{name}", raising=False)
    monkeypatch.setattr(apt, "mirrors", lambda: [f"{server.url}/debian/"])
    monkeypatch.setattr(snapshot, "default_address", lambda: f"{server.url}/snapshot")
    monkeypatch.setattr(download, "_silent", set())
    server.files = {FILE: DATA}


@pytest.fixture
def slept(monkeypatch):
    seconds = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.fixture
def fetch(tmp_path):
    def fetch(pin=PIN, name="file", progress=lambda *_: None, **settings):
        download.download(pin, tmp_path / name, load_settings(**settings), progress)
        return (tmp_path / name).read_bytes()

    return fetch


def answer(status, **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in {"Content-Length": 0, **headers}.items():
            handler.send_header(name, value)
        handler.end_headers()

    return send


def limited(seconds):
    return answer(429, **{"Retry-After": seconds})


def test_a_file_that_left_the_mirror_is_found_by_its_hash(fetch):
    assert fetch() == DATA


def test_a_host_with_no_apt_needs_no_setting(fetch, monkeypatch):
    monkeypatch.setattr(apt, "mirrors", list)
    assert fetch() == DATA


def test_the_service_is_spared_what_the_mirror_has(fetch, server):
    server.files = {"/debian/pool/a%2Bb.deb": DATA, FILE: (unasked := [DATA])}
    assert (fetch(), unasked) == (DATA, [DATA])


@pytest.mark.parametrize("suite", catalog.index_dates())
def test_a_pin_with_no_sha1_is_found_on_the_day_of_its_index(fetch, server, suite):
    path = f"/snapshot/archive/debian/{catalog.index_dates()[suite]:%Y%m%d}T235959Z/pool/a%2Bb.deb"
    server.files[path] = answer(302, Location=f"{FILE}/a%2Bb.deb")
    server.files[f"{FILE}/a%2Bb.deb"] = DATA
    assert fetch(PIN.model_copy(update={"sha1": None})) == DATA


def test_the_bytes_are_still_held_to_the_sha256(fetch):
    with pytest.raises(WheelforgeError, match=f"{FILE}: wrong hash"):
        fetch(PIN.model_copy(update={"sha256": "0" * 64}))


def test_with_mirrors_of_your_own_it_is_asked_only_if_you_name_it(fetch, server):
    with pytest.raises(WheelforgeError, match="set WHEELFORGE_DEBIAN_SNAPSHOT too"):
        fetch(debian_mirror=server.url)
    assert fetch(debian_mirror=server.url, debian_snapshot=f"{server.url}/snapshot/") == DATA


def test_its_limits_are_waited_out(fetch, server, slept):
    server.files[FILE] = [limited(30), limited(0), limited("soon"), DATA]
    assert (fetch(), sum(slept)) == (DATA, 30 + 2 + 4)


@pytest.mark.parametrize(("asked", "waited"), [(0, 255), (3600, 0)])
def test_a_service_that_stays_busy_is_waited_for_once(fetch, server, slept, asked, waited):
    server.files[FILE] = limited(asked)
    for message in ("for too long. Try again later", "HTTP 429"):
        with pytest.raises(WheelforgeError, match=message):
            fetch()
        assert sum(slept) == waited


def test_a_wait_can_be_interrupted(fetch, server, slept):
    def progress(*_):
        if slept:
            raise KeyboardInterrupt

    server.files[FILE] = limited(300)
    with pytest.raises(KeyboardInterrupt):
        fetch(progress=progress)
    assert slept == [1]


def test_it_is_asked_for_one_file_at_a_time_and_told_by_whom(fetch, server):
    inside, seen = [], []

    def slowly(handler):
        inside.append(handler)
        time.sleep(0.05)
        seen.append((len(inside), handler.headers["User-Agent"].split()[0]))
        inside.remove(handler)
        answer(302, Location="/bytes")(handler)

    server.files = {FILE: slowly, "/bytes": DATA}
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda name: fetch(name=name), "abcd")) == [DATA] * 4
    assert seen == [(1, "wheelforge")] * 4


def test_a_record_says_enough_to_publish_sources_that_left_the_mirror():
    wheel(inputs={"downloads": [record._download(PIN).model_dump(by_alias=True, exclude_unset=True)]})
    assert publish("dist", to="site", sources=True).sources == 1


def test_the_default_address_is_that_of_debsboms_client():
    """Nothing is sent there."""
    assert default_address().startswith("https://snapshot.")


def test_every_debian_file_that_we_pin_has_its_sha1():
    pins = [pin for name in catalog.tree_names() for pin in catalog.tree(name).pins]
    for name in builtin_recipes():  # as a build has them, since sources take pins from each other
        goals, _ = plan_goals(load_recipe(name), ["aarch64"], ["3.11"], "x86_64")
        steps = in_order(step for goal in goals for step in goal.steps)
        pins += [step.pin for step in steps if isinstance(step, Download)]
    debian = [pin for pin in pins if any(each.startswith("debian:") for each in pin.locations)]
    assert any(pin.excerpt for pin in debian)
    assert [pin.filename for pin in debian if not pin.sha1] == []
