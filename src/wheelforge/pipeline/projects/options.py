"""cibuildwheel's options for one build. It has no stable API, so a test compares this with it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from wheelforge.errors import UsageError
from wheelforge.targets.tags import matches

HONOURED = (
    *("build", "skip", "environment", "environment-pass", "config-settings"),
    *("test-command", "test-requires", "test-extras", "test-groups", "test-sources", "test-environment"),
    *("test-skip", "before-all", "before-build", "before-test"),
)
_GLOBAL = ("build", "skip", "test-skip")  # these have no CIBW_*_LINUX
_STRUCTURE = ("select", "inherit", "overrides", "linux", "macos", "windows", "android", "ios", "pyodide")
_ELSEWHERE = re.compile(r"CIBW_\w+_(MACOS|WINDOWS|ANDROID|IOS|PYODIDE)")
_COMMANDS = ("test-command", "before-all", "before-build", "before-test")
_SEPARATORS = dict.fromkeys(_COMMANDS, " && ") | {"test-extras": ","}
_INHERIT = "CIBW_INHERIT"
_ENVIRONMENTS = ("environment", "test-environment")


@dataclass(frozen=True)
class Cibuildwheel:
    table: Mapping[str, Any]
    environ: Mapping[str, str]
    identifier: str

    def text(self, name: str) -> str:
        """The option as it would be spelled in its CIBW_ variable."""
        result = ""
        for value, rule in self._layers(name):
            text = _spell(name, value)
            parts = {"none": [text], "append": [result, text], "prepend": [text, result]}.get(str(rule))
            if parts is None:
                raise _bad("inherit", f"give {name} none, append or prepend, not {rule!r}")
            if name == "config-settings" and len(parts) > 1:  # later keys replace earlier ones
                parts = [_spell(name, _settings(parts[0]) | _settings(parts[1]))]
            result = _SEPARATORS.get(name, " ").join(filter(None, parts))
        return result

    def words(self, name: str) -> tuple[str, ...]:
        return tuple(_split(name, self.text(name)))

    def assignments(self, name: str) -> str:
        """Shell code, in which `$NAME` and `$(command)` are yet to be expanded."""
        text = self.text(name)
        if not all(re.match(r"[A-Za-z_]\w*=", word) for word in _split(name, re.sub(r"\$\(.*?\)", "", text))):
            raise _bad(name, 'write it as NAME="value" pairs, or as a table')
        return text

    def hooks(self, *names: str) -> dict[str, str]:
        return {name: command for name in names if (command := self.text(name).strip())}

    @property
    def is_selected(self) -> bool:
        wanted, skipped = self.text("build") or "*", self.text("skip")
        return matches(self.identifier, [wanted]) and not matches(self.identifier, [skipped])

    @property
    def skips_tests(self) -> bool:
        return matches(self.identifier, [self.text("test-skip")])

    @property
    def passed(self) -> dict[str, str]:
        """The only variables of the user's environment that the project sees."""
        return {name: self.environ[name] for name in self.words("environment-pass") if name in self.environ}

    @property
    def config_settings(self) -> dict[str, list[str]]:
        return _settings(self.text("config-settings"))

    @property
    def not_honoured(self) -> list[str]:
        """The keys and variables that cibuildwheel would heed for this build, and we do not."""
        keys = [key for table in self._tables() for key in table if key not in (*HONOURED, *_STRUCTURE)]
        known = {variable for name in HONOURED for variable in _variables(name)} | {_INHERIT}
        others = [name for name in self.environ if name.startswith("CIBW_") and name not in known]
        return keys + [name for name in others if not _ELSEWHERE.fullmatch(name)]

    def _tables(self) -> Iterator[Mapping[str, Any]]:
        """The tables that apply to this build, weakest first."""
        linux, overrides = self.table.get("linux", {}), self.table.get("overrides", [])
        if not isinstance(linux, dict):
            raise _bad("linux", "write it as [tool.cibuildwheel.linux]")
        if not (isinstance(overrides, list) and all(isinstance(each, dict) for each in overrides)):
            raise _bad("overrides", "write each as [[tool.cibuildwheel.overrides]]")
        yield from (self.table, linux)
        for override in overrides:
            if not override.get("select"):
                raise _bad("overrides", "give each a `select`")
            if matches(self.identifier, [_spell("select", override["select"])]):
                yield override

    def _layers(self, name: str) -> Iterator[tuple[object, object]]:
        """Each value with its rule for the one before it."""
        for table in self._tables():
            if name in table and not (name in _GLOBAL and "select" in table):
                yield table[name], _rules(table.get("inherit", {})).get(name, "none")
        for variable, key in zip(_variables(name), (name, f"{name}-linux"), strict=False):
            if variable in self.environ:
                yield self.environ[variable], _rules(self.environ.get(_INHERIT, "")).get(key, "none")


def _rules(inherit: object) -> Mapping[str, object]:
    """The rule for each option, from a table or from text such as `before-all; environment: prepend`."""
    if isinstance(inherit, dict):
        return inherit
    if not isinstance(inherit, str):
        raise _bad("inherit", 'write it as text or as a table, such as inherit.environment = "append"')
    rules: dict[str, str] = {}
    for names, _, rule in (field.partition(":") for field in inherit.split(";")):
        rules |= dict.fromkeys(_split("inherit", names), " ".join(_split("inherit", rule)) or "append")
    return rules


def _variables(name: str) -> list[str]:
    variable = f"CIBW_{name.upper().replace('-', '_')}"
    return [variable] if name in _GLOBAL else [variable, f"{variable}_LINUX"]


def _spell(name: str, value: object) -> str:
    match value:
        case str():
            text = value
        case dict() if name in _ENVIRONMENTS:
            text = " ".join(f'{key}="{each}"' for key, each in value.items())
        case dict() if name == "config-settings":
            lists = {key: each if isinstance(each, list) else [each] for key, each in value.items()}
            text = shlex.join(f"{key}={item}" for key, items in lists.items() for item in items)
        case list() if name in ("test-requires", "test-sources"):
            text = shlex.join(map(str, value))
        case list() if name not in (*_ENVIRONMENTS, "config-settings"):
            text = _SEPARATORS.get(name, " ").join(map(str, value))
        case _:
            raise _bad(name, f"give text, not a value of the type {type(value).__name__}")
    if "\0" in text:
        raise _bad(name, "remove the NUL character")
    return text


def _settings(text: str) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for key, _, value in (word.partition("=") for word in _split("config-settings", text)):
        settings.setdefault(key, []).append(value)
    return settings


def _split(name: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise _bad(name, "close its quotes") from error


def _bad(name: str, advice: str) -> UsageError:
    """The error for a bad option. It never quotes the value, which may be a secret."""
    return UsageError(f"cibuildwheel's option `{name}` cannot be read: {advice}.")
