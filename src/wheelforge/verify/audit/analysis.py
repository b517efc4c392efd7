"""Decide whether binaries load on every system that a target stands for, without running them."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import Policy, WheelPolicies

from wheelforge._util.elf import Elf
from wheelforge._util.versions import numbers
from wheelforge.targets.libc import GLIBC, MUSL
from wheelforge.targets.target import Target, targets
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.audit.loading import examine
from wheelforge.verify.audit.system import Library, System, find_library


@dataclass(frozen=True)
class Analysis:
    platform: str  # the oldest portable tag that the binaries meet, or else linux_*
    faults: list[str]


def analyse(
    binaries: Mapping[str, Elf],
    target: Target,
    sysroot: Path,
    *,
    in_python: bool,
    provided: Sequence[Path] = (),
) -> Analysis:
    """Hold `binaries`, given by path, to a target's policy. With `in_python`, Python loads them.

    `provided` are roots with libraries that the board is declared to have, and that no policy limits.
    """
    system = _Policy(target, sysroot, provided)
    # What is built here must leave no doubt, so every finding is a fault.
    findings = examine(binaries, system, in_python=in_python)
    faults = [f"{each.subject} {each.cause} {each.remedy}" for each in findings]
    if not binaries:
        faults.append("It holds no binary. Check the install rules of the recipe.")
    return Analysis(system.platform(binaries), faults)


def on_every_system(target: Target) -> frozenset[str]:
    """The libraries that a portable file may count on."""
    return frozenset(_policies(target)[1].whitelist)


def _policies(target: Target) -> tuple[WheelPolicies, Policy]:
    """auditwheel's policies, and the newest one that the target's libc meets."""
    name = f"{target.libc.tag}_{target.libc_version.replace('.', '_')}"
    policies = WheelPolicies(
        libc=Libc(target.libc.name),
        arch=Architecture(targets()[target.arch].machine),  # a target with no tag of its own has its ABI's
        musl_policy=name if target.libc == MUSL else None,  # or it would ask this machine's musl
    )
    portable = [each for each in policies if each.name.startswith(target.libc.tag)]
    return policies, min(each for each in portable if numbers(each.name)[:2] <= numbers(target.libc_version))


class _Policy(System):
    """All the systems that a target stands for, by auditwheel's policy for its libc."""

    refuses_executable_stack = True

    def __init__(self, target: Target, sysroot: Path, provided: Sequence[Path]) -> None:
        self.name, self.target = target.arch, target
        self.glibc = target.libc_version if target.libc == GLIBC else None
        self.page_sizes = tuple({4096, target.page_size})
        self._sysroot = sysroot
        self._provided = functools.cache(lambda name: _find(name, provided, target))
        self._policies, self._floor = _policies(target)

    def library(self, name: str) -> Library | Finding:
        if elf := self._provided(name):
            # What it needs in turn is the board's affair.
            return Library(elf.exports, tuple(filter(self._provided, elf.needed)), complete=True)
        if name in self._floor.whitelist or name.startswith(("ld-linux", "ld-musl")):
            return _from_sysroot(self._sysroot, self.target, name)
        cause = f"needs {name}, which is not bundled and not on every system."
        return Finding("no", "library", cause, "Link it statically.")

    def version_fault(self, library: str, version: str) -> Finding | None:
        if elf := self._provided(library):
            if version in elf.defined_versions or not elf.defined_versions:
                return None
            cause = f"needs {version}, which the provided {library} lacks."
        elif self._policies.versioned_symbols_policy({library: {version}}) < self._floor:
            cause = f"needs {version}, newer than {self._floor.name} allows."
        else:
            return None
        return Finding("no", "symbol version", cause, "Avoid that call.")

    def platform(self, binaries: Mapping[str, Elf]) -> str:
        needed = {name for elf in binaries.values() for name in elf.needed}
        bundled = {elf.soname for elf in binaries.values()}
        # A portable tag promises the oldest CPU, and no library but the policy's.
        if not self.target.portable or any(map(self._provided, needed - bundled)):
            return f"linux_{self.target.machine}"
        versions: dict[str, set[str]] = defaultdict(set)
        for elf in binaries.values():
            for name, wanted in elf.needed_versions.items():
                if isinstance(self.library(name), Library):
                    versions[name] |= wanted
        # Older policies allow fewer libraries.
        libraries = needed & self._floor.whitelist
        by_library = max(policy for policy in self._policies if libraries <= policy.whitelist)
        return min(self._policies.versioned_symbols_policy(versions), by_library).name


def _find(name: str, roots: Sequence[Path], target: Target) -> Elf | None:
    found = (find_library(name, target.library_folders(root), target.elf_machine, root) for root in roots)
    return next(filter(None, found), None)


@functools.cache
def _from_sysroot(sysroot: Path, target: Target, name: str) -> Library:
    """A sysroot's library, without the symbols that are hidden from the linker."""
    elf = _find(name, [sysroot], target)
    symbols = elf.symbols if elf else ()
    return Library(frozenset(each.name for each in symbols if each.defined and each.default), complete=True)
