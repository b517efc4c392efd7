"""The CPU cores that profiles name."""

import functools

from wheelforge._util.documents import Document, read_toml, validate
from wheelforge.inputs import catalog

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
