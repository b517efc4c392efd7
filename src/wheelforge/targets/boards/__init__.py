"""Board profiles, and the CPU cores that they name. docs/boards.md describes each key."""

import functools
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from packaging.version import Version
from pydantic import AfterValidator, BeforeValidator, ValidationInfo, model_validator

from wheelforge._util.documents import Document, read_toml, validate
from wheelforge._util.versions import numbers
from wheelforge.errors import unknown
from wheelforge.inputs import catalog
from wheelforge.settings import split_list
from wheelforge.targets.libc import GLIBC, MUSL, Libc
from wheelforge.targets.target import Target, spellings, targets

FORMAT = 1
NO_STACK = "none"
FOLDER = catalog.FOLDER / "boards"


class CpuCore(Document):
    part: int  # Arm's number for it, as in /proc/cpuinfo
    version: int  # of the Arm architecture
    model: dict[str, str]  # QEMU's name for it, by the system's architecture
    extensions: tuple[str, ...] = ()  # beyond ARMv8.0, that 64-bit code tuned for it may use anywhere


@functools.cache
def cores() -> dict[str, CpuCore]:
    file = FOLDER / "cores.toml"
    return {name: validate(CpuCore, table, file, FOLDER) for name, table in read_toml(file).items()}


def _one_of(what: str, value: str, names: dict[str, str]) -> str:
    if (spelling := value.strip().lower()) not in names:
        raise ValueError(unknown(what, value, names))
    return names[spelling]


def _architecture(value: str) -> str:
    return _one_of("architecture", value, {name: each.name for name, each in spellings(targets()).items()})


def _release(pattern: str, example: str) -> BeforeValidator:
    """A validator for a version, which keeps the pattern's first group."""

    def check(value: Any) -> str:
        # Unquoted, 3.10 would be read as 3.1.
        if not (isinstance(value, str) and (found := re.fullmatch(pattern, value.strip(), re.IGNORECASE))):
            raise ValueError(f'Give a version in quotes, such as "{example}", not {value!r}.')
        return found[1].lower()

    return BeforeValidator(check)


def _page_size(size: int) -> int:
    if size < 4096 or size.bit_count() != 1:
        raise ValueError("Give it in bytes, as `getconf PAGESIZE` prints it: 4096, 16384 or 65536.")
    return size


def _beside_profile(path: Path, info: ValidationInfo) -> Path:
    return info.context / path if isinstance(info.context, Path) else path


_Words = Annotated[tuple[str, ...], BeforeValidator(split_list)]
_PackageVersion = Annotated[str, AfterValidator(lambda text: str(Version(text)))]


class Delegate(Document):
    """A vendor's library that a runtime opens by name, or one that such a library needs."""

    path: str | None = None
    machine: str | None = None  # as ELF names it, such as EM_AARCH64
    needs: _Words | None = None
    symbols: _Words | None = None  # those that it has, of the ones that runtimes look up


class Board(Document):
    """A board's profile. A fact that is not known is None."""

    format: int = FORMAT
    name: str
    description: str = ""
    arch: Annotated[str, AfterValidator(_architecture)]  # of the system, whatever the kernel is
    kernel: str | None = None  # what `uname -m` says
    cpu: Annotated[str, AfterValidator(lambda v: _one_of("CPU", v, {n: n for n in cores()}))] | None = None
    features: Annotated[_Words, AfterValidator(lambda words: tuple(map(str.lower, words)))] | None = None
    page_size: Annotated[int, AfterValidator(_page_size)] | None = None
    glibc: Annotated[str, _release(r"(2\.\d{1,3})(\.\d+)?", "2.36")] | None = None
    musl: Annotated[str, _release(r"(1(\.\d{1,3})?)(\.\d+)?", "1.2")] | None = None
    libstdcxx: Annotated[str, _release(r"(?:GLIBCXX_)?(3\.4\.\d{1,3})", "3.4.30")] | None = None
    time_bits: Literal[32, 64] | None = None  # of time_t in a 32-bit system's own libraries
    python: Annotated[str, _release(r"(3\.\d{1,2})(\.\d+)?", "3.11")] | None = None
    pip: _PackageVersion | None = None
    numpy: _PackageVersion | None = None
    # As much of the release as is known, such as "10" or "10_01_00_02"; or NO_STACK.
    tidl: Annotated[str, _release(rf"({NO_STACK}|\d\d?([._]\d\d?){{0,3}})", "10_01_00_02")] | None = None
    root: Annotated[Path, AfterValidator(_beside_profile)] | None = None  # a copy of its files, here
    libraries: _Words | None = None  # all that the loader finds by name
    delegates: dict[str, Delegate] = {}
    runtimes: dict[str, str] = {}  # installed distributions, by import name
    packages: dict[str, _PackageVersion] = {}  # the versions of the other installed distributions

    @model_validator(mode="after")
    def _facts_agree(self) -> Self:
        if self.glibc and self.musl:
            raise ValueError("A system has glibc or musl. Keep one.")
        if self.cpu and {self.arch, self.target.arch}.isdisjoint(cores()[self.cpu].model):
            raise ValueError(f"A {self.cpu} cannot run an {self.arch} system. Correct `cpu` or `arch`.")
        return self

    @property
    def target(self) -> Target:
        """The target of its architecture and libc, which stands for all such boards, or the nearest."""
        plain = targets()[self.arch]
        same_machine = [each for each in targets().values() if each.machine == plain.machine]
        return next((each for each in same_machine if each.libc == self.libc), plain)

    @property
    def own_target(self) -> Target:
        """`target`, narrowed to this board's CPU, and tuned for it where that gains."""
        target, cpu = self.target, self.qemu_cpu
        if not cpu:
            return target
        if not (target.tuned_flags and set(target.tuned_features) <= set(self.features or ())):
            return target.model_copy(update={"cpu": cpu})
        flags = tuple(flag.format(cpu=cpu) for flag in target.tuned_flags)
        return target.model_copy(update={"cpu": cpu, "cpu_flags": flags, "portable": False})

    @property
    def libc(self) -> Libc | None:
        return MUSL if self.musl else GLIBC if self.glibc else None

    @property
    def libc_version(self) -> str | None:
        return self.musl or self.glibc

    @property
    def qemu_cpu(self) -> str | None:
        """QEMU's name for the core, or for the nearest that it has and that can do no more."""
        return self.cpu and cores()[self.cpu].model.get(self.arch)

    @property
    def summary(self) -> str:
        libc = (self.libc or self.target.libc).name, self.libc_version
        facts = [("CPU", self.cpu), libc, ("Python", self.python), ("NumPy", self.numpy)]
        return ", ".join([self.arch, *(f"{name} {value or 'not known'}" for name, value in facts)])

    @property
    def stacks(self) -> dict[str, str | None]:
        """The release of each vendor's stack that a profile can name, by the variant that is built for it."""
        return {"tidl": self.tidl}

    def describe_stack(self, name: str) -> str:
        own = self.stacks[name]
        return f"no {name.upper()}" if own == NO_STACK else f"{name.upper()} {own}"

    def has_release(self, stack: str, release: str) -> bool | None:
        """Whether `release`, with dots or underscores, is the board's. None if it may be."""
        if self.stacks.get(stack) is None:
            return None
        own, other = numbers(self.stacks[stack] or ""), numbers(release)
        if not own or any(mine != theirs for mine, theirs in zip(own, other, strict=False)):
            return False
        return True if len(own) == len(other) == 4 else None
