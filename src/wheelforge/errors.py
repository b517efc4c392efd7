"""One family of errors. Each message names the cause and the next step."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

_MAX_CHOICES = 30


class WheelforgeError(Exception):
    """The work could not be done."""

    exit_status = 1


class UsageError(WheelforgeError):
    """A name, value or file from the user is wrong. Raised before any download."""

    exit_status = 2


class CommandError(WheelforgeError):
    """A program that a step ran failed."""

    def __init__(self, message: str, status: int, *, disk_full: bool) -> None:
        super().__init__(message)
        self.status = status
        self.disk_full = disk_full


class StepError(WheelforgeError):
    """One step of a build failed."""

    def __init__(self, step: str, cause: str, log: Path | None) -> None:
        super().__init__(f"{step} failed: {cause}" + (f"\nFull log: {log}" if log else ""))
        self.step = step
        self.cause = cause
        self.log = log


@contextlib.contextmanager
def cannot(action: str, advice: str, kind: type[WheelforgeError] = UsageError) -> Iterator[None]:
    """Turn an OSError into "Cannot ACTION: its reason. ADVICE". "read" alone gets the file's name."""
    try:
        yield
    except OSError as error:
        what = f"read {error.filename or 'a file'}" if action == "read" else action
        raise kind(f"Cannot {what}: {error.strerror or error}. {advice}") from error


def unknown(what: str, value: str, known: Iterable[str]) -> str:
    """The message for a wrong name, with the nearest right one."""
    names = list(known)
    nearest = difflib.get_close_matches(value.lower(), names, n=1, cutoff=0.4)
    choices = ", ".join(names[:_MAX_CHOICES]) + (", ..." if names[_MAX_CHOICES:] else ".")
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {value!r}.{guess} Choose from: {choices}"


def other_versions(version: str, known: Sequence[str]) -> str:
    """The way out of a version that cannot be had."""
    return f"The nearest is {nearest_version(version, known)}. Choose from: {', '.join(known)}."


def nearest_version(version: str, known: Sequence[str]) -> str:
    def distance(other: str) -> list[int]:
        pairs = zip(re.findall(r"\d{1,9}", version), re.findall(r"\d+", other), strict=False)
        # YAML and spreadsheets turn 3.10 into 3.1.
        return [] if other == f"{version}0" else [abs(int(asked) - int(had)) for asked, had in pairs]

    return min(reversed(known), key=distance)


def causes(error: BaseException) -> list[BaseException]:
    """The error, then each that led to it."""
    cause = error.__cause__ or error.__context__
    return [error, *causes(cause)] if cause else [error]


def root_cause(error: BaseException) -> BaseException:
    return causes(error)[-1]
