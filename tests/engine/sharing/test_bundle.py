import hashlib
import json
import os
import zipfile
from pathlib import Path

import pytest

import wheelforge
from helpers import cli, sha256
from wheelforge._util import archive_guards
from wheelforge.engine.cache import Cache, Past
from wheelforge.pipeline.export import cache_import

KEY = "core-" + "0" * 24
DATA = b"#!/bin/sh\n"
HISTORY = {KEY: {"step": "core", "of": "a", "seconds": 1.5, "facts": {"a": 1}, "files": {}}}
READ = {KEY: Past(**HISTORY[KEY])}


def format_1(key=KEY, history=HISTORY, data=DATA, number=1, **contents):
    """As docs/caches.md gives it. Every later release must read this."""
    contents = {
        "folders": ["bin", "empty"],
        "files": {"bin/run": sha256(DATA)},
        "programs": ["bin/run"],
        "links": {"bin/go": "../bin/run"},
    } | contents
    index = {"format": number, "entries": {key: {"history": history, "contents": contents}}}
    with zipfile.ZipFile("export.zip", "w") as bundle:
        bundle.writestr("wheelforge-cache.json", json.dumps(index))
        bundle.writestr(f"sha256/{sha256(DATA)}", data)
    return Path("export.zip")


def test_format_1_is_imported_once_and_mends_a_damaged_entry():
    cache = Cache(Path("cache"))
    assert cli("cache", "import", format_1()).stdout == "Added from export.zip: 1 entry (1 core).\n"
    program = cache.files(KEY) / "bin/go"
    assert (program.read_bytes(), os.access(program, os.X_OK), cache.history(KEY)) == (DATA, True, READ)
    assert json.loads(cli("cache", "import", "export.zip", "--json").stdout)["entries"] == {}
    program.write_text("damaged")
    assert cache_import("export.zip").entries == {"core": 1}
    assert program.read_bytes() == DATA


def test_format_1_is_found_on_a_server(machine, server, script):
    step = script("never run", "false")
    blob = format_1(step.key, {step.key: HISTORY[KEY]}).read_bytes()
    # An ActionResult: its field 2 has a path and a digest, and bazel-remote adds the worker in field 9.
    digest = b"\x0a\x40%s\x10%c%c" % (sha256(blob).encode(), len(blob) & 127 | 128, len(blob) >> 7)
    output = b"\x0a\x01a\x12%c%s" % (len(digest), digest)
    action = hashlib.sha256(f"wheelforge 1 {step.key}".encode()).hexdigest()
    server.files = {
        f"/ac/{action}": b"\x12%c%s\x4a\x03\x0a\x01w" % (len(output), output),
        f"/cas/{sha256(blob)}": blob,
    }
    assert (machine("a", server.url, step).cache.files(step.key) / "bin/run").read_bytes() == DATA


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"files": {"../../../../../outside": sha256(DATA)}}, "leads out"),
        ({"files": {"..\\outside": sha256(DATA)}}, "leads out"),
        ({"folders": ["{tmp}/outside"]}, "leads out"),
        ({"links": {"a": "/etc"}}, "leads out"),
        ({"links": {"bin/a": "../.."}}, "leads out"),
        ({"links": {"bin/up": "..", "a": "bin/up/.."}}, "leads out"),
        ({"links": {"bin/up": "..", "bin/up/a": "../.."}}, "damaged"),
        ({"key": "../outside-" + "0" * 24}, "damaged"),
        ({"data": b"other bytes"}, "damaged"),
        ({"files": {"a": sha256(b"absent")}}, "damaged"),
        ({"history": {}}, "damaged"),
        ({"history": {KEY: {"step": "core"}}}, "damaged"),
        ({"number": 2}, "a newer wheelforge made it"),
    ],
)
def test_a_bad_export_adds_nothing(tmp_path, changes, message):
    if "folders" in changes:
        changes = {"folders": [name.format(tmp=tmp_path) for name in changes["folders"]]}
    with pytest.raises(wheelforge.UsageError, match=message):
        cache_import(format_1(**changes))
    assert not [
        *tmp_path.rglob("outside*"),
        *tmp_path.glob("cache/*/store/*"),
        *tmp_path.glob("cache/*/work/*"),
    ]


def test_an_export_that_is_cut_or_changed_anywhere_is_refused_or_right():
    whole, cache = format_1().read_bytes(), Cache(Path("cache"))
    for at in range(0, len(whole), 5):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            Path("export.zip").write_bytes(data)
            try:
                cache_import("export.zip")
            except wheelforge.WheelforgeError:
                assert not cache.has(KEY)
            else:  # a date, or another byte that means nothing
                assert ((cache.files(KEY) / "bin/go").read_bytes(), cache.history(KEY)) == (DATA, READ)
                cache.discard(KEY)


def test_one_blob_counts_each_time_it_is_used(monkeypatch):
    monkeypatch.setattr(archive_guards, "MAX_BYTES", 2 * len(DATA))
    with pytest.raises(wheelforge.UsageError, match="more than the limit"):
        cache_import(format_1(files=dict.fromkeys("abc", sha256(DATA))))
