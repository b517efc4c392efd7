"""A step of a build, and what it is handed when it runs."""

import dataclasses
import functools
import json
import logging
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Protocol, cast, dataclass_transform

from pydantic import BaseModel

from wheelforge._util.files import copy_files, hashes_under
from wheelforge._util.pins import without_secrets
from wheelforge.engine import keys, logs
from wheelforge.engine.cache import Cache
from wheelforge.engine.processes import Processes
from wheelforge.errors import WheelforgeError
from wheelforge.settings import Settings

_log = logging.getLogger(__name__)


class Progress(Protocol):
    def __call__(self, done: int, total: int, share: float = 0, /) -> None:
        """Report progress. `share` is the part of the time that has passed, where the step can tell."""


class Phase(StrEnum):
    """The kind of work that a step does. Of the steps that are ready, earlier phases start first."""

    IMAGE = "image"
    FETCH = "fetch"
    CORE = "core"
    BIND = "bind"
    AUDIT = "audit"
    PROVE = "prove"


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(dataclasses.field,))
class _Frozen(ABC):  # noqa: B024 (`Step` has the abstract methods)
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)


class Step(_Frozen):
    """A frozen dataclass that turns its fields into a folder in the cache. It needs the steps in them."""

    phase: ClassVar[Phase]
    kind: ClassVar[str]
    compiles: ClassVar[bool] = False
    on_host: ClassVar[bool] = False  # needs the network or the user's files, so never runs in a container
    transient: ClassVar[bool] = False  # its output leaves the cache when the command ends
    gate: ClassVar[bool] = False  # may refuse the whole request, so nothing compiles until it has passed
    # Raise it in a class whose code now makes another output from the same fields and instructions.
    revision: ClassVar[int] = 1

    label: str

    @abstractmethod
    def run(self, job: "Job") -> BaseModel | None:
        """Fill `job.out`, and return any facts for the build record or for later planning."""

    def instructions(self, job: "Job") -> object:
        """The commands and generated files that `run` gives its tools. This must touch no file."""
        return None

    def is_right(self, files: Mapping[str, str]) -> bool:
        """Whether a cached output, given as the hashes of its files, can be this step's."""
        return True

    @functools.cached_property
    def key(self) -> str:
        """A hash of the fields, their files, the instructions and the revision, and of no code."""
        revisions = [vars(each)["revision"] for each in type(self).__mro__ if "revision" in vars(each)]
        covered = [revisions, keys.fields_of(self), self._hashes, outline(self.instructions(SKETCH))]
        return f"{self.kind}-{keys.digest(covered)}"

    def checked_files(self) -> dict[str, str]:
        """The hashes of the files in the fields, which must be as they were when the key was made."""
        if self._hashes_now() != self._hashes:
            raise WheelforgeError("the recipe's files or a model changed during the build. Run it again.")
        return {name: sha256 for hashes in self._hashes for name, sha256 in hashes.items()}

    @functools.cached_property
    def _hashes(self) -> list[dict[str, str]]:
        if missing := [part for part in self.parts() if isinstance(part, Path) and not part.exists()]:
            raise WheelforgeError(f"{missing[0]} is gone, and {self.title} needs it. Put it back.")
        return self._hashes_now()

    def _hashes_now(self) -> list[dict[str, str]]:
        return [hashes_under(part) for part in self.parts() if isinstance(part, Path)]

    @functools.cached_property
    def needs(self) -> list["Step"]:
        return [part for part in self.parts() if isinstance(part, Step)]

    @property
    def title(self) -> str:
        return f"{self.kind} {self.label}"

    def parts(self) -> Iterator[object]:
        """The steps, paths and plain values in the fields, however they are nested."""
        return _leaves([getattr(self, field.name) for field in dataclasses.fields(self)])


def _leaves(values: Iterable[Any]) -> Iterator[object]:
    for value in values:
        if isinstance(value, Mapping):
            yield from _leaves(value.values())
        elif isinstance(value, tuple | list):
            yield from _leaves(value)
        elif hasattr(value, "__dict__") and not isinstance(value, Step | Path):
            yield from _leaves(vars(value).values())
        else:
            yield value


def in_order(goals: Iterable[Step], skip: Callable[[Step], bool] = lambda _: False) -> list[Step]:
    """`goals` and all that they need, each once and after its needs. A skipped step hides its needs."""
    found: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.key not in found and not skip(step):
            for need in step.needs:
                visit(need)
            found[step.key] = step

    for goal in goals:
        visit(goal)
    return list(found.values())


@dataclass(frozen=True)
class Job:
    out: Path  # becomes the cache entry
    work: Path  # scratch, at the same path on every run so that ccache gets hits
    log: Path
    jobs: int
    needs: set[str] | None  # the keys of the only steps whose outputs it may read; None in a sketch
    cache: Cache
    settings: Settings
    processes: Processes
    progress: Progress

    def path(self, step: Step) -> Path:
        assert self.needs is None or step.key in self.needs, f"{step.title} is in no field of this step"
        return self.cache.files(step.key)

    def file(self, step: Step) -> Path:
        """The output of a step that makes one file."""
        (file,) = self.path(step).iterdir()
        return file

    def copy_in(self, path: Path, folder: str = "recipe") -> Path:
        """A copy in the scratch folder: at one path wherever the recipe is, and away from unkeyed files."""
        return copy_files(path, self.work / folder)

    def run(
        self,
        command: Iterable[str | Path],
        env: Mapping[str, str],
        cwd: Path | None = None,
        *,
        cost: int = 0,
        follow: Callable[[str], None] = lambda line: None,
    ) -> list[str]:
        """Run with `env` and nothing of the user's environment, and return the output's lines.

        `cost` is that of all the files that Ninja will build, if known. `follow` sees each line as it comes.
        """
        words = [str(word) for word in command]
        env = {"HOME": str(self.work), "TMPDIR": str(self.work), "LC_ALL": "C.UTF-8", "TZ": "UTC", **env}
        shown = without_secrets(shlex.join(words))
        _log.debug("running %s", shown)
        lines: list[str] = []
        spent = 0
        with self.log.open("a", encoding="utf-8", errors="replace", buffering=1) as log:
            log.write(f"$ {shown}\n")

            def on_line(line: str) -> None:
                nonlocal spent
                line = without_secrets(line)
                log.write(line)
                lines.append(line)
                follow(line)
                if (finished := logs.finished_file(line)) and cost:
                    spent += finished[2]
                    self.progress(finished[0], finished[1], spent / cost)

            status = self.processes.run(words, env, cwd or self.work, on_line)
            log.write(f"[exit status {status}]\n" if status else "")
        if status:
            raise logs.failure(Path(words[0]).name, status, lines)
        return lines


class _Nowhere(PurePosixPath):
    """A path that is spelled alike on every machine, and has nothing in it."""

    def glob(self, pattern: str) -> Iterator[Path]:
        return iter(())


_TOP = cast(Path, _Nowhere("/dev/null"))
_SETTINGS = Settings.model_construct(None, cache=_TOP)
# The job for which instructions are written out for a key.
SKETCH = Job(_TOP / "out", _TOP, _TOP / "log", 1, None, Cache(_TOP), _SETTINGS, Processes(), lambda *_: None)


def outline(instructions: object) -> str:
    """Instructions as text, with their paths in full."""
    return json.dumps(instructions, default=str)
