"""The reader, against pyelftools, which goes through the sections instead."""

import pytest
from elftools.elf.elffile import ELFFile

import pinned
from wheelforge._util.elf import ElfError, parse_elf
from wheelforge.inputs.unpack import Tree

pytestmark = pytest.mark.toolchain


def libm(arch):
    return next(pinned.folder_of(Tree.named(f"sysroot-{arch}")).glob("lib/*/libm.so.6"))


@pytest.mark.parametrize("arch", ["aarch64", "armhf", "x86_64"])
def test_it_agrees_with_pyelftools(arch):
    found = parse_elf(libm(arch).read_bytes())
    with libm(arch).open("rb") as stream:
        section = ELFFile(stream).get_section_by_name
        assert [(each.name, each.defined, each.weak) for each in found.symbols] == [
            (each.name, each["st_shndx"] != "SHN_UNDEF", each["st_info"]["bind"] == "STB_WEAK")
            for each in section(".dynsym").iter_symbols()
            if each.name
        ]
        assert found.needed == tuple(tag.needed for tag in section(".dynamic").iter_tags("DT_NEEDED"))
        assert found.needed_versions == {
            library.name: {each.name for each in versions}
            for library, versions in section(".gnu.version_r").iter_versions()
        }
    assert ("GLIBC_2.29", True) in [
        (each.version, each.default) for each in found.symbols if each.name == "exp"
    ]


def test_sections_are_not_needed_but_segments_are():
    data = libm("aarch64").read_bytes()
    assert parse_elf(data[:-1000]) == parse_elf(data)
    for size in (4, 30, 100, 5000, len(data) // 2):
        with pytest.raises(ElfError):
            parse_elf(data[:size])
