import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from cibuildwheel.options import CommandLineArguments, Options

from wheelforge import UsageError
from wheelforge.pipeline.projects.options import Cibuildwheel
from wheelforge.pipeline.projects.workspace import fill_in

TEXT = """
[tool.cibuildwheel]
build = ["cp3{9,11}-*", "cp313-*"]
skip = "cp39-*armv7l"
test-skip = "cp313-*"
environment = { A = "one two", B = "$A/$(echo three)", C = 4 }
config-settings = { "cmake.args" = ["-DA=a b", "-DB"], plain = "yes" }
test-command = ["first {project}", "second"]
test-requires = ["pytest >= 8", "six; python_version < '3.10'"]
test-extras = ["a", "b"]
archs = "auto"
before-all = ["one", "two"]
before-build = "configure"

[tool.cibuildwheel.linux]
test-sources = ["my tests", "data"]
environment-pass = ["PASSED", "UNSET"]

[tool.cibuildwheel.macos]
before-all = "brew install it"
test-command = "never"

[[tool.cibuildwheel.overrides]]
select = "*armv7l"
inherit = { environment = "append", test-command = "prepend", config-settings = "append" }
environment = "A='$literal' D=$PASSED"
test-command = "zeroth"
config-settings = "plain=no --flag"
before-build = "make"
repair-wheel-command = "mend"

[[tool.cibuildwheel.overrides]]
select = ["cp311-*", "pp*"]
test-requires = "nose 'mock > 1'"
before-all = "three"
before-build = "clean"
inherit = "before-all; before-build: prepend"
"""
INHERITS = [
    "",
    "before-all; environment; config-settings; test-extras; test-requires; skip; before-test",
    "before-all: prepend; before-all-linux: append; config-settings: prepend; test-extras: none",
    "before-all-linux: prepend;",
]


@pytest.mark.parametrize("python", ["39", "311", "312", "313"])
@pytest.mark.parametrize("machine", ["aarch64", "armv7l"])
@pytest.mark.parametrize(
    "environ",
    [
        {},
        {"PASSED": "p q", "CIBW_SKIP": "", "CIBW_TEST_COMMAND": "a", "CIBW_TEST_COMMAND_LINUX": "b"},
        *(
            {
                "CIBW_INHERIT": rules,
                "CIBW_BEFORE_ALL": "a",
                "CIBW_BEFORE_ALL_LINUX": "b",
                "CIBW_BEFORE_TEST": "c",
            }
            | {"CIBW_ENVIRONMENT": "B=$A$A", "CIBW_CONFIG_SETTINGS": "plain=1", "CIBW_SKIP": "cp312-*"}
            | {"CIBW_TEST_EXTRAS": "c", "CIBW_TEST_REQUIRES": "d"}
            for rules in INHERITS
        ),
    ],
)
def test_options_are_read_as_cibuildwheel_reads_them(python, machine, environ):
    Path("pyproject.toml").write_text(TEXT)
    name = f"cp{python}-manylinux_{machine}"
    theirs = Options("linux", CommandLineArguments.defaults(), environ).build_options(name)
    ours = Cibuildwheel(tomllib.loads(TEXT)["tool"]["cibuildwheel"], environ, name)
    assert ours.is_selected == theirs.build_selector(name)
    assert ours.skips_tests != theirs.test_selector(name)
    for command in ("test-command", "before-all", "before-build", "before-test"):
        assert ours.text(command) == (getattr(theirs, command.replace("-", "_")) or "")
    assert f"[{ours.text('test-extras')}]" == theirs.test_extras
    assert list(ours.words("test-requires")) == theirs.test_requires
    assert list(ours.words("test-sources")) == theirs.test_sources
    settings = {key: values if values[1:] else values[0] for key, values in ours.config_settings.items()}
    assert settings == theirs.config_settings

    expected = theirs.environment.as_dictionary({"PATH": "/usr/bin:/bin"})
    del expected["PATH"]
    script = f"set -a\n{ours.assignments('environment')}\n/usr/bin/printenv {shlex.join(expected)}"
    found = subprocess.check_output(["/bin/sh", "-c", script], env=ours.passed, text=True)
    assert found.splitlines() == list(expected.values())


def test_what_is_not_honoured_is_named_where_it_would_apply():
    table = tomllib.loads(TEXT)["tool"]["cibuildwheel"]
    environ = {
        "CIBW_ARCHS": "a",
        "CIBW_ARCHS_MACOS": "b",
        "CIBW_BEFORE_TEST": "d",
        "CIBW_TEST_COMMAND_LINUX": "c",
    }
    assert Cibuildwheel(table, {}, "cp311-manylinux_aarch64").not_honoured == ["archs"]
    names = Cibuildwheel(table, environ, "cp311-manylinux_armv7l").not_honoured
    assert names == ["archs", "repair-wheel-command", "CIBW_ARCHS"]


@pytest.mark.parametrize("value", ["TOKEN=s3cret rm", "TOKEN='s3cret", ["TOKEN=s3cret"], "TOKEN=s3cret\0"])
def test_a_bad_environment_is_refused_and_not_quoted(value):
    with pytest.raises(UsageError, match="`environment` cannot be read") as caught:
        Cibuildwheel({"environment": value}, {}, "cp311-manylinux_aarch64").assignments("environment")
    assert "s3cret" not in str(caught.value)


def test_only_placeholders_are_filled_in():
    assert fill_in("{project} #{project} ${HOME} {}", project=Path(r"/a\1")) == r"/a\1 {project} ${HOME} {}"
