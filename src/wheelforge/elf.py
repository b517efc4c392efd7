"""What an ELF file needs and offers."""

from dataclasses import dataclass
from typing import IO

from elftools.elf.constants import E_FLAGS, P_FLAGS
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection, GNUVerNeedSection, GNUVerSymSection
from elftools.elf.sections import SymbolTableSection

MAGIC = b"\x7fELF"
HIDDEN_VERSION = 0x8000  # set on a version that new links do not pick


@dataclass(frozen=True)
class Symbol:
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
    soname: str | None
    needed: tuple[str, ...]
    needed_versions: dict[str, set[str]]  # by library
    run_paths: tuple[str, ...]
    symbols: tuple[Symbol, ...]
    page_size: int  # the largest that its segments can be mapped with
    executable_stack: bool


def read_elf(stream: IO[bytes]) -> Elf:
    elf = ELFFile(stream)
    tags: dict[str, list[str]] = {"needed": [], "soname": [], "rpath": [], "runpath": []}
    version_names: dict[int, str] = {}
    needed_versions: dict[str, set[str]] = {}
    for section in elf.iter_sections():
        if isinstance(section, DynamicSection):
            for tag in section.iter_tags():
                if (name := tag["d_tag"]) in ("DT_NEEDED", "DT_SONAME", "DT_RPATH", "DT_RUNPATH"):
                    tags[name[3:].lower()].append(getattr(tag, name[3:].lower()))
        elif isinstance(section, GNUVerDefSection):
            version_names |= {
                version["vd_ndx"]: next(names).name for version, names in section.iter_versions()
            }
        elif isinstance(section, GNUVerNeedSection):
            for library, versions in section.iter_versions():
                by_index = {version["vna_other"]: version.name for version in versions}
                needed_versions[str(library.name)] = set(by_index.values())
                version_names |= by_index
    stack = next(elf.iter_segments("PT_GNU_STACK"), None)
    machine = str(elf["e_machine"])
    return Elf(
        machine=machine,
        soft_float=machine == "EM_ARM" and not elf["e_flags"] & E_FLAGS.EF_ARM_ABI_FLOAT_HARD,
        soname=next(iter(tags["soname"]), None),
        needed=tuple(tags["needed"]),
        needed_versions=needed_versions,
        run_paths=tuple(path for paths in tags["rpath"] + tags["runpath"] for path in paths.split(":")),
        symbols=_symbols(elf, version_names),
        page_size=min((segment["p_align"] for segment in elf.iter_segments("PT_LOAD")), default=0),
        # Without this segment, glibc assumes an executable stack everywhere but on aarch64.
        executable_stack=bool(stack["p_flags"] & P_FLAGS.PF_X) if stack else machine != "EM_AARCH64",
    )


def _symbols(elf: ELFFile, version_names: dict[int, str]) -> tuple[Symbol, ...]:
    table, versions = elf.get_section_by_name(".dynsym"), elf.get_section_by_name(".gnu.version")
    if not isinstance(table, SymbolTableSection):
        return ()
    indexes, offset = (
        (versions.data(), versions["sh_offset"]) if isinstance(versions, GNUVerSymSection) else (b"", 0)
    )
    symbols = []
    for number, symbol in enumerate(table.iter_symbols()):
        index = int.from_bytes(indexes[2 * number : 2 * number + 2], "little")
        if symbol.name:
            symbols.append(
                Symbol(
                    name=symbol.name,
                    defined=symbol["st_shndx"] != "SHN_UNDEF",
                    weak=symbol["st_info"]["bind"] == "STB_WEAK",
                    version=version_names.get(index & ~HIDDEN_VERSION) if index > 1 else None,
                    default=not index & HIDDEN_VERSION,
                    version_offset=offset + 2 * number,
                )
            )
    return tuple(symbols)
