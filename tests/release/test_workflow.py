import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import pinned
from helpers import CHECKOUT, delivered
from release.runner import Runner, read_outputs
from release.samples import archive, wheel
from release.servers import REPOSITORY, TOKEN
from wheelforge import download, load_settings, publish
from wheelforge._util.pins import Pin
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.unpack import Tree

WORKFLOWS = sorted(CHECKOUT.glob(".github/workflows/*.yml"))
RELEASE = yaml.safe_load((CHECKOUT / ".github/workflows/release.yml").read_text())
ACTIONLINT = {
    "from": "conda:linux-64/actionlint-1.7.12-h8bc977c_0.conda",
    "sha256": "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
}


@pytest.mark.toolchain
def test_actionlint_passes():
    """It checks our action too, where a workflow uses it, and each script if shellcheck is installed."""
    tree = pinned.folder_of(Tree("actionlint", (Download.of(Pin.model_validate(ACTIONLINT)),), {}, ()))
    shutil.copytree(CHECKOUT / ".github", ".github")
    Path(".git").mkdir()  # how it finds the top of a project
    pinned.run([tree / "usr/bin/actionlint"])


def test_only_a_tag_can_write():
    assert all(yaml.safe_load(file.read_text())["permissions"] == {"contents": "read"} for file in WORKFLOWS)
    writers = {name: job["if"] for name, job in RELEASE["jobs"].items() if "permissions" in job}
    assert writers == dict.fromkeys(["publish", "images"], "github.ref_type == 'tag'")


def run_action(args, output_dir=""):
    """Its exit status, what it printed, and its outputs."""
    (outputs := Path("outputs")).write_text("")
    env = {"ARGS": args, "ONLY": "", "OUTPUT_DIR": output_dir}
    env |= {"GITHUB_OUTPUT": str(outputs), "GITHUB_STEP_SUMMARY": "summary"}
    command = [sys.executable, CHECKOUT / ".github/actions/wheelforge/run.py"]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr, read_outputs(outputs)


@pytest.mark.parametrize(
    ("more", "output_dir", "folder"), [("", "", "set"), ("--out 'a b'", "", "a b"), ("", "c", "c")]
)
def test_the_action_tells_what_was_delivered(more, output_dir, folder, tmp_path):
    files = [tmp_path / folder / each.name for each in (wheel(), archive())]
    publish("dist", to="site")
    Path("wheelforge.toml").write_text('out = "set"')
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "not ours.txt").touch()
    status, _, outputs = run_action(f"download demo --board pi4-bookworm --from site {more}", output_dir)
    assert (status, outputs["output-dir"]) == (0, str(tmp_path / folder))
    assert json.loads(outputs["files"]) == list(map(str, files))
    assert outputs["paths"].splitlines() == [f"{file}{end}" for file in files for end in ("", ".record.json")]
    assert f"| `{files[0].name}` | {files[0].stat().st_size:,} | passed |" in Path("summary").read_text()


@pytest.mark.parametrize(
    ("args", "status", "said"),
    [
        ("build nothing", 2, "Unknown recipe"),
        ("build 'a", 1, "quotes"),
        ("publish dist --to site", 0, "site"),
    ],
)
def test_the_action_uploads_nothing_that_it_did_not_deliver(args, status, said):
    wheel()
    found, printed, outputs = run_action(args)
    assert (found, said in printed, outputs) == (status, True, {})


def test_the_shards_hold_each_slow_test_once_and_run():
    Path("pytest.ini").write_text("[pytest]\nmarkers = slow")
    Path("test_a.py").write_text(
        "import pytest\ndef test_quick(): assert False\n@pytest.mark.slow\ndef test_one(): pass"
    )
    cases = '@pytest.mark.parametrize("arch, more", [("armhf", "a b"), ("armhf", "\\n"), ("aarch64", 1)])'
    Path("test_b.py").write_text(f"import pytest\n@pytest.mark.slow\n{cases}\ndef test_it(arch, more): pass")
    command = [sys.executable, CHECKOUT / "scripts/shards.py"]
    ran = {}
    for job in json.loads(pinned.run(command))["include"]:
        Path("tests").write_text(f"{job['tests']}\n")
        report = pinned.run([sys.executable, "-m", "pytest", "-q", "-m", "slow", "@tests"])
        ran[job["name"]] = report.splitlines()[-1].partition(" in ")[0]
    assert ran == {"test_a.py": "1 passed", "test_b.py armhf": "2 passed", "test_b.py aarch64": "1 passed"}
    Path("test_c.py").write_text("import what_is_gone")
    assert subprocess.run(command, capture_output=True).returncode == pytest.ExitCode.INTERRUPTED


@pytest.mark.slow
def test_the_release_workflows_commands_in_order(github, tmp_path):
    """All but the job that builds images, on the tiny recipe."""
    repository = shutil.copytree(
        CHECKOUT, tmp_path / "repository", ignore=shutil.ignore_patterns(".*_cache", ".git", ".venv", "dist")
    )
    entry = '[[matrix.recipes]]\nrecipe = "tests/tiny"\nbuild = "cp311-*_{aarch64,armv7l}"'
    (repository / "wheelforge.toml").write_text(entry)

    def lend_tools(cache):
        pinned.lend(CHECKOUT / "tests/tiny", cache, "aarch64,armhf", "3.11", ("download", "tree"), os.symlink)

    context = {
        "github.repository": REPOSITORY,
        "github.ref_name": "v1",
        "github.sha": "1",
        "github.token": TOKEN,
    }
    runner = Runner(repository, tmp_path / "runner", context, lend_tools)
    for name in ("matrix", "build", "site", "publish"):
        runner.run(name, RELEASE["jobs"][name])
    built = delivered(runner.artifacts / "dist-tiny-armhf")
    for number, place in enumerate([runner.artifacts / "site", f"github:{REPOSITORY}"]):
        download("tiny", board="pi4-bookworm-32", settings=load_settings(from_=place, out=f"got{number}"))
        assert delivered(f"got{number}") == built
    assert any("qemu" in file.name for file in (runner.artifacts / "site/sources").iterdir())

    # The kept cache holds every compiled step, so the next run's records have the same times.
    def records():
        return {file.name: file.read_bytes() for file in runner.artifacts.glob("dist-*/*.json")}

    before = records()
    runner.run("build", RELEASE["jobs"]["build"])
    assert (len(before), records()) == (4, before)
    assert TOKEN not in runner.output
