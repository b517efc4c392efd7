"""Decide whether binaries load on every system that a target stands for, without running them."""

import functools
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import WheelPolicies

from wheelforge.catalog import Target
from wheelforge.elf import Elf, read_elf

_PYTHON_API = ("Py", "_Py")


@dataclass(frozen=True)
class Analysis:
    platform: str  # the oldest manylinux tag that the binaries meet
    faults: list[str]


def analyse(binaries: Mapping[str, Elf], target: Target, sysroot: Path, *, in_python: bool) -> Analysis:
    """`binaries` are by path in their package. With `in_python`, an interpreter will load them."""
    policies = WheelPolicies(libc=Libc.GLIBC, arch=Architecture(target.machine))
    floor = policies.get_policy_by_name(f"manylinux_{target.glibc.replace('.', '_')}_{target.machine}")
    faults = [] if binaries else ["It holds no binary. Check the install rules of the recipe."]
    versions: dict[str, set[str]] = defaultdict(set)
    for path, elf in binaries.items():
        if elf.machine != target.elf_machine or elf.soft_float:
            found = elf.machine + (" with soft float" if elf.soft_float else "")
            faults.append(
                f"{path} is built for {found}, not {target.name}. Build it with the given toolchain."
            )
            continue
        problems = list(_loader_faults(elf, target))
        offered: set[str] = set()
        for name in elf.needed:
            if bundled := _bundled(name, path, binaries):
                offered |= _exports(bundled)
            elif name in floor.whitelist or name.startswith("ld-linux"):
                offered |= _system_exports(sysroot, target.triple, name)
                for version in sorted(elf.needed_versions.get(name, ())):
                    versions[name].add(version)
                    if policies.versioned_symbols_policy({name: {version}}) < floor:
                        problems.append(f"needs {version}, newer than {floor.name} allows. Avoid that call.")
            else:
                problems.append(
                    f"needs {name}, which is not bundled and not on every system. Link it statically."
                )
        if missing := _undefined(elf, offered, in_python):
            listed = ", ".join(missing[:5]) + (f" and {len(missing) - 5} more" if missing[5:] else "")
            problems.append(f"has undefined symbols: {listed}. Add the file or library that defines them.")
        faults += [f"{path} {problem}" for problem in problems]
    by_version = policies.versioned_symbols_policy(versions)
    # Older policies allow fewer libraries.
    libraries = {name for elf in binaries.values() for name in elf.needed} & floor.whitelist
    by_library = max(policy for policy in policies if libraries <= policy.whitelist)
    return Analysis(min(by_version, by_library).name, faults)


def _loader_faults(elf: Elf, target: Target) -> Iterator[str]:
    if elf.page_size < target.page_size:
        yield (
            f"is aligned for {elf.page_size // 1024}K pages, and {target.name} systems may have larger ones. "
            f"Link it with -z max-page-size={target.page_size}."
        )
    if elf.executable_stack:
        yield "asks for an executable stack, which glibc 2.41 refuses. Link it with -z noexecstack."
    for folder in elf.run_paths:
        if not folder.startswith(("$ORIGIN", "${ORIGIN}")):
            yield f"looks for libraries in {folder!r}, outside the package. Start its run path with $ORIGIN."


def _bundled(name: str, user: str, binaries: Mapping[str, Elf]) -> Elf | None:
    """The packaged library that the loader finds for `user` through its run path."""
    for run_path in binaries[user].run_paths:
        folder = run_path.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", posixpath.dirname(user) or ".")
        for path, elf in binaries.items():
            if posixpath.normpath(folder) == (posixpath.dirname(path) or ".") and name in (
                posixpath.basename(path),
                elf.soname,
            ):
                return elf
    return None


def _undefined(elf: Elf, offered: set[str], in_python: bool) -> list[str]:
    names = {symbol.name for symbol in elf.symbols if not symbol.defined and not symbol.weak} - offered
    return sorted(name for name in names if not (in_python and name.startswith(_PYTHON_API)))


def _exports(elf: Elf) -> set[str]:
    return {symbol.name for symbol in elf.symbols if symbol.defined and symbol.default}


@functools.cache
def _system_exports(sysroot: Path, triple: str, name: str) -> set[str]:
    for folder in ("lib", "usr/lib"):
        if (file := sysroot / folder / triple / name).exists():
            with file.open("rb") as stream:
                return _exports(read_elf(stream))
    return set()
