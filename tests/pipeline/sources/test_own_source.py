import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import add_source, append, cli, edit, sha256, tarball
from wheelforge._util.files import hashes_under
from wheelforge.engine.cache import Cache
from wheelforge.inputs.unpack import Tree

FILES = {
    "COPYING": b"Use it freely.",
    "VERSION": b"1.0\n",
    "one.c": b'const char* one = "unpatched";\n',
    "two.c": b"int two = 2;\n",
}
PATCH = (
    '--- a/one.c\n+++ b/one.c\n@@ -1 +1 @@\n-const char* one = "unpatched";\n+const char* one = "patched";\n'
)


@pytest.fixture
def recipe(tiny):
    """Its pinned source is never needed: the URL leads nowhere."""
    (tiny / "one.patch").write_text(PATCH)
    add_source(tiny, "http://127.0.0.1:1/extra.tar.gz", b"", 'patches = ["one.patch"]')
    append(
        tiny / "recipe.toml", "[main-source]\nname = 'extra'\nversion-patterns.VERSION = '(\\d+)\\.(\\d+)'"
    )
    sources = '"${WHEELFORGE_SOURCES}/extra/one.c" "${WHEELFORGE_SOURCES}/extra/two.c"'
    append(tiny / "core/CMakeLists.txt", f"target_sources(tiny PRIVATE {sources})")
    return tiny


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "vendor's förk"
    folder.mkdir()
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    return folder


def git(folder, *arguments):
    return pinned.run(
        ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments], cwd=folder
    )


@pytest.fixture
def repository(folder):
    """The tag v1 is the clean tree, and the branch has moved on."""
    (folder / ".gitattributes").write_text("two.c export-ignore\n")
    for command in ("init -b fix/all", "add .", "commit -m One", "tag -a v1 -m One"):
        git(folder, *command.split())
    (folder / "two.c").write_text("#error moved on")
    git(folder, "commit", "-am", "Two")
    return folder


def build(recipe, source):
    """The record of the wheel, and the bytes of the shared library."""
    archive, wheel = wheelforge.build(recipe, python="3.11", source=source).artifacts
    shutil.unpack_archive(archive.path, "unpacked")
    library = Path("unpacked", archive.path.name.removesuffix(".tar.gz"), "lib/libtiny.so")
    return json.loads(wheel.record.read_text()), library.read_bytes()


def compiled_anew(tmp_path):
    """How many files ccache has had to compile."""
    ccache = pinned.folder_of(Tree.named("tools-x86_64")) / "usr/bin/ccache"
    statistics = pinned.run([ccache, "--dir", Cache(tmp_path / "cache").ccache, "--print-stats"])
    return int(dict(map(str.split, statistics.splitlines()))["cache_miss"])


@pytest.mark.toolchain
def test_a_folder_is_never_changed_and_an_edit_compiles_one_file(recipe, folder, fetched, tmp_path):
    fetched("aarch64", "3.11")
    before = hashes_under(folder)
    first, library = build(recipe, folder)
    assert b"\0patched" in library
    assert hashes_under(folder) == before
    assert first["version"].startswith("1.0+src.")
    assert str(tmp_path) not in json.dumps(first)

    os.utime(folder / "two.c", (0, 0))
    assert not any(step.will_run for step in wheelforge.plan(recipe, python="3.11", source=folder).steps)

    compiled = compiled_anew(tmp_path)
    append(folder / "two.c", 'const char* three = "edited";')
    second, library = build(recipe, folder)
    assert b"edited" in library
    assert compiled_anew(tmp_path) == compiled + 1
    assert second["version"] != first["version"]


@pytest.mark.toolchain
@pytest.mark.parametrize("kind", ["tar with a top folder", "zip without", "url", "git", "patched already"])
def test_each_kind_of_source(recipe, fetched, request, server, kind):
    fetched("aarch64", "3.11")
    data = tarball({f"fork-1/{name}": content for name, content in FILES.items()})
    if kind == "url":
        server.files = {"/fork.tar.gz?token=a/hunter2": data}
        source = f"{server.url}/fork.tar.gz?token=a/hunter2#sha256={sha256(data)}"
    elif kind == "git":
        source = f"git+{request.getfixturevalue('repository').as_uri()}@v1"
    elif kind == "zip without":
        with zipfile.ZipFile(source := "FORK.ZIP", "w") as archive:
            for name, content in FILES.items():
                archive.writestr(name, content)
    elif kind == "patched already":
        source = request.getfixturevalue("folder")
        edit(source / "one.c", "unpatched", "patched")
    else:
        (source := Path("fork.tar.gz")).write_bytes(data)
    record, library = build(recipe, source)
    assert record["proof"]["status"] == "passed"
    assert "hunter2" not in json.dumps(record)
    assert b"\0patched" in library


@pytest.mark.toolchain
def test_a_new_header_that_hides_an_old_one_is_noticed(recipe, folder, fetched):
    fetched("aarch64", "3.11")
    append(recipe / "core/CMakeLists.txt", 'include_directories("${WHEELFORGE_SOURCES}/extra/include")')
    (folder / "two.c").write_text('#include "word.h"\nconst char* two = WORD;')
    (folder / "include").mkdir()
    (folder / "include/word.h").write_text('#define WORD "farther"')
    assert b"farther" in build(recipe, folder)[1]
    (folder / "word.h").write_text('#define WORD "nearer"')
    assert b"nearer" in build(recipe, folder)[1]


def test_a_git_ref_stands_for_its_commit(recipe, repository):
    def clone(suffix):
        plan = wheelforge.plan(recipe, source=f"git+{repository.as_uri()}{suffix}")
        return next(step.step.removeprefix("clone ") for step in plan.steps if step.step.startswith("clone"))

    old, new = (git(repository, "rev-parse", ref).strip() for ref in ("HEAD~", "HEAD"))
    assert [clone(suffix) for suffix in ("@v1", f"#{old}", "@fix/all", "")] == [old, old, new, new]
    with pytest.raises(wheelforge.UsageError, match=r"Unknown git ref 'v2'\. Did you mean 'v1'"):
        clone("@v2")


def test_the_trees_version_picks_the_pinned_release(recipe, folder):
    (recipe / "versions").mkdir()
    text = (recipe / "recipe.toml").read_text().replace('version = "1.0"', 'version = "2.0"\nbuilt = false')
    (recipe / "versions/2.0.toml").write_text(text)
    (folder / "VERSION").write_text("2.3")
    plan = wheelforge.plan(recipe, source=folder)
    assert plan.version.startswith("2.3+src.")
    assert plan.notes[0] == "The source is 2.3, and gets the dependencies and patches of 2.0."
    assert "not yet built" in plan.notes[1]


@pytest.mark.toolchain
def test_a_patch_that_does_not_fit_the_tree_names_itself_and_the_file(recipe, folder, fetched):
    fetched("aarch64", "3.11")
    (folder / "one.c").write_text("int rewritten;\n")
    with pytest.raises(wheelforge.BuildError, match=r"(?s)one\.patch does not apply.*one\.c"):
        build(recipe, folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--source", "nowhere"], "does not exist"),
        (["--source", "~src/tree"], "does not exist"),
        (["--source", "https://me:a/hunter2@127.0.0.1:1/fork.git"], "%2F"),
        (["--source", ""], "does not exist"),
        (["--source", "tiny"], "is not the source of extra: it has no version in VERSION"),
        (["--source", "tiny/model.txt"], "is not a .tar"),
        (["--source", "https://example.org/fork.tar.gz"], "#sha256="),
        (["--source", "https://me:hunter2@127.0.0.1:1/fork.git@main"], "Cannot read the git repository"),
        (["--source", "https://example.org/fork.git@main", "--offline"], "full commit hash"),
        (["--source", "tiny", "--version", "1.0"], "not both"),
        (["--version", "3"], "Choose from: 1.0."),
    ],
)
def test_a_bad_source_exits_2(recipe, arguments, message):
    done = cli("build", recipe, *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert "hunter2" not in done.stderr
    assert not Path("cache").exists()
