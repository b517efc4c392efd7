import json
import os
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from pypi_simple import PyPISimple

import wheelforge
from helpers import WHEELFORGE, add_source, cli, delivered, sha256, tarball
from release.samples import archive, sdist, snapshot, wheel
from wheelforge import NoMatchError, UsageError, WheelforgeError, download, load_settings, publish

UNPROVED = {"status": "not run", "reason": "no interpreter"}


def listed(url):
    """The files that a package index leads to, as another project's client reads it."""
    index = PyPISimple(url)
    return {
        file.filename: file
        for project in index.get_index_page().projects
        for file in index.get_project_page(project).packages
    }


def test_the_index_has_hashes_and_metadata(site):
    file, _, source = wheel(name="My_Demo"), archive(), sdist()
    publish("dist", to="site")
    files = listed(f"{site.url}/simple/")
    assert set(files) == {file.name, source.name}
    assert Path("site/simple/my-demo/index.html").exists()
    assert files[file.name].digests == {"sha256": sha256(file.read_bytes())}
    assert files[file.name].requires_python == ">=3.8"
    assert files[file.name].metadata_digests
    assert "Name: My_Demo" in PyPISimple().get_package_metadata(files[file.name], verify=True)
    assert snapshot("dist").keys() < snapshot("site/files").keys()


def test_only_plain_wheels_are_in_the_plain_index(site):
    plain = wheel()
    others = {
        "flex": wheel("1.0+flex", variants={"flex": "on"}),
        "trim.1a2b3c4d": wheel("1.0+trim.1a2b3c4d", variants={"trim": "on"}),
        "tidl.10.1.0.2": wheel("1.0+tidl.10.1.0.2", variants={"tidl": "10_01_00_02"}),
        "tuned.cortex.a76": wheel(
            "1.0+tuned.cortex.a76", platform="linux_aarch64", board={"name": "pi5-bookworm"}
        ),
        "src.ab12cd34": wheel("1.0+src.ab12cd34"),
        "linux.my.board": wheel(platform="linux_aarch64", board={"name": "../My board"}),
    }
    assert len(publish("dist", to="site").indexes) == 7
    assert set(listed(f"{site.url}/simple/")) == {plain.name}
    for name, file in others.items():
        assert set(listed(f"{site.url}/variants/{name}/simple/")) == {file.name}


def test_publishing_again_adds_and_changes_nothing():
    first = wheel()
    publish("dist", to="site")
    before = snapshot("site")
    wheel(steps=[{"step": "core", "of": "demo", "key": "later", "seconds": 2}])  # the same bytes again
    assert publish("dist", to="site").unchanged == [first.name]
    assert snapshot("site") == before
    second = wheel("1.1", folder="later")
    assert publish("later", to="site").added == [second.name]
    assert {name: file for name, file in before.items() if name.startswith("files/")}.items() < snapshot(
        "site"
    ).items()
    assert all(file.name in Path("site/simple/demo/index.html").read_text() for file in (first, second))


@pytest.mark.parametrize("lost", [None, "files/demo-1.0-cp311-cp311-manylinux_2_27_aarch64.whl"])
def test_other_bytes_under_a_published_name_are_refused(lost):
    wheel()
    publish("dist", to="site")
    if lost:
        Path("site", lost).unlink()
    before = snapshot("site")
    file, _ = wheel(data=b"other"), wheel("0.9")
    with pytest.raises(WheelforgeError, match=f"never changes:\n  {file.name}\n"):
        publish("dist", to="site")
    assert snapshot("site") == before


def contents(folder):
    return {name: data for name, (data, _) in snapshot(folder).items()}


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize(
    "pattern", ["*.whl", "*.tar.gz", "*.record.json", "*.metadata", "*-index.json", "*.*"]
)
def test_publishing_again_mends_what_was_cut_short(pattern, share):
    wheel(), archive()
    publish("dist", to="site")
    before = contents("site")
    for file in Path("site").rglob(pattern):
        os.truncate(file, int(file.stat().st_size * share))
    assert contents("site") != before
    assert (publish("dist", to="site").notes, contents("site")) == ([], before)


def test_a_cut_record_gives_way_to_that_of_a_later_build():
    record = f"{wheel().name}.record.json"
    publish("dist", to="site")
    os.truncate(Path("site/files", record), Path("dist", record).stat().st_size - 3)
    wheel(steps=[{"step": "core", "of": "demo", "key": "later", "seconds": 2}])
    publish("dist", to="site")
    download("demo", arch="arm64", python="3.11", settings=load_settings(from_="site", out="got"))
    assert contents("got") == contents("dist")


def test_a_cut_index_loses_no_earlier_file_that_is_whole():
    kept, damaged, new = wheel(folder="old"), wheel("1.1", folder="old"), wheel("1.2")
    publish("old", to="site")
    for file in ("wheelforge-index.json", f"files/{damaged.name}"):
        os.truncate(Path("site", file), 40)
    (note,) = publish("dist", to="site").notes
    assert note.startswith(f"{damaged.name} is damaged")
    files = json.loads(Path("site/wheelforge-index.json").read_text())["files"]
    assert [each["file"] for each in files] == [kept.name, new.name]


@pytest.mark.parametrize("end", ["", ".record.json", ".metadata"])
def test_a_whole_file_that_was_put_in_a_site_is_never_replaced(end):
    name = wheel().name + end
    publish("dist", to="site")
    Path("site/files", name).write_text("{}")
    before = snapshot("site")
    with pytest.raises(WheelforgeError, match=f"never changes:\n  {name}\n"):
        publish("dist", to="site")
    assert snapshot("site") == before


def test_an_unproved_wheel_needs_leave():
    wheel(), wheel(python="3.8", proof=UNPROVED)
    done = cli("publish", "dist", "--to", "site")
    assert done.returncode == 1
    assert all(words in done.stderr for words in ("cp38", "no interpreter", "--allow-unproved"))
    assert not Path("site").exists()
    assert (
        len(json.loads(cli("publish", "dist", "--to", "site", "--allow-unproved", "--json").stdout)["added"])
        == 2
    )
    assert (
        "without a proof"
        in download("demo", arch="arm64", python="3.8", settings=load_settings(from_="site")).notes[0]
    )


def _not_a_zip(file, record):
    file.write_bytes(b"<html>")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"sha256": sha256(b"<html>")}))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file, record: file.write_bytes(b"half"), "the hash differs"),
        (lambda file, record: record.unlink(), "has no demo.*record.json"),
        (lambda file, record: record.write_text("{"), "not a build record: it is not JSON"),
        (lambda file, record: record.write_text('{"format": 2}'), "Upgrade wheelforge"),
        (lambda file, record: wheel(variants=[]), "not a build record: variants"),
        (lambda file, record: wheel(file="other.whl"), "was built as other.whl"),
        (lambda file, record: os.truncate(file, 5 << 30), "limit of 4 GiB"),
        (lambda file, record: file.unlink(), "no wheel or archive"),
        (_not_a_zip, "is not a wheel"),
    ],
    ids=range(9),
)
def test_bad_input_publishes_nothing(spoil, message):
    file = wheel()
    spoil(file, Path(f"{file}.record.json"))
    with pytest.raises(WheelforgeError, match=message):
        publish("dist", to="site")
    assert not Path("site").exists()


@pytest.mark.parametrize(
    ("to", "message"),
    [
        ("", "is empty"),
        ("https://example.org/site", "Publish to a folder"),
        ("github:me", "github:OWNER/REPO@TAG"),
        ("github:me/wheels", "tag too"),
        ("github:me/wheels@v1", "Set GITHUB_TOKEN"),
        ("mine", "not wheelforge's to replace"),
        ("mine/index.html", "Cannot publish to"),
    ],
)
def test_a_bad_place_is_refused(to, message):
    wheel()
    Path("mine").mkdir()
    Path("mine/index.html").write_text("My own page")
    with pytest.raises(WheelforgeError, match=message):
        publish("dist", to=to)
    assert [content for content, _ in snapshot("mine").values()] == [b"My own page"]


def test_folders_and_records_as_people_copy_them():
    for folder in ("a b", "é"):
        record = Path(f"{wheel(folder=folder)}.record.json")
        record.write_text(record.read_text().replace(", ", ",\r\n"), encoding="utf-8-sig")
    Path("é/._demo.whl").touch()
    assert len(publish(["a b", "é"], to="my sité").added) == 1
    wheel(folder="é", data=b"other")
    with pytest.raises(UsageError, match="one name, but differ"):
        publish(["a b", "é"], to="my sité")


def test_publishers_wait_their_turn_and_lose_nothing():
    names = {wheel(f"1.{n}", folder=f"dist{n}").name for n in range(3)}
    Path("site").mkdir()
    with filelock.FileLock("site/.wheelforge.lock"):
        commands = [[*WHEELFORGE, "publish", f"dist{n}", "--to", "site"] for n in range(3)]
        runs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for command in commands]
        assert all(any("Waiting for another publisher" in line for line in run.stderr) for run in runs)
        assert snapshot("site") == {}
    assert [run.communicate() and run.returncode for run in runs] == [0] * 3
    assert {
        each["file"] for each in json.loads(Path("site/wheelforge-index.json").read_text())["files"]
    } == names
    assert all(name in Path("site/simple/demo/index.html").read_text() for name in names)


def test_a_killed_publisher_is_made_good_by_the_next():
    wheel(), wheel("1.1")
    publish("dist", to="whole")
    dying = "import os; from wheelforge import publish\n"
    dying += "publish('dist', to='site', observer=lambda t: t.what == 'publish' and os.kill(os.getpid(), 9))"
    assert subprocess.run([sys.executable, "-c", dying]).returncode == -9
    assert {name.partition("/")[0] for name in snapshot("site")} == {"files"}
    publish("dist", to="site")
    whole, mended = ({name: data for name, (data, _) in snapshot(top).items()} for top in ("whole", "site"))
    assert mended == whole


def test_what_a_later_release_added_to_the_index_is_kept():
    entry = {"file": "demo-0.1.deb", "sha256": "0" * 64, "size": 1, "kind": "deb", "recipe": "demo"}
    entry |= {"version": "0.1", "proof": "passed", "signed": True}
    index = Path("site/wheelforge-index.json")
    index.parent.mkdir()
    index.write_text(json.dumps({"format": 1, "files": [entry]}))
    wheel()
    publish("dist", to="site")
    assert json.loads(index.read_text())["files"][0].items() >= entry.items()
    index.write_text('{"format": 2}')
    with pytest.raises(UsageError, match="Upgrade wheelforge"):
        publish("dist", to="site")


@pytest.mark.toolchain
def test_a_real_tuned_build_has_a_valid_sbom_and_reaches_only_its_board(tiny, fetched, server):
    fetched("aarch64", "3.11")
    server.files["/extra.tar.gz"] = data = tarball({"extra/COPYING": b"Free"})
    add_source(tiny, f"{server.url}/extra.tar.gz", data)
    artifacts = wheelforge.build(tiny, board="pi5-bookworm").artifacts
    publish("dist", to="site")
    for artifact in artifacts:
        text = Path("site/files", f"{artifact.path.name}.cdx.json").read_text()
        assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
        sbom = json.loads(text)
        parts = {each["name"]: each["version"] for each in sbom["components"]}
        assert parts == {"extra": "1", "libstdc++": "10.2.1-6"}
        assert sbom["metadata"]["component"]["hashes"][0]["content"] == artifact.sha256
        assert sha256(data) in text
    settings = load_settings(from_="site", out="got")
    with pytest.raises(NoMatchError, match="for pi5-bookworm"):
        download("tiny", board="pi4-bookworm", settings=settings)
    download("tiny", board="pi5-bookworm", settings=settings)
    assert delivered("got") == delivered()
