"""What an ELF file needs and offers.

It is read as the loader reads it, through its segments. The tables are unpacked with `struct`, because
pyelftools takes most of a second for the symbols of one C++ library.
"""

import functools
import io
import itertools
import mmap
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from elftools.elf.constants import E_FLAGS, P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_D_TAG, ENUM_E_MACHINE, ENUM_P_TYPE_BASE
from elftools.elf.sections import ARMAttributesSection

MAGIC = b"\x7fELF"
HIDDEN_VERSION = 0x8000  # set on a version that new links do not pick
Data = bytes | mmap.mmap

_MACHINES = {number: name for name, number in ENUM_E_MACHINE.items()}
_WORDS = {"EM_AARCH64": b"\2\1", "EM_ARM": b"\1\1", "EM_X86_64": b"\2\1"}  # the class and the byte order
_ET_EXEC, _ET_DYN, _STB_WEAK, _VER_FLG_WEAK = 2, 3, 2, 2
_SHT_DYNSYM, _SHT_ARM_ATTRIBUTES = 11, 0x70000003
# The relocation by which code reaches a thread's variable at a fixed offset.
_FIXED_TLS = {"EM_AARCH64": 1030, "EM_ARM": 19, "EM_X86_64": 18}


class ElfError(ValueError):
    """The file is cut short or damaged."""


class Symbol(NamedTuple):
    name: str
    defined: bool
    weak: bool
    version: str | None
    default: bool
    version_offset: int  # where the file holds this symbol's version index


@dataclass(frozen=True)
class Elf:
    machine: str
    soft_float: bool
    loadable: bool  # not an object file, nor split debugging data
    program: bool
    soname: str | None
    needed: tuple[str, ...]
    needed_versions: dict[str, set[str]]  # by library
    defined_versions: frozenset[str]
    run_paths: tuple[str, ...]
    lends_run_paths: bool  # DT_RPATH serves the libraries that it loads too; DT_RUNPATH does not
    symbols: tuple[Symbol, ...]
    alignment: int  # the least that a segment declares
    page_size: int  # the largest that its segments can be mapped with
    executable_stack: bool
    static_tls: int  # the bytes that it takes of each thread's fixed block
    arm_attributes: dict[str, Any]  # by tag, such as TAG_CPU_ARCH

    @functools.cached_property
    def exports(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self.symbols if symbol.defined)

    @functools.cached_property
    def imports(self) -> dict[str, str | None]:
        """The symbols that it cannot load without, each with its version."""
        return {each.name: each.version for each in self.symbols if not each.defined and not each.weak}


class _Segment(NamedTuple):
    type: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    flags: int
    alignment: int


def parse_elf(data: Data) -> Elf:
    try:
        return _Reader(data).elf()
    except Exception as error:  # damage shows as errors of many kinds, pyelftools' own among them
        raise ElfError(str(error)) from error


def machine_of(start: Data) -> str | None:
    """The machine that a file's first 20 bytes name, or None if it is not ELF."""
    if start[:4] != MAGIC or len(start) < 20:
        return None
    number = int.from_bytes(start[18:20], "big" if start[5] == 2 else "little")
    name = _MACHINES.get(number) if number else None
    if name in _WORDS and start[4:6] != _WORDS[name]:
        return f"{name} with another word size or byte order"
    return name or f"an unknown machine ({number})"


class _Reader:
    def __init__(self, data: Data) -> None:
        self._data, self._wide, self._order = data, data[4] == 2, ">" if data[5] == 2 else "<"
        header = self._at(16, "HH4xWWWI2xHHHH")
        self._type, _, _, segments_at, sections_at, self._flags, size, count, section_size, sections = header
        self._sections = range(sections_at, sections_at + sections * section_size, section_size or 1)
        self._segments = [self._segment(segments_at + number * size) for number in range(count)]
        self._loads = [each for each in self._of("PT_LOAD") if each.memory_size]
        if any(each.file_size and each.offset + each.file_size > len(data) for each in self._loads):
            raise ValueError("a segment lies past the end")
        self._tags: dict[int, list[int]] = defaultdict(list)
        for dynamic in self._of("PT_DYNAMIC"):
            rows = self._table(dynamic.offset, dynamic.file_size, "WW")
            for tag, value in itertools.takewhile(lambda row: row[0], rows):
                self._tags[tag].append(value)
        start = self._place("DT_STRTAB")
        # Latin-1 keeps the offsets, and lets one slice give each name.
        self._strings = data[start : start + sum(self._values("DT_STRSZ"))].decode("latin-1")

    def elf(self) -> Elf:
        machine = str(machine_of(self._data))
        defined, names = dict(self._defined_versions()), {}
        needed_versions: dict[str, set[str]] = defaultdict(set)
        for library, index, name, weak in self._needed_versions():
            names[index] = name
            needed_versions[library] |= set() if weak else {name}
        stack, soname = self._of("PT_GNU_STACK"), self._texts("DT_SONAME")
        run_paths = self._texts("DT_RUNPATH") or self._texts("DT_RPATH")
        return Elf(
            machine=machine,
            soft_float=machine == "EM_ARM" and not self._flags & E_FLAGS.EF_ARM_ABI_FLOAT_HARD,
            loadable=self._type in (_ET_EXEC, _ET_DYN) and all(s.file_size for s in self._of("PT_DYNAMIC")),
            program=self._type == _ET_EXEC or bool(self._of("PT_INTERP") and not soname),
            soname=next(iter(soname), None),
            needed=self._texts("DT_NEEDED"),
            needed_versions=dict(needed_versions),
            defined_versions=frozenset(defined.values()),
            run_paths=tuple(path for paths in run_paths for path in paths.split(":")),
            lends_run_paths=not self._values("DT_RUNPATH"),
            symbols=tuple(self._symbols(defined | names)),
            alignment=min((each.alignment for each in self._loads), default=0),
            page_size=next((1 << bits for bits in range(16, 11, -1) if self._maps_with(1 << bits)), 0),
            # Without this segment, glibc assumes an executable stack everywhere but on aarch64.
            executable_stack=bool(stack[0].flags & P_FLAGS.PF_X) if stack else machine != "EM_AARCH64",
            static_tls=self._static_tls(machine),
            arm_attributes=self._arm_attributes() if machine == "EM_ARM" else {},
        )

    def _layout(self, fields: str) -> str:
        """A struct for the file's byte order. `W` stands for a word of the file's own size."""
        return self._order + fields.replace("W", "Q" if self._wide else "I")

    def _at(self, offset: int, fields: str) -> tuple[int, ...]:
        return struct.unpack_from(self._layout(fields), self._data, offset)

    def _table(self, offset: int, size: int, fields: str) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack(self._layout(fields), self._data[offset : offset + size])

    def _segment(self, offset: int) -> _Segment:
        if not self._wide:
            return _Segment(*self._at(offset, "III4xIIII"))
        kind, flags, *place, alignment = self._at(offset, "IIQQ8xQQQ")
        return _Segment._make([kind, *place, flags, alignment])

    def _of(self, kind: str) -> list[_Segment]:
        return [each for each in self._segments if each.type == ENUM_P_TYPE_BASE[kind]]

    def _values(self, tag: str) -> list[int]:
        return self._tags.get(ENUM_D_TAG[tag], [])

    def _place(self, tag: str) -> int:
        """Where the file holds the table that `tag` points to, or 0."""
        for address, each in itertools.product(self._values(tag), self._loads):
            if each.address <= address < each.address + each.file_size:
                return address - each.address + each.offset
        return 0

    def _string(self, offset: int) -> str:
        text = self._strings[offset : self._strings.index("\0", offset)]
        return text if text.isascii() else text.encode("latin-1").decode(errors="replace")

    def _texts(self, tag: str) -> tuple[str, ...]:
        return tuple(map(self._string, self._values(tag)))

    def _chain(self, offset: int, fields: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Records whose last field is the distance to the next, each with its place."""
        while offset:
            record = self._at(offset, fields)
            yield offset, record[:-1]
            offset = record[-1] and offset + record[-1]

    def _defined_versions(self) -> Iterator[tuple[int, str]]:
        for offset, (index, names_at) in self._chain(self._place("DT_VERDEF"), "4xH6xII"):
            yield index, self._string(*self._at(offset + names_at, "I"))

    def _needed_versions(self) -> Iterator[tuple[str, int, str, bool]]:
        for offset, (library, versions_at) in self._chain(self._place("DT_VERNEED"), "4xIII"):
            for _, (flags, index, name) in self._chain(offset + versions_at, "4xHHII"):
                yield self._string(library), index, self._string(name), bool(flags & _VER_FLG_WEAK)

    def _symbol_count(self) -> int:
        """The number of dynamic symbols, which only the hash tables tell."""
        if place := self._place("DT_HASH"):
            return self._at(place + 4, "I")[0]
        if not (place := self._place("DT_GNU_HASH")):
            return 0
        buckets, first, filter_words = self._at(place, "III")
        place += 16 + filter_words * struct.calcsize(self._layout("W"))
        if (last := max(self._at(place, f"{buckets}I"), default=0)) < first:
            # With nothing to export, GNU ld leaves the table empty. The section's size is all that is left.
            sizes = (self._at(offset, "8xWWWW8xWW") for _, offset in self._sections_of(_SHT_DYNSYM))
            return next((size // entry for *_, size, _, entry in sizes), first)
        while not self._at(place + 4 * (buckets + last - first), "I")[0] & 1:
            last += 1
        return last + 1

    def _symbols(self, version_names: dict[int, str]) -> Iterator[Symbol]:
        count, versions_at = self._symbol_count(), self._place("DT_VERSYM")
        fields = "IBxH16x" if self._wide else "I8xBxH"
        rows = self._table(self._place("DT_SYMTAB"), count * struct.calcsize(self._layout(fields)), fields)
        indexes = self._at(versions_at, f"{count}H") if versions_at else itertools.repeat(0)
        names = {index: name for index, name in version_names.items() if index > 1}
        for number, ((name, info, section), index) in enumerate(zip(rows, indexes, strict=False)):
            if name:
                yield Symbol(
                    self._string(name),
                    section != 0,
                    info >> 4 == _STB_WEAK,
                    names.get(index & ~HIDDEN_VERSION),
                    index < HIDDEN_VERSION,
                    versions_at + 2 * number,
                )

    def _maps_with(self, page: int) -> bool:
        """Whether it loads with this page size: no two segments may share a page."""
        return all((each.address - each.offset) % page == 0 for each in self._loads) and all(
            (low.address + low.memory_size - 1) // page < high.address // page
            or min(low.alignment, high.alignment) >= page  # the linker meant it so
            for low, high in itertools.pairwise(self._loads)
        )

    def _static_tls(self, machine: str) -> int:
        """The bytes of static TLS that it takes. GNU ld does not set DF_STATIC_TLS on ARM."""
        if not (size := sum(each.memory_size for each in self._of("PT_TLS"))):
            return 0
        table, fields, bits = ("DT_RELA", "8xQ8x", 32) if self._wide else ("DT_REL", "4xI", 8)
        rows = set(self._table(self._place(table), sum(self._values(f"{table}SZ")), fields))
        targets = {info >> bits for (info,) in rows if info % (1 << bits) == _FIXED_TLS.get(machine)}
        # A variable of another library, such as errno, takes nothing more.
        entry, section_at = (24, 6) if self._wide else (16, 14)
        start = self._place("DT_SYMTAB") + section_at
        return size * any(not target or self._at(start + target * entry, "H")[0] for target in targets)

    def _sections_of(self, kind: int) -> Iterator[tuple[int, int]]:
        """The number and the place of each header. A file loads without any."""
        for number, offset in enumerate(self._sections):
            if offset + self._sections.step <= len(self._data) and self._at(offset + 4, "I")[0] == kind:
                yield number, offset

    def _arm_attributes(self) -> dict[str, Any]:
        attributes: dict[str, Any] = {}
        for number, _ in self._sections_of(_SHT_ARM_ATTRIBUTES):
            stream: Any = io.BytesIO(self._data) if isinstance(self._data, bytes) else self._data
            section = ELFFile(stream).get_section(number)
            assert isinstance(section, ARMAttributesSection)
            for vendor in section.iter_subsections("aeabi"):
                for scope in vendor.iter_subsubsections("TAG_FILE"):
                    attributes |= {each.tag: each.value for each in scope.iter_attributes()}
        return attributes
