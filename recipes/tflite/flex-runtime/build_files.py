"""Read file lists from TensorFlow's BUILD files, as for a mobile platform, with no Bazel."""

import fnmatch
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# From 2.15 on, parts of TensorFlow are repositories of their own, inside its tree.
REPOSITORIES = {"xla": "third_party/xla/", "tsl": "third_party/xla/third_party/tsl/"}
Rules = dict[str, dict[str, Any]]


class _Macro(list[Any]):
    """Stands for all that .bzl files define: an empty list that takes any use, and notes the rules."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def __call__(self, *arguments: Any, **keywords: Any) -> "_Macro":
        if "name" in keywords:
            self.rules[keywords["name"]] = keywords
        return self

    def __getattr__(self, name: str) -> "_Macro":
        return self

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    def __add__(self, other: Any) -> Any:
        return other

    __radd__ = __iadd__ = __add__


class _Package(dict[str, Any]):
    """A BUILD file's names. Starlark is close enough to Python to run as it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.macro = _Macro({})
        super().__init__(
            glob=self._glob,
            select=lambda cases, **_: cases.get("//conditions:default", self.macro),
            if_mobile=lambda yes, no=None: yes,
        )
        exec((folder / "BUILD").read_text(encoding="utf-8"), self)

    def __missing__(self, name: str) -> Any:
        return self["__builtins__"].get(name, self.macro)

    def _glob(self, include: list[str], exclude: list[str] | None = None, **_: Any) -> list[str]:
        found = {
            file.relative_to(self.folder).as_posix() for each in include for file in self.folder.glob(each)
        }
        patterns = [each.removeprefix("**/") for each in exclude or []]
        return sorted(name for name in found if not any(fnmatch.fnmatch(name, each) for each in patterns))


@functools.cache
def rules(source: Path, package: str) -> Rules:
    return _Package(source / package).macro.rules if (source / package / "BUILD").exists() else {}


def files(source: Path, label: str, package: str = "") -> Iterator[str]:
    """The paths in `source` that a label comes to, through file groups and aliases."""
    if "//" in label:
        repository, _, path = label.partition("//")
        own = max((top for top in ("", *REPOSITORIES.values()) if package.startswith(top)), key=len)
        top = REPOSITORIES.get(repository[1:], repository) if repository else own
        folder, _, name = path.partition(":")
        package, name = top + folder, name or folder.rpartition("/")[2]
    else:
        name = label.removeprefix(":")
    if (source / package / name).is_file():
        yield f"{package}/{name}"
    elif rule := rules(source, package).get(name):
        for each in [rule["actual"]] if "actual" in rule else rule.get("srcs", []):
            yield from files(source, each, package)
