"""The CPU cores that profiles name."""

import functools

from wheelforge import catalog
from wheelforge.documents import Document, read_toml, validate

FOLDER = catalog.FOLDER / "boards"
ARMV7, ARMV8 = 10, 14  # as the Tag_CPU_arch of an ELF file numbers them


class Core(Document):
    part: int  # Arm's number for it, as in /proc/cpuinfo
    version: int  # of the Arm architecture
    model: dict[str, str]  # QEMU's name for it, by the system's architecture
    extensions: tuple[str, ...] = ()  # beyond ARMv8.0, that 64-bit code tuned for it may use anywhere


@functools.cache
def cores() -> dict[str, Core]:
    file = FOLDER / "cores.toml"
    return {name: validate(Core, table, file, FOLDER) for name, table in read_toml(file).items()}
