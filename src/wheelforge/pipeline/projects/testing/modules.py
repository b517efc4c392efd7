"""Say which of a wheel's modules its proof imports."""

from pathlib import Path

from wheelforge.verify.audit.contents import is_module, module_parts, read_package


def modules_in(wheel: Path) -> list[str]:
    """Its extensions, since tests may pass on a fallback in Python. With none, its packages."""
    contents = read_package(wheel)
    extensions = [name for name, elf in contents.binaries.items() if is_module(name, elf)]
    tops = [name for name in contents.names if name.endswith(".py") and len(module_parts(name)) == 1]
    found = map(module_parts, extensions or tops)
    return sorted(".".join(parts) for parts in found if all(map(str.isidentifier, parts)))
