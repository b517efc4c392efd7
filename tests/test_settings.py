import shutil
from pathlib import Path

import pytest

from helpers import CHECKOUT
from wheelforge import UsageError, load_settings


def test_flag_beats_environment_beats_file(monkeypatch):
    Path("wheelforge.toml").write_text('jobs = 3\nout = "from-file"\n')
    assert load_settings().jobs == 3
    monkeypatch.setenv("WHEELFORGE_JOBS", "4")
    assert (load_settings().jobs, load_settings().out) == (4, Path("from-file"))
    assert load_settings(jobs=5).jobs == 5
    assert load_settings(jobs=None).jobs == 4


def test_pyproject_is_read_when_there_is_no_file_of_our_own():
    Path("pyproject.toml").write_text("[tool.wheelforge]\noffline = true\n")
    assert load_settings().offline
    Path("wheelforge.toml").write_text("")
    assert not load_settings().offline


@pytest.mark.parametrize("text", [b"\xef\xbb\xbfjobs = 3\r\n", b"JOBS = 3", b'Jobs = "3"'])
def test_files_as_people_save_them(text):
    Path("wheelforge.toml").write_bytes(text)
    assert load_settings().jobs == 3


def test_mirrors_are_a_list(monkeypatch):
    monkeypatch.setenv("WHEELFORGE_DEBIAN_MIRROR", "http://a.example/debian, http://b.example/debian")
    assert load_settings().debian_mirror == ("http://a.example/debian", "http://b.example/debian")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"job = 3", "Did you mean 'jobs'"),
        (b"jobs = 0", "wheelforge.toml: jobs: .*greater than 0"),
        (b"jobs = true", "jobs: .*number"),
        (b"jobs = 1\nJOBS = 2", "given twice"),
        (b"jobs =", "not valid TOML.*line 1|not valid TOML.*end of document"),
        ("jobs = 3".encode("utf-16"), "Save it as UTF-8"),
        (b'debian-mirror = "mirror.example"', "starts with http"),
        (b'out = "~no-such-user/dist"', "no-such-user"),
        (b'out = ""', "out: Give a folder"),
        (b"a = " + b"[" * 5000, "nested too deeply|not valid TOML"),
        (b"#" * (2 << 20), "limit of 1 MiB"),
    ],
    ids=range(11),
)
def test_bad_files_name_the_cause(text, message):
    Path("wheelforge.toml").write_bytes(text)
    with pytest.raises(UsageError, match=message):
        load_settings()


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("WHEELFORGE_JOBS", "many")
    with pytest.raises(UsageError, match=r"WHEELFORGE_JOBS.*'many'"):
        load_settings()


@pytest.mark.parametrize(
    "url",
    ["me:secret@cache.example", "http://me:secret/1@cache.example", "http://me:secret%201@cache.example"],
)
def test_a_bad_remote_cache_is_refused_without_showing_its_password(url):
    with pytest.raises(UsageError, match="bazel-remote-cache") as caught:
        load_settings(bazel_remote_cache=url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "name", ["debian_mirror", "conda_channel", "pypi_index", "source_mirror", "remote_cache"]
)
@pytest.mark.parametrize("password", ["a/secret", "1/secret", "1?secret", "secret#1"])
def test_a_password_that_breaks_a_url_is_refused_unshown(name, password):
    with pytest.raises(UsageError, match="%2F") as caught:
        load_settings(**{name: f"http://me:{password}@mirror.example/x"})
    assert "secret" not in str(caught.value)


def test_the_matrix_is_no_setting():
    Path("wheelforge.toml").write_text('jobs = 3\n[[Matrix.recipes]]\nrecipe = "a"\n')
    assert load_settings().jobs == 3


def test_the_repositorys_own_file_changes_no_setting():
    plain = load_settings()
    shutil.copy(CHECKOUT / "wheelforge.toml", ".")
    assert load_settings() == plain


def test_from_is_a_setting_though_python_reserves_the_word(monkeypatch):
    Path("wheelforge.toml").write_text('from = "github:a/b"')
    assert load_settings().from_ == "github:a/b"
    monkeypatch.setenv("WHEELFORGE_FROM", "site")
    assert load_settings().from_ == "site"
    assert load_settings(from_=Path("other")).from_ == "other"


@pytest.mark.parametrize("text", ["tool = 1", "[tool]\nwheelforge = []"])
def test_pyproject_must_give_a_table(text):
    Path("pyproject.toml").write_text(text)
    with pytest.raises(UsageError, match="must be a table"):
        load_settings()
