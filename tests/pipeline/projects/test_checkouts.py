"""A project in git gives the version and the files of a native build."""

import os
import shutil
from pathlib import Path

import pytest
from pipeline.projects.making import (
    IN_SHARED_CACHE,
    build,
    commit_and_tag,
    files_in,
    git,
    native,
    pyproject,
    write,
)

import pinned
import wheelforge
from helpers import append
from wheelforge.engine.cache import Cache
from wheelforge.inputs.debian import ChoosePackages, Chosen
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.unpack import Tree

pytestmark = IN_SHARED_CACHE
SCM = ("setuptools", "setuptools-scm")
NOBODY = 54321
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="giving files away needs root")


def scm_project(folder="scm", settings=""):
    more = f'[tool.setuptools]\npackages = ["pkg"]\n[tool.setuptools_scm]\n{settings}'
    files = {"pkg/__init__.py": "", "pkg/données [1].txt": "listed only by git"}
    return write(folder, files | {"pyproject.toml": pyproject("scm", *SCM, version=None, more=more)})


def described(wheel):
    files = {name: data for name, data in files_in(wheel).items() if ".dist-info/" not in name}
    return wheel.name.split("-")[1], files


def ours(project):
    return described(build(project, pure=True, prove=False).artifacts[0].path)


def as_native(project, *requires):
    found = ours(project)
    assert found == described(native(project, *requires))
    return found


def give_away(folder):
    for path in [folder, *folder.rglob("*")]:
        os.lchown(path, NOBODY, NOBODY)


def test_an_edit_is_not_the_release_and_only_what_git_tracks_is_data():
    project = scm_project(settings='git_describe_command = "git describe --dirty --tags --long --match v1*"')
    write(project, {"pkg/real.txt": "real"})
    (project / "pkg/alias.txt").symlink_to("real.txt")
    commit_and_tag(project, "v1.5")
    commit_and_tag(project, "v9.0")
    git(project, "tag", "-f", "v1.5")
    write(project, {"pkg/untracked.txt": "no"})
    (project / "pkg/a-link-that-git-lacks").symlink_to(project / "pkg/real.txt")
    version, files = ours(project)
    assert (version, "pkg/données [1].txt" in files, "pkg/untracked.txt" in files) == ("1.5", True, False)
    append(project / "pkg/__init__.py", "EDITED = 1")
    assert as_native(project, *SCM)[0].startswith("1.6.dev0+g")
    assert len(list(Path("dist").glob("*.whl"))) == 2


def test_what_git_is_told_to_ignore_stays_out_of_a_scikit_build_core_wheel(monkeypatch):
    more = "[tool.scikit-build]\nwheel.cmake = false"
    files = dict.fromkeys(["skb/__init__.py", "skb/excluded.pem", "skb/ignored.pem", "skb/global.pem"], "")
    project = write("skb", files | {"pyproject.toml": pyproject("skb", "scikit-build-core", more=more)})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(write("config", {"git/ignore": "global.pem"})))
    git(project, "init")  # and no commit
    write(project, {".git/info/exclude": "excluded.pem", ".gitignore": "ignored.pem"})
    found = as_native(project, "scikit-build-core")[1]
    assert found.keys() & {"skb/__init__.py", "skb/excluded.pem", "skb/ignored.pem"} == {"skb/__init__.py"}
    write(project, {".git/info/exclude": ""})
    assert "skb/excluded.pem" in ours(project)[1]


def test_a_backend_that_asks_git_gets_the_users_global_excludes(monkeypatch):
    more = '[tool.poetry]\npackages = [{ include = "po" }]'
    files = dict.fromkeys(["po/__init__.py", "po/global.pem", "po/excluded.pem", "po/data.txt"], "")
    project = write("po", files | {"pyproject.toml": pyproject("po", "poetry-core", more=more)})
    write("home", {"ignored": "global.pem"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("home/.gitconfig").resolve()))
    write("home", {".gitconfig": f"[core]\nexcludesFile = {Path('home/ignored').resolve()}"})
    git(project, "init")
    write(project, {".git/info/exclude": "excluded.pem"})
    assert as_native(project, "poetry-core")[1].keys() == {"po/__init__.py", "po/data.txt"}


def test_a_project_in_a_subfolder_of_a_worktree_with_a_submodule():
    commit_and_tag(vendored := write("vendored", {"theirs.txt": "theirs"}), "v7")
    scm_project("top/python", 'root = ".."')
    git(top := write("top", {"README": "outside the project"}), "init")
    git(top, "submodule", "add", vendored, "python/pkg/vendored")
    commit_and_tag(top, "v2.0")
    git(top, "worktree", "add", "../other")
    git("other", "submodule", "update", "--init")
    commit_and_tag(top, "v3.0")
    project = Path("other/python").resolve()
    assert ours(project)[0] == "2.0"
    append(Path("other/README"), "edited")
    assert as_native(project, *SCM)[0].startswith("2.1.dev0+g")


@pytest.mark.slow
def test_an_edit_in_a_submodule_is_not_the_release():
    commit_and_tag(vendored := write("vendored", {"theirs.txt": "theirs"}), "v7")
    git(project := scm_project(), "init")
    git(project, "submodule", "add", vendored, "pkg/vendored")
    commit_and_tag(project, "v2.0")
    assert ours(project)[0] == "2.0"
    append(project / "pkg/vendored/theirs.txt", "edited")
    assert as_native(project, *SCM)[0].startswith("2.1.dev0+g")


@pytest.mark.slow
def test_a_repository_with_no_commit():
    git(project := scm_project(), "init")
    git(project, "add", ".")
    assert ".dev" in as_native(project, *SCM)[0]


@pytest.mark.slow
def test_hatch_vcs():
    requires, more = ("hatchling", "hatch-vcs"), '[tool.hatch.version]\nsource = "vcs"'
    files = {"vcs/__init__.py": "", "vcs/ignored.pem": "", ".gitignore": "*.pem"}
    project = write("vcs", files | {"pyproject.toml": pyproject("vcs", *requires, version=None, more=more)})
    commit_and_tag(project, "v4.2")
    assert ours(project) == ("4.2", {"vcs/__init__.py": b""})
    append(project / "vcs/__init__.py", "EDITED = 1")
    assert as_native(project, *requires)[0].startswith("4.3.dev0+g")


def old_git():
    """Debian 11's, which takes safe.directory from no command line."""
    choose = ChoosePackages.of("git", "bullseye", "amd64", ["git"], "", "x86_64")
    pinned.folder_of(choose)
    chosen = Cache(pinned.SETTINGS.cache).facts(choose.key, Chosen)
    return pinned.folder_of(Tree("old-git", tuple(map(Download.of, chosen.pins)), chosen.versions, ()))


@as_root
@pytest.mark.parametrize("old", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_another_users_repository_has_its_version(old, monkeypatch):
    scm_project("top/python", 'root = ".."')
    commit_and_tag(top := Path("top"), "v1.5")
    give_away(top)
    if old:
        monkeypatch.setenv("PATH", f"{old_git() / 'usr/bin'}:{os.environ['PATH']}")
        assert git(".", "--version").startswith("git version 2.30")
    version, files = ours(top / "python")
    assert (version, "pkg/données [1].txt" in files) == ("1.5", True)
    assert {path.lstat().st_uid for path in top.rglob("*")} == {NOBODY}


@as_root
def test_a_strangers_repository_above_the_project_is_not_trusted():
    git(top := write("top", {"a": ""}), "init")
    give_away(top)
    with pytest.raises(wheelforge.UsageError, match=r"git cannot read the repository.*ownership"):
        wheelforge.plan(scm_project("top/mine"))


def test_a_checkout_needs_git(monkeypatch):
    git(project := scm_project(), "init")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(wheelforge.UsageError, match="Install git, or give an sdist"):
        wheelforge.plan(project)
    shutil.rmtree(project / ".git")
    assert wheelforge.plan(project).recipe == "scm"
