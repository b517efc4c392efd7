"""Sources that lie within a large archive, of which only an excerpt is kept."""

import io
import json
import random
import runpy
import signal
import subprocess
import tarfile
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomlkit
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

import wheelforge
from helpers import CHECKOUT, WHEELFORGE, append, delivered, edit, sha256
from release import servers
from release.samples import wheel
from wheelforge import StepError, UsageError, load_settings, publish
from wheelforge._util.pins import Pin
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.engine.processes import Cancelled
from wheelforge.engine.sharing import entries
from wheelforge.inputs.fetch import Download, excerpt
from wheelforge.inputs.fetch.locate import mirror_name
from wheelforge.pipeline.export import cache_export, cache_import
from wheelforge.runtimes import recipe
from wheelforge.runtimes.recipe_files import load_recipe

SCRIPT = SimpleNamespace(**runpy.run_path(str(CHECKOUT / "scripts/excerpts.py")))
COMMIT = "0123456789abcdef0123456789abcdef01234567"
BLOCK = 1 << 18
MEMBERS = {
    "top/before": b"unwanted",
    "top/a/COPYING": b"Use it freely.",
    "top/a/extra.c": b"int extra = 1;\n",
    "top/a/across-blocks": b"0123456789" * 60_000,
    "top/ab/extra.c": b"#error another folder",
    "top/gap": bytes(17 << 20),
    f"top/z/{'é' * 80}.sh": b"a long name, and a program",
    "top/after": random.Random(0).randbytes(BLOCK),
}
KEPT = {name: data for name, data in MEMBERS.items() if name.startswith(("top/a/", "top/z/"))}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """An archive of many xz blocks, and the excerpt that the script pins of it."""
    file = tmp_path_factory.mktemp("large") / "large.tar"
    with tarfile.open(file, "w") as tar:
        for name, data in MEMBERS.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o755 if name.endswith(".sh") else 0o644
            tar.addfile(member, io.BytesIO(data))
    subprocess.run(["xz", "-0", f"--block-size={BLOCK}", file], check=True)
    pinned = SCRIPT.excerpt_of(file := file.with_suffix(".tar.xz"), ["a/*", "z/*"])
    return file.read_bytes(), pinned.model_dump(mode="json")


@pytest.fixture
def table(large, server):
    """Its pin. `server.asked` has the Range of each request for the archive."""
    data, pinned = large

    def answer(handler):
        server.asked.append(handler.headers["Range"])
        if handler.headers["Range"] == f"bytes={len(data)}-":
            return handler.send_error(416)
        return servers.send_range(handler, data, server.cut)

    server.files["/large.tar.xz"], server.asked, server.cut = answer, [], None
    return {"from": [f"{server.url}/large.tar.xz"], "sha256": sha256(data), "excerpt": dict(pinned)}


def fetch(table, **values):
    step, settings = Download.of(Pin.model_validate(table)), load_settings(**values)
    context = Context.of(settings)
    with context.cache.in_use():
        make([step], context)
    return Cache(settings.cache).files(step.key) / step.label


def name_on_mirrors(table):
    return mirror_name(Pin.model_validate(table).stored.locations[0])


def left_over(cache="cache"):
    return [file.suffix for file in Cache(Path(cache)).partial.iterdir()]


def use_in(tiny, table):
    edit(tiny / "recipe.toml", 'project = "core"', 'project = "core"\nsources = ["extra"]')
    own = {"version": "1", "folder": "a", "commit": COMMIT, "licenses": ["COPYING"]}
    append(tiny / "recipe.toml", tomlkit.dumps({"sources": {"extra": own | table}}))


def test_only_the_kept_files_stay(table):
    with zipfile.ZipFile(fetch(table)) as zipped:
        assert {name: zipped.read(name) for name in zipped.namelist()} == KEPT
    assert len(table["excerpt"]["blocks"]) == 4  # of 72
    assert left_over() == []


def test_an_excerpts_bytes_and_name_never_change(table):
    """Pins and mirrors outlive releases, and Python's too."""
    assert table["excerpt"]["sha256"] == "00c73ab28092860a50dda093ae99877875ca82fddbdf104a5a1f70dc04a2fe6d"
    name = name_on_mirrors(table | {"from": "debian:pool/large.tar.xz"})
    assert name == "22e37b940549-large.tar.xz.00c73ab28092.excerpt.zip"


def test_our_excerpt_keeps_what_our_recipes_take():
    chromium = load_recipe("tflite").all_sources()["chromium"]
    assert list(chromium.excerpt.keep) == SCRIPT.kept_of(chromium.sha256), (
        "Run scripts/update_pins.py chromium"
    )


@pytest.mark.parametrize(
    "wrong", [{"sha256": "0" * 64}, {"keep": ["a/*"]}, {"blocks": [[13, 99, 0, 512]]}, {"blocks": []}]
)
def test_a_wrong_pin_is_refused_and_leaves_nothing(table, wrong):
    table["excerpt"] |= wrong
    with pytest.raises(StepError, match=r"excerpt of large\.tar\.xz is .*the pin says .*update_pins"):
        fetch(table)
    assert (left_over(), list(Cache(Path("cache")).store.iterdir())) == ([], [])


def test_a_cut_off_archive_is_resumed(table, server):
    server.cut = 1000
    with pytest.raises(StepError, match="cut off"):
        fetch(table)
    server.cut = None
    assert sha256(fetch(table).read_bytes()) == table["excerpt"]["sha256"]
    assert (server.asked[-1], left_over()) == ("bytes=1000-", [])


def test_a_run_that_is_stopped_while_it_cuts_keeps_the_archive(table, large, server, monkeypatch):
    decode, cutting, file = excerpt._decode, threading.Event(), Path("file")
    monkeypatch.setattr(excerpt, "_decode", lambda *block: cutting.set() or decode(*block))

    def progress(*_):
        if cutting.is_set():
            raise Cancelled

    with pytest.raises(Cancelled):
        excerpt.download_excerpt(Pin.model_validate(table), file, load_settings(), progress)
    file.write_bytes(b"PK, as a killed run leaves it")
    excerpt.download_excerpt(Pin.model_validate(table), file, load_settings(), lambda *_: None)
    assert server.asked == [None, f"bytes={len(large[0])}-"]
    assert (list(Path().iterdir()), sha256(file.read_bytes())) == ([file], table["excerpt"]["sha256"])


def test_ctrl_c_ends_the_download_and_the_next_run_finishes_it(table, large, server):
    answer, asked, ended = server.files["/large.tar.xz"], threading.Event(), threading.Event()

    def stall(handler):
        servers.send_range(handler, large[0], 1000)
        if handler.headers["Range"]:
            asked.set()
            ended.wait(30)

    server.files["/large.tar.xz"] = stall
    wheel(inputs={"downloads": [table]})
    command = [*WHEELFORGE, "publish", "dist", "--to", "site", "--sources"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert asked.wait(30)
        run.send_signal(signal.SIGINT)
        said = run.communicate(timeout=10)[1]
    ended.set()
    assert (run.returncode, "Traceback" in said, left_over()) == (130, False, [".whole"])
    server.files["/large.tar.xz"] = answer
    assert publish("dist", to="site", sources=True).sources == 1
    assert (server.asked, left_over()) == (["bytes=1000-"], [])


def test_a_mirror_spares_the_archive_and_clears_a_part_of_it(table, server):
    server.files[f"/mirror/{name_on_mirrors(table)}"] = data = fetch(table, cache="first").read_bytes()
    server.cut = 1000
    with pytest.raises(StepError):
        fetch(table)
    server.asked.clear()
    assert fetch(table, source_mirror=f"{server.url}/mirror").read_bytes() == data
    assert (server.asked, left_over()) == ([], [])


def test_a_wrong_excerpt_on_a_mirror_is_refused(table, server):
    server.files[f"/mirror/{name_on_mirrors(table)}"] = b"other bytes"
    mirror = f"{server.url}/mirror"
    assert sha256(fetch(table, source_mirror=mirror).read_bytes()) == table["excerpt"]["sha256"]
    del server.files["/large.tar.xz"]
    with pytest.raises(StepError, match=r"excerpt\.zip: wrong hash(.|\n)*large\.tar\.xz: HTTP 404"):
        fetch(table, source_mirror=mirror, cache="other")
    assert left_over("other") == []


def test_a_release_on_github_takes_the_excerpt(table, monkeypatch):
    wheel(inputs={"downloads": [table]})
    with servers.GitHub().running() as github:
        monkeypatch.setenv("GITHUB_API_URL", github.api.url)
        monkeypatch.setenv("GH_TOKEN", servers.TOKEN)
        publish("dist", to=f"github:{servers.REPOSITORY}@v1", sources=True)
    assert [each["name"] for each in github.assets if "large" in each["name"]] == [name_on_mirrors(table)]


def test_an_export_compresses_the_excerpt_and_a_wrong_one_is_not_used(table):
    file, cache = fetch(table), Cache(Path("cache"))
    key = file.parents[1].name

    def carry(to):
        with Path("export.zip").open("wb") as stream:
            entries.write(stream, cache, [key])
        cache_import("export.zip", settings=load_settings(cache=to))
        return fetch(table, cache=to, offline=True)

    assert carry("good").read_bytes() == file.read_bytes()
    assert Path("export.zip").stat().st_size < file.stat().st_size / 10
    file.write_bytes(b"other bytes")
    with pytest.raises(UsageError, match="it is damaged"):
        carry("damaged")
    history = cache.history(key)
    cache.commit(key, file.parent.rename(cache.work / "out"), history)  # so that the export vouches for them
    with pytest.raises(StepError, match="not in the cache, and this build is offline"):
        carry("wrong")


def test_a_source_is_within_only_a_shared_one(tiny):
    use_in(tiny, {"within": "chromuim"})
    with pytest.raises(UsageError, match="Did you mean 'chromium'"):
        load_recipe(tiny)


@pytest.mark.toolchain
def test_a_source_within_another_is_built_published_and_exported(tiny, fetched, table, server, monkeypatch):
    shared = recipe._shared_tables() | {"large": table | {"version": "9", "licenses": ["COPYING"]}}
    recipe._shared_sources()  # cached now, so that no other test sees ours
    monkeypatch.setattr(recipe, "_shared_tables", lambda: shared)
    use_in(tiny, {"within": "large"})
    append(tiny / "core/CMakeLists.txt", 'target_sources(tiny PRIVATE "${WHEELFORGE_SOURCES}/extra/extra.c")')
    edit(tiny / "recipe.toml", 'version = "1.0"', 'version = "1.0"\nlabel = "snapshot.1"')
    fetched("aarch64", "3.11")
    wheelforge.build(tiny, python="3.11")
    (tree,) = Path("cache").glob("*/store/source-*/files")
    assert {file.name for file in tree.iterdir()} == {"COPYING", "extra.c", "across-blocks"}

    assert publish("dist", to="site", sources=True).indexes == ["simple/"]
    (mirrored,) = Path("site/sources").glob("*large*")
    assert (mirrored.name, sha256(mirrored.read_bytes())) == (
        name_on_mirrors(table),
        table["excerpt"]["sha256"],
    )
    for name in delivered():
        assert json.loads(Path(f"dist/{name}.record.json").read_text())["commits"] == {"extra": COMMIT}
        text = Path(f"site/files/{name}.cdx.json").read_text()
        assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
        pedigrees = {each["name"]: each.get("pedigree") for each in json.loads(text)["components"]}
        assert pedigrees == {"extra": {"commits": [{"uid": COMMIT}]}, "libstdc++": None}
        assert table["sha256"] in text
        assert table["excerpt"]["sha256"] in text

    with servers.static(Path.cwd()) as site:
        monkeypatch.setenv("WHEELFORGE_CACHE", "mirrored")
        fetched("aarch64", "3.11")
        cache_export(tiny, python="3.11", settings=load_settings(source_mirror=f"{site.url}/site/sources"))
    assert site.seen == [f"/site/sources/{mirrored.name}"]

    monkeypatch.setenv("WHEELFORGE_CACHE", "offline")
    cache_import("wheelforge-cache.zip")
    fetched("aarch64", "3.11", kinds=["tree"])
    wheelforge.build(tiny, python="3.11", settings=load_settings(offline=True, out="there"))
    assert (delivered("there"), server.asked) == (delivered(), [None])
