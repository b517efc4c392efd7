"""Settings, strongest first: argument, WHEELFORGE_<NAME>, wheelforge.toml or [tool.wheelforge], default."""

import os
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from wheelforge._util.documents import Document, field_name, read_toml, validate
from wheelforge._util.pins import split_url
from wheelforge.errors import UsageError, unknown

MATRIX = "matrix"  # the one table in the file that is not a setting


def split_list(value: Any) -> Any:
    """Split a list that was typed as one string, with commas or spaces between the items."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _url(value: str) -> str:
    return split_url(value).geturl()


def _cache_url(value: str) -> str:
    parts = split_url(value, ("http", "https", "grpc", "grpcs"))
    if re.search(r"\s", unquote(parts.netloc)):
        raise ValueError("Bazel can take no space in a password.")
    return parts.geturl()


def _not_empty(value: Any) -> Any:
    if value == "":  # as a path, it would be the current folder
        raise ValueError("Give a folder. If it comes from a variable, check that it is set.")
    return value


def _expand(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError as error:
        raise ValueError(f"{path} starts at a home folder that does not exist.") from error


def _runner(name: str) -> str:
    if name.lower() not in (known := ("auto", "local", "docker")):
        raise ValueError(unknown("runner", name, known))
    return name.lower()


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Give a number.")
    return value


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


_Folder = Annotated[Path, BeforeValidator(_not_empty), AfterValidator(_expand)]
_Url = Annotated[str, AfterValidator(_url)]


def _system_package(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", plain := name.strip().lower().partition(":")[0]):
        raise ValueError(f"{name!r} is not the name of a Debian package. Give one such as libyaml-dev.")
    return plain


class PackageKeys(Document):
    """What a Python package needs beyond its own files. docs/projects.md describes each key."""

    system_packages: Annotated[
        tuple[Annotated[str, AfterValidator(_system_package)], ...], BeforeValidator(split_list)
    ] = ()
    board_libraries: Annotated[tuple[str, ...], BeforeValidator(split_list)] = ()
    needs_hardware: bool = False


class Settings(PackageKeys):
    """All the settings. docs/build.md describes each one."""

    cache: Annotated[_Folder, AfterValidator(Path.resolve)] = Field(
        default_factory=lambda: platformdirs.user_cache_path("wheelforge"), validate_default=True
    )
    out: _Folder = Path("dist")
    jobs: Annotated[PositiveInt, BeforeValidator(_not_boolean)] | None = None
    offline: bool = False
    runner: Annotated[str, AfterValidator(_runner)] = "auto"
    base_image: str = "debian:trixie-slim"
    docker_network: str | None = None
    debian_mirror: Annotated[tuple[_Url, ...], BeforeValidator(split_list)] = ()
    debian_snapshot: _Url | None = None
    conda_channel: _Url | None = None
    pypi_index: _Url | None = None
    source_mirror: Annotated[tuple[_Url, ...], BeforeValidator(split_list)] = ()
    from_: Annotated[str, BeforeValidator(_path_as_text)] | None = Field(default=None, alias="from")
    remote_cache: _Url | None = None
    bazel_disk_cache: Annotated[_Folder, AfterValidator(Path.resolve)] | None = None
    bazel_remote_cache: Annotated[str, AfterValidator(_cache_url)] | None = None


def settings_file(folder: Path = Path()) -> tuple[str, dict[str, Any]]:
    """The name and the table of a folder's file. Without one, the table is empty."""
    if (file := folder / "pyproject.toml").exists() and not (folder / "wheelforge.toml").exists():
        origin, tools = f"{file} [tool.wheelforge]", read_toml(file).get("tool", {})
        if not isinstance(tools, dict) or not isinstance(table := tools.get("wheelforge", {}), dict):
            raise UsageError(f"{origin} must be a table.")
        return origin, table
    file = folder / "wheelforge.toml"
    return str(file), read_toml(file) if file.exists() else {}


def load_settings(**arguments: Any) -> Settings:
    """Merge all the layers. An argument of None counts as not given."""
    origin, table = settings_file()
    layers = [(origin, {key: value for key, value in table.items() if field_name(key) != MATRIX})]
    for name in (field.alias or name for name, field in Settings.model_fields.items()):
        if value := os.environ.get(variable := f"WHEELFORGE_{name.upper()}", "").strip():
            layers.append((variable, {name: value}))
    # `from` is a keyword, so Python spells it `from_`.
    given = {name.rstrip("_"): value for name, value in arguments.items() if value is not None}
    layers.append(("Bad value", given))

    merged: dict[str, Any] = {}
    for origin, table in layers:
        merged |= validate(Settings, table, origin, Path()).model_dump(exclude_unset=True, by_alias=True)
    return Settings(**merged)
