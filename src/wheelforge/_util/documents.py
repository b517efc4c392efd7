"""Read the TOML files that people write into validated models."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from wheelforge.errors import UsageError, unknown

MAX_BYTES = 1 << 20
DocumentT = TypeVar("DocumentT", bound="Document")

_PACKAGED = Path(__file__).parents[1] / "data"
# Holds recipes/, toolchains/ and docker/. An editable install finds them at the top of the checkout.
DATA = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3]


class Document(BaseModel):
    """A table with fixed keys, which may be spelled with hyphens or underscores, in any case."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        known = {(field.alias or name).replace("_", "-") for name, field in cls.model_fields.items()}
        result = {}
        for written, value in table.items():
            key = field_name(written)
            if key.replace("_", "-") not in known:
                raise ValueError(unknown("key", written, sorted(known)))
            if key in result:
                raise ValueError(f"{written!r} is given twice, in two spellings. Keep one.")
            result[key] = value
        return result


class Stored(BaseModel):
    """A JSON object. It keeps the keys that a later release adds, so that this one can write them back."""

    model_config = ConfigDict(frozen=True, defer_build=True, extra="allow")


def field_name(key: str) -> str:
    return key.lower().replace("-", "_")


def read_toml(file: Path, limit: int = MAX_BYTES) -> dict[str, Any]:
    try:
        if file.stat().st_size > limit:
            raise UsageError(
                f"{file} is over the limit of {limit >> 20} MiB. Check that it is the right file."
            )
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise UsageError(f"{file} is nested too deeply. Check that it is the right file.") from error


def check_format(table: Any, known: int, origin: object, *, required: bool = True) -> None:
    """Refuse a newer format. Call this first, since that may have keys that we do not know."""
    found = {field_name(key): table[key] for key in table}.get("format") if isinstance(table, dict) else None
    if isinstance(found, int) and found > known:
        raise UsageError(f"{origin} has format {found}, newer than this wheelforge. Upgrade wheelforge.")
    if required and found != known:
        raise UsageError(f"{origin} must start with the line `format = {known}`.")


def validate(model: type[DocumentT], table: Any, origin: Path | str, folder: Path) -> DocumentT:
    """Check `table`, whose relative paths start from `folder`. Errors name `origin`."""
    try:
        return model.model_validate(table, context=folder)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part).replace("_", "-") for part in first["loc"])
        message = first["msg"].removeprefix("Value error, ")
        if isinstance(first["input"], str) and first["type"] != "value_error":
            message += f", not {first['input']!r}"
        raise UsageError(f"{origin}: {key + ': ' if key else ''}{message}") from error
