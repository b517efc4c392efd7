"""Say which of a wheel's modules its proof imports."""

from pathlib import Path

from wheelforge.audit.contents import read_package


def modules_in(wheel: Path) -> list[str]:
    """Its extensions, since tests may pass on a fallback in Python. With none, its packages."""
    contents = read_package(wheel)
    extensions = [
        name for name, elf in contents.binaries.items() if f"PyInit_{_parts(name)[-1]}" in elf.exports
    ]
    tops = [name for name in contents.names if name.endswith(".py") and len(_parts(name)) == 1]
    found = map(_parts, extensions or tops)
    return sorted(".".join(parts) for parts in found if all(map(str.isidentifier, parts)))


def _parts(file: str) -> list[str]:
    *packages, name = file.split("/")
    stem = name.partition(".")[0]
    return packages if stem == "__init__" and packages else [*packages, stem]
