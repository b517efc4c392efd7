"""A step of a build, and what it is handed when it runs."""

import dataclasses
import functools
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar, Protocol

from wheelforge import keys, logs, ninja
from wheelforge.cache import Cache
from wheelforge.errors import CommandError, WheelforgeError
from wheelforge.pins import without_secrets
from wheelforge.processes import Processes
from wheelforge.settings import Settings

Facts = dict[str, Any]


class Progress(Protocol):
    def __call__(self, done: int, total: int, share: float = 0, /) -> None:
        """`share` is the part of the time that has passed, where the step can tell."""


class Phase(StrEnum):
    """In order. A phase starts when the one before it has ended."""

    IMAGE = "image"
    FETCH = "fetch"
    CORE = "core"
    BIND = "bind"
    AUDIT = "audit"
    PROVE = "prove"


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """Turns its fields into a folder in the cache. It needs the steps that its fields hold."""

    phase: ClassVar[Phase]
    kind: ClassVar[str]
    compiles: ClassVar[bool] = False
    uses: ClassVar[tuple[str, ...]] = ()  # modules outside its own package that shape its output
    on_host: ClassVar[bool] = False  # needs the network or the user's files, so never runs in a container

    label: str

    @abstractmethod
    def run(self, job: "Job") -> Facts:
        """Fill `job.out`, and return facts for the build record."""

    @functools.cached_property
    def key(self) -> str:
        return self._key_now()

    def _key_now(self) -> str:
        return f"{self.kind}-{keys.digest(keys.describe(self))}"

    def checked_files(self) -> dict[str, str]:
        """The hashes of the files in the fields, which must be as they were when the key was made."""
        paths = [part for part in self.parts() if isinstance(part, Path)]
        if paths and self._key_now() != self.key:
            raise WheelforgeError("the recipe's files or a model changed during the build. Run it again.")
        return {name: sha256 for path in paths for name, sha256 in keys.hashes_under(path).items()}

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
    inputs: Mapping[str, Path]  # the outputs of the steps that this one needs, by key
    cache: Cache
    settings: Settings
    processes: Processes
    progress: Progress

    def path(self, step: Step) -> Path:
        return self.inputs[step.key]

    def file(self, step: Step) -> Path:
        """The output of a step that makes one file."""
        (file,) = self.path(step).iterdir()
        return file

    def copy_in(self, path: Path, folder: str = "recipe") -> Path:
        """A copy in the scratch folder: at one path wherever the recipe is, and away from unkeyed files."""
        return keys.copy_files(path, self.work / folder)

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
        lines: list[str] = []
        spent = 0
        with self.log.open("a", encoding="utf-8", errors="replace", buffering=1) as log:
            log.write(f"$ {without_secrets(shlex.join(words))}\n")

            def on_line(line: str) -> None:
                nonlocal spent
                line = without_secrets(line)
                log.write(line)
                lines.append(line)
                follow(line)
                if (finished := ninja.parse(line)) and cost:
                    spent += finished[2]
                    self.progress(finished[0], finished[1], spent / cost)

            status = self.processes.run(words, env, cwd or self.work, on_line)
        if status:
            raise CommandError(logs.explain(Path(words[0]).name, status, lines), status)
        return lines
