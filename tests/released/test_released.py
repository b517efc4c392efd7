"""What the released commit stored still opens, with nothing lost."""

import json
import shutil
import tarfile
import tomllib
from pathlib import Path

import pytest

import wheelforge
from release.samples import snapshot, wheel
from wheelforge._util.pins import Pin
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.inputs.fetch import Download
from wheelforge.pipeline.record import Record
from wheelforge.release.intake import read_record

HERE = Path(__file__).parent
WHEEL = "tiny-1.0-cp311-cp311-manylinux_2_17_aarch64.whl"
TUNED = "tiny-1.0+tuned.cortex.a76-cp311-cp311-linux_aarch64.whl"
ARCHIVE = "tiny-1.0-linux-aarch64.tar.gz"


@pytest.fixture(autouse=True)
def built(own_folders):
    with tarfile.open(HERE / "built.tar.xz") as archive:
        archive.extractall(filter="data")


def listed(site):
    files = json.loads(Path(site, "wheelforge-index.json").read_bytes())["files"]
    return {entry["file"]: entry for entry in files}


def contents(folder):
    return {name: data for name, (data, _) in snapshot(folder).items()}


def get(board, recipe="tiny"):
    return wheelforge.download(
        recipe, board=board, settings=wheelforge.load_settings(from_="site", out="got")
    )


def test_records_open_whole():
    files = [file for file in Path("dist").iterdir() if file.suffix != ".json"]
    assert len(files) == 4
    for file in files:
        record = read_record(file)
        assert json.loads(record.to_json()) == json.loads(Path(f"{file}.record.json").read_bytes())
        assert record.model_fields_set <= Record.model_fields.keys()


@pytest.mark.parametrize(("board", "names"), [("pi4-bookworm", [WHEEL, ARCHIVE]), ("pi5-bookworm", [TUNED])])
def test_the_site_serves_downloads(board, names):
    assert [file.path.name for file in get(board).files] == names
    assert len(contents("got")) == 2 * len(names)
    assert contents("got").items() <= contents("dist").items()


def test_the_site_takes_new_files_and_keeps_its_own():
    entries, files = listed("site"), snapshot("site/files")
    new = wheel(folder="new")
    published = wheelforge.publish(["dist", "new"], to="site", allow_unproved=True)
    assert (published.added, sorted(published.unchanged)) == ([new.name], sorted(entries))
    assert files.items() <= snapshot("site/files").items()
    assert all(entry.items() <= listed("site")[name].items() for name, entry in entries.items())
    assert WHEEL in Path("site/simple/tiny/index.html").read_text()
    assert get("pi4-bookworm", "demo").files[0].path.name == new.name


def test_the_records_publish_as_they_did():
    with pytest.raises(wheelforge.WheelforgeError, match=r"cp38.*: no Python 3\.8 interpreter for aarch64"):
        wheelforge.publish("dist", to="again")
    wheelforge.publish("dist", to="again", allow_unproved=True)
    assert contents("again/files") == contents("site/files")  # with each SBOM
    added = {"label": "", "project": None, "system_numpy": True}
    assert listed("again") == {name: entry | added for name, entry in listed("site").items()}


@pytest.mark.parametrize(("name", "cpu"), [("saved.toml", "cortex-a72"), ("probed.toml", "cortex-a9")])
def test_profiles_open_whole(name, cpu):
    board = wheelforge.load_board(HERE / name)
    assert board.cpu == cpu
    wheelforge.save_board(board, "again.toml")
    assert tomllib.loads(Path("again.toml").read_text()) == tomllib.loads((HERE / name).read_text())
    assert wheelforge.plan("./tiny", board=board).files[-1].python == board.python


def test_the_recipe_plans():
    plan = wheelforge.plan("./tiny", python="3.11")
    recorded = {f"{each.step} {each.of}" for each in read_record(Path("dist", WHEEL)).steps}
    steps = {
        "download extra.tar.gz",
        "core tiny aarch64",
        "bind tiny aarch64 3.11",
        "prove tiny aarch64 3.11",
    }
    assert steps <= recorded & {each.step for each in plan.steps}


def test_the_matrix_plans():
    shutil.copyfile(HERE / "matrix.toml", "wheelforge.toml")
    names = ["tflite", "tflite-flex", "onnxruntime", "pyarmnn", "pyarmnn-gpu"]
    jobs = wheelforge.matrix(arch="aarch64", python="3.8,3.11").jobs
    assert [(job.id, job.pythons) for job in jobs] == [(f"{name}-aarch64", ["3.11"]) for name in names]


def test_the_export_spares_its_download():
    def missing():
        return {each.step for each in wheelforge.plan("./tiny").steps if each.will_run}

    before = missing()
    assert wheelforge.cache_import(HERE / "export.zip").entries == {"download": 1}
    assert before - missing() == {"download extra.tar.gz"}
    source = tomllib.loads(Path("tiny/recipe.toml").read_text())["sources"]["extra"]
    step = Download.of(Pin.model_validate({key: source[key] for key in ("from", "sha256")}))
    context = Context.of(wheelforge.load_settings(offline=True))
    with context.cache.in_use():
        make([step], context)
    assert tarfile.is_tarfile(context.cache.files(step.key) / "extra.tar.gz")
