"""Follow what the loader would do with a package's binaries on a system, without running them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from wheelforge._util.elf import Elf
from wheelforge._util.versions import numbers
from wheelforge.verify.audit.contents import is_module
from wheelforge.verify.audit.findings import Finding, Level, listed, machine_name
from wheelforge.verify.audit.system import Library, System

_PYTHON_API = ("Py", "_Py")
_ORIGIN = re.compile(r"\$(ORIGIN\b|\{ORIGIN\})")
_SPARE_TLS = 1664  # the bytes that glibc keeps in each thread for libraries that are opened later
_ALIGNS_BY_LAYOUT = (2, 35)  # from this glibc on, a segment's declared alignment no longer matters


def fits(elf: Elf, system: System) -> bool:
    return elf.machine == system.target.elf_machine and not elf.soft_float


def examine(
    binaries: Mapping[str, Elf], system: System, *, in_python: bool, on_path: bool = False
) -> list[Finding]:
    """Find what stops `binaries`, given by path, from loading. With `in_python`, Python loads them.

    With `on_path`, the user will put them all where the loader looks.
    """
    native = {path: elf for path, elf in binaries.items() if fits(elf, system)}
    findings = [
        replace(finding, subject=path)
        for path, elf in binaries.items()
        for finding in (_file_faults(elf, system) if path in native else [_foreign(elf, system)])
    ]
    loader = _Loader(native, system, in_python, on_path)
    needed = {name for elf in native.values() for name in elf.needed}
    loaded: set[str] = set()
    # In a wheel, a library is loaded along with what needs it. Elsewhere, each must load alone.
    for path in sorted(native, key=lambda path: posixpath.basename(path) in needed):
        if not in_python or path not in loaded or is_module(path, native[path]):
            scope = loader.load(path)
            loaded |= scope.bundled.keys()
            findings += scope.findings
    return list(dict.fromkeys(findings))


def _foreign(elf: Elf, system: System) -> Finding:
    found, wanted = machine_name(elf.machine), machine_name(system.target.elf_machine)
    if elf.soft_float:
        found, wanted = f"{found} with soft float", f"{wanted} with hard float"
    return Finding("no", "machine", f"is built for {found}, not {wanted}.", f"Build it for {system.name}.")


def _file_faults(elf: Elf, system: System) -> Iterator[Finding]:
    by_layout = system.glibc and numbers(system.glibc) >= _ALIGNS_BY_LAYOUT
    largest, pages = elf.page_size if by_layout else min(elf.page_size, elf.alignment), system.page_sizes
    if largest < max(pages):
        have = "has" if len(pages) == 1 else "may have"
        own = f"is aligned for {largest // 1024}K pages" if largest else "has segments that are not aligned"
        cause = f"{own}, and {system.name} {have} {max(pages) // 1024}K pages."
        remedy = f"Link it with -z max-page-size={system.target.page_size}."
        yield Finding("no" if largest < min(pages) else "not known", "page size", cause, remedy)
    if elf.executable_stack and not elf.program and system.refuses_executable_stack is not False:
        yield Finding(
            "no" if system.refuses_executable_stack else "not known",
            "executable stack",
            "asks for an executable stack, which glibc refuses from 2.41 on.",
            "Link it with -z noexecstack, or run `patchelf --clear-execstack` on it.",
        )
    for folder in elf.run_paths:
        if not _ORIGIN.match(folder):
            cause = f"looks for libraries in {folder!r}, outside the package."
            yield Finding("warning", "run path", cause, "Start its run path with $ORIGIN.")


@dataclass
class _Scope:
    """All that is loaded along with one binary, and shares its symbols."""

    bundled: dict[str, Elf] = field(default_factory=dict)  # by path
    system: dict[str, Library] = field(default_factory=dict)  # by name
    findings: list[Finding] = field(default_factory=list)
    whole: bool = True  # whether every library was found


class _Loader:
    def __init__(self, binaries: Mapping[str, Elf], system: System, in_python: bool, on_path: bool) -> None:
        self._binaries, self._system, self._in_python, self._on_path = binaries, system, in_python, on_path
        self._named: dict[str, list[str]] = {}
        for path, elf in binaries.items():
            for name in {posixpath.basename(path), elf.soname or posixpath.basename(path)}:
                self._named.setdefault(name, []).append(path)

    def load(self, first: str) -> _Scope:
        scope = _Scope({first: self._binaries[first]})
        queue: list[tuple[str, list[str]]] = [(first, [])]
        for path, lent in queue:
            elf = self._binaries[path]
            here = posixpath.dirname(path) or "."
            origins = filter(None, map(_ORIGIN.match, elf.run_paths))
            own = [posixpath.normpath(here + each.string[each.end() :]) for each in origins]
            folders = own + lent if elf.lends_run_paths else own
            for name in elf.needed:
                other = self._bundled(name, folders, scope)
                faults = list(
                    self._from_package(elf, name, other) if other else self._from_system(elf, name, scope)
                )
                if not other and name not in scope.system and name in self._named:
                    other, faults = self._named[name][0], [self._out_of_reach(name)]
                scope.whole &= bool(other) or name in scope.system
                scope.findings += [replace(fault, subject=path) for fault in faults]
                if other and other not in scope.bundled:
                    scope.bundled[other] = self._binaries[other]
                    queue.append((other, folders if elf.lends_run_paths else lent))
        in_python = self._in_python and not self._binaries[first].program
        if scope.whole:  # a missing library is what would define the symbols
            scope.findings += self._undefined(scope, in_python)
        size = sum(elf.static_tls for elf in scope.bundled.values())
        # The limit binds only what is opened with dlopen, as a user's own libraries may be.
        if size > _SPARE_TLS and (in_python or self._on_path) and not self._binaries[first].program:
            cause = f"takes {size} bytes of the static TLS block, which has {_SPARE_TLS} to spare."
            remedy = "Compile it with -ftls-model=global-dynamic, or load it first with LD_PRELOAD."
            largest = max(scope.bundled, key=lambda path: scope.bundled[path].static_tls)
            scope.findings.append(
                Finding("no" if in_python else "warning", "static TLS", cause, remedy, largest)
            )
        return scope

    def _bundled(self, name: str, folders: list[str], scope: _Scope) -> str | None:
        for path in self._named.get(name, ()):
            # An archive's links give a library its other names. A wheel holds no links.
            named = posixpath.basename(path) == name or not self._in_python
            reached = named and (posixpath.dirname(path) or ".") in folders
            if reached or self._on_path or path in scope.bundled:
                return path
        return None

    def _out_of_reach(self, name: str) -> Finding:
        cause = f"needs {name}, which is not bundled on its run path, but as {self._named[name][0]}."
        remedy = "Unless the package loads that first, give it that name and add its folder to the run path."
        return Finding("not known", "load order", cause, remedy)

    def _from_package(self, elf: Elf, name: str, path: str) -> Iterator[Finding]:
        offered = self._binaries[path].defined_versions
        if offered and (missing := elf.needed_versions.get(name, set()) - offered):
            cause = f"needs {listed(missing)}, which {path} lacks."
            yield Finding("no", "symbol version", cause, "Take both from one build.")

    def _from_system(self, elf: Elf, name: str, scope: _Scope) -> Iterator[Finding]:
        elsewhere = not all(map(_ORIGIN.match, elf.run_paths))  # such a folder may have it
        for fault in self._add(name, scope.system):
            yield replace(fault, level="not known") if elsewhere and fault.kind == "library" else fault
        if name in scope.system:
            versions = sorted(elf.needed_versions.get(name, ()), key=numbers, reverse=True)
            faults = filter(None, (self._system.version_fault(name, version) for version in versions))
            yield from sorted(faults, key=lambda fault: fault.level != "no")[
                :1
            ]  # the newest implies the rest

    def _add(self, name: str, libraries: dict[str, Library]) -> Iterator[Finding]:
        """Add one of the system's libraries, and those that it needs."""
        if name in libraries:
            return
        if isinstance(found := self._system.library(name), Finding):
            yield found
            return
        libraries[name] = found
        for other in found.needed:
            for fault in self._add(other, libraries):
                if fault.level == "no":
                    yield replace(fault, cause=f"needs {name}, which {fault.cause}")

    def _undefined(self, scope: _Scope, in_python: bool) -> Iterator[Finding]:
        libraries = dict(scope.system)
        python = self._system.interpreter if in_python else None
        if python:
            libraries["Python"] = python
        for name in self._system.loaded_by_python if in_python else ():
            list(self._add(name, libraries))  # Python itself is taken to work
        offered = [each.exports for each in libraries.values()]
        offered += [each.exports for each in scope.bundled.values()]
        unread = [
            name for name, library in (scope.system if python else libraries).items() if not library.complete
        ]
        for path, elf in scope.bundled.items():
            missing = set(elf.imports)
            for exports in offered:
                missing = missing - exports
            if in_python and not python:
                missing = {name for name in missing if not name.startswith(_PYTHON_API)}
            # A version speaks for its symbols where a library is unread, and is reported where it is missing.
            spoken_for = {
                version
                for name, versions in elf.needed_versions.items()
                for version in versions
                if name in unread or (name in scope.system and self._system.version_fault(name, version))
            }
            if missing := {name for name in missing if elf.imports[name] not in spoken_for}:
                yield replace(self._why_undefined(missing, unread, in_python), subject=path)

    def _why_undefined(self, missing: set[str], unread: list[str], in_python: bool) -> Finding:
        level: Level = "not known"
        others = [path for path, elf in self._binaries.items() if missing & elf.exports]
        nowhere = missing.difference(*(self._binaries[path].exports for path in others))
        if not nowhere:
            kind, remedy = "load order", f"Unless the package loads {others[0]} first, link it to that."
        elif unread:
            kind = "symbol"
            remedy = f"The symbols of {listed(unread)} are not at hand. Probe a copy of the board's root."
        elif in_python and all(map(self._system.may_be_in_python, nowhere)):
            kind, remedy = (
                "symbol",
                "Only some systems' Pythons load the library that has them. Link it to that.",
            )
        else:
            level, kind, remedy = "no", "symbol", "Add the file or library that defines them."
            if all(name.startswith(_PYTHON_API) for name in nowhere):
                remedy = "Build it for the Python that will load it."
        return Finding(level, kind, f"has undefined symbols: {listed(nowhere or missing)}.", remedy)
