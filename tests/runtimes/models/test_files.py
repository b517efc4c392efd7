import os
from pathlib import Path

import pytest

from tflite_models import one_operator
from wheelforge import UsageError
from wheelforge.runtimes.model_files import read_models
from wheelforge.runtimes.recipe_files import load_recipe


def found(*paths):
    return [str(model.file) for model in read_models(load_recipe("tflite"), paths)]


def test_folders_are_searched_in_order_without_hidden_files_or_repeats():
    for folder in ("zoo/sub.tflite", "zoo/.git"):
        Path(folder).mkdir(parents=True)
    for name in ("z.tflite", "a.TFLite", "sub.tflite/m.tflite", "named.bin"):
        one_operator(f"zoo/{name}")
    for name in ("._a.tflite", ".git/old.tflite", "notes.txt"):
        Path("zoo", name).write_text("not a model")
    Path("zoo/loop").symlink_to(".")
    Path("latest").symlink_to("zoo/z.tflite")
    assert found("zoo", "latest", "zoo/named.bin", Path("zoo").resolve()) == [
        "zoo/a.TFLite",
        "zoo/sub.tflite/m.tflite",
        "zoo/z.tflite",
        "zoo/named.bin",
    ]


def test_the_home_folder_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    one_operator("m.tflite")
    one_operator("~old.tflite")
    assert found("~/m.tflite", "~old.tflite") == [str(tmp_path / "m.tflite"), "~old.tflite"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("", "path is empty"),
        ("gone.tflite", "Cannot read gone.tflite: No such file"),
        ("bare", r"bare holds no \.tflite file"),
        ("saved", "saved is a SavedModel. Convert"),
        ("pipe", "not a regular file"),
    ],
)
def test_paths_without_a_model(path, message):
    Path("bare").mkdir()
    Path("saved").mkdir()
    Path("saved/saved_model.pb").touch()
    os.mkfifo("pipe")
    with pytest.raises(UsageError, match=message):
        found(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n<!DOCTYPE html>\n<html>", "is a web page"),
        ("\ufeff<html>", "is a web page"),
        ('<?xml version="1.0"?><Error>', "is a web page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
    ],
)
def test_failed_downloads_are_named(content, message):
    Path("m.tflite").write_text(content, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        found("m.tflite")
