"""What a recipe needs to build a vendor's fork, on the tiny recipe."""

import json
import tarfile
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import add_source, append, edit


@pytest.fixture
def forked(tiny, tmp_path):
    """The variant `vendor` replaces a patched download, which leads nowhere, by an older commit."""
    (fork := tmp_path / "fork").mkdir()
    git = ["git", "-C", fork, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    pinned.run([*git, "init"])
    for text in ("pinned", "later"):
        (fork / "COPYING").write_text(text)
        pinned.run([*git, "add", "."])
        pinned.run([*git, "commit", "-m", text])
    (tiny / "unfit.patch").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-1\n+2\n")
    add_source(tiny, "http://127.0.0.1:1/extra.tar.gz", b"", 'patches = ["unfit.patch"]')
    (tiny / "fork.toml").write_text(
        f'[sources.extra]\ngit = "{fork.as_uri()}"\nversion = "fork"\nlicenses = ["COPYING"]'
    )
    (tiny / "variants").mkdir()
    (tiny / "variants/vendor.toml").write_text(
        'base = "fork.toml"\nall-or-nothing = true\nneeded-on-board.arm64 = ["libvendor.so"]\n'
        f'sources.extra.commit = "{pinned.run([*git, "rev-parse", "HEAD~"]).strip()}"'
    )
    return tiny


def build(recipe):
    return wheelforge.build(recipe, python="3.11", option={"vendor": True})


@pytest.mark.toolchain
def test_the_commit_is_built_and_the_record_says_what_the_board_needs(forked, fetched):
    fetched("aarch64", "3.11")
    append(forked / "core/CMakeLists.txt", "install(FILES tiny.c DESTINATION private)")
    result = build(forked)
    with tarfile.open(result.artifacts[0].path) as archive:
        assert not [name for name in archive.getnames() if "private" in name]
        licence = archive.extractfile("tiny-1.0+vendor-linux-aarch64/share/licenses/extra/COPYING")
        assert licence.read() == b"pinned"
    for artifact in result.artifacts:
        assert json.loads(artifact.record.read_text())["needed_on_board"] == ["libvendor.so"]
    assert any("libvendor.so" in note for note in result.notes)


@pytest.mark.toolchain
def test_a_failed_wheel_holds_back_the_archive(forked, fetched):
    fetched("aarch64", "3.11")
    append(forked / "infer.py", "raise SystemExit('error: no accelerator')")
    with pytest.raises(wheelforge.BuildError, match="no accelerator"):
        build(forked)
    assert list(Path("dist").iterdir()) == []


def test_a_branch_is_no_pin(forked):
    edit(forked / "variants/vendor.toml", 'commit = "', 'commit = "main" # ')
    with pytest.raises(wheelforge.UsageError, match=r"sources\.extra\.commit: .*'main'"):
        build(forked)


def test_bases_that_loop_are_refused(forked):
    edit(forked / "fork.toml", "[sources", 'base = "variants/vendor.toml"\n[sources')
    with pytest.raises(wheelforge.UsageError, match="is its own base"):
        build(forked)
