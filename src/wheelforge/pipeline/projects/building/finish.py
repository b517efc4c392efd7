"""Make a backend's wheel whole: bundle the libraries that not every system has, as auditwheel does."""

import json
import os
import posixpath
import re
import shutil
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING

from wheelforge._util.documents import Document
from wheelforge._util.files import sha256_of
from wheelforge._util.paths import resolve_inside
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.projects.building import LIBRARIES, Build
from wheelforge.pipeline.projects.building.programs import RUNNABLE
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.suite import OWNERS, SuiteRoot
from wheelforge.verify.verification import Verification

if TYPE_CHECKING:
    from wheelforge._util.elf import Elf

_TEXTS = (".py", ".pyi", ".pc", ".h", ".ini", ".json", ".cmake", ".txt")


class Finished(Document):
    bundled: tuple[str, ...] = ()
    owners: dict[str, str] = {}  # Debian's package for each of those that is from one
    common: tuple[str, ...] = ()  # libraries of the system packages that it needs, and that every system has
    on_board: tuple[str, ...] = ()  # and those that the user says the board has
    page_size: int = 0  # the largest that the bundled libraries can be mapped with


class Finish(Verification):
    phase = Phase.AUDIT
    kind = "finish"

    build: Build
    toolchain: Toolchain
    tools: Tree
    core: Step | None
    on_board: tuple[str, ...]  # libraries that the user says it has; patterns as in a shell
    may_be_pure: bool

    def run(self, job: Job) -> Finished:
        from wheel.wheelfile import WheelFile  # slow to import

        from wheelforge.inputs.unpack.archives import extract

        wheel, top = next(job.path(self.build).glob("*.whl")), job.work / "wheel"
        extract(wheel, top)
        binaries = self._tidy(job, top)
        self._check(wheel, binaries)
        licenses = next(top.glob("*.dist-info")) / "licenses/third-party"
        if self.core and (theirs := job.path(self.core) / "share/licenses").exists():
            shutil.copytree(theirs, licenses, dirs_exist_ok=True)
        facts = _Bundler(self, job, top, wheel.name.partition("-")[0], licenses).bundle(binaries)
        with WheelFile(job.out / wheel.name, "w", compression=0) as new:  # the audit compresses it
            new.write_files(str(top))
        return facts

    def _tidy(self, job: Job, top: Path) -> dict[Path, "Elf"]:
        """Take the build's own traces out of the files, and return the binaries."""
        from wheelforge._util.elf import MAGIC, ElfError, parse_elf

        cache, work, binaries = os.fsencode(job.cache.root), os.fsencode(job.cache.work), {}
        scratch = re.compile(re.escape(work) + rb"/bind-[^/]+(/sysroot)?")
        for file in sorted(filter(Path.is_file, top.rglob("*"))):
            data = old = file.read_bytes()
            if start := RUNNABLE.match(data):
                data = data[start.end() :]
            elif file.suffix in _TEXTS and work in data:  # such as NumPy's record of how it was built
                data = scratch.sub(lambda found: b"" if found[1] else b"/build", data)
            if data.startswith(MAGIC):  # where nothing may move; OpenCV's says how it was built
                data = data.replace(cache, b"/build".ljust(len(cache), b"/"))
            if data != old:
                file.write_bytes(data)
            try:
                if data.startswith(MAGIC) and (elf := parse_elf(data)).loadable:
                    binaries[file] = elf
            except ElfError:  # the audit will say so
                continue
        return binaries

    def _check(self, wheel: Path, binaries: dict[Path, "Elf"]) -> None:
        """Refuse a pure wheel, or modules with another suffix. The audit can tell neither."""
        suffix, is_pure = self.build.cross.suffix, wheel.name.endswith("-none-any.whl")
        # An optional extension that fails to compile leaves the platform's tag.
        if not (binaries or (is_pure and self.may_be_pure)):
            raise WheelforgeError(
                f"{wheel.name} is pure Python. If it should have an extension, the log of its build says "
                "why not: it may lack a --system-package. Otherwise it needs no cross-compiling."
            )
        for file in binaries:
            if re.search(r"\.cpython-[\w-]+\.so$", file.name) and not file.name.endswith(suffix):
                raise WheelforgeError(
                    f"the target would not import {file.name}, since its modules end in {suffix}. "
                    "Take the suffix from sysconfig's EXT_SUFFIX, and ship no module of another build."
                )


class _Bundler:
    def __init__(self, step: Finish, job: Job, top: Path, name: str, licenses: Path) -> None:
        from wheelforge.verify.audit.analysis import on_every_system

        self._step, self._job, self._top, self._licenses = step, job, top, licenses
        self._folder, self._target = top / f"{name}.libs", step.toolchain.target
        self._common = on_every_system(step.toolchain.oldest_system)
        sysroot = step.toolchain.sysroot
        self._root = job.path(sysroot) if isinstance(sysroot, SuiteRoot) else None
        self._copies: dict[str, Path] = {}  # by the name that it was needed under
        self._left: set[str] = set()
        self._owners: dict[str, str] = {}

    def bundle(self, binaries: dict[Path, "Elf"]) -> Finished:
        from wheelforge._util.elf import parse_elf

        own = {file.name: file for file in binaries}
        queue, sizes = list(binaries.items()), []
        for file, elf in queue:
            for name in elf.needed:
                if name not in own and name not in self._copies and (copy := self._copy(name, elf.run_paths)):
                    queue.append((copy, library := parse_elf(copy.read_bytes())))
                    sizes.append(min(library.page_size, library.alignment))
            self._relink(file, elf, own)
        return Finished(
            bundled=tuple(sorted(self._copies)),
            owners=self._owners,
            common=tuple(sorted(self._left & self._common)),
            on_board=tuple(sorted(self._left - self._common)),
            page_size=min(sizes, default=0),
        )

    def _copy(self, name: str, run_paths: tuple[str, ...]) -> Path | None:
        """Bundle a library, under a name of its own, so that it never stands in for another package's."""
        from wheelforge._util.elf import machine_of

        job, step = self._job, self._step
        places = list((job.path(step.build) / LIBRARIES / name).glob("*"))
        if places[1:]:
            raise WheelforgeError(
                f"it needs {name}, and the project has {len(places)} different files of that name. "
                "Put the right one in the wheel, or install it in $WHEELFORGE_PREFIX/lib."
            )
        places += [job.path(step.core) / "lib" / name] if step.core else []
        # A library may keep its helpers in a folder of its own.
        own = [Path(each.rpartition("/sysroot")[2].lstrip("/")) for each in run_paths]
        folders = [*own, *self._target.library_folders(Path())]
        system = [resolve_inside(self._root, each / name) for each in folders if self._root]
        files = [file for file in (*places, *system) if file and file.is_file()]
        found = next(
            (file for file in files if machine_of(file.read_bytes()) == self._target.elf_machine), None
        )
        if not found or name.startswith("ld-linux"):
            return None
        if name in self._common or any(
            fnmatch(name, each) or name.startswith(f"{each}.") for each in step.on_board
        ):
            self._left.add(name)
            return None
        stem, dot, rest = name.partition(".")
        self._folder.mkdir(exist_ok=True)
        copy = self._copies[name] = self._folder / f"{stem}-{sha256_of(found)[:8]}{dot}{rest}"
        shutil.copyfile(found, copy)
        if found not in places:
            self._owners[name] = self._copy_license(found)
        return copy

    def _copy_license(self, library: Path) -> str:
        """Returns the library's package."""
        assert self._root
        package: str = json.loads((self._root / OWNERS).read_bytes())[library.name]
        if (
            not (notice := resolve_inside(self._root, f"usr/share/doc/{package}/copyright"))
            or not notice.is_file()
        ):
            raise WheelforgeError(
                f"{package} has no licence file to go with {library.name}. "
                "Add the package that it shares one with, or name the library with --board-library."
            )
        (folder := self._licenses / package).mkdir(parents=True, exist_ok=True)
        named = re.findall(r"/(usr/share/common-licenses/[\w.+-]*\w)", notice.read_text("utf-8", "replace"))
        for file in filter(Path.is_file, [notice, *(self._root / name for name in named)]):
            shutil.copyfile(file, folder / file.name)
        return package

    def _relink(self, file: Path, elf: "Elf", own: dict[str, Path]) -> None:
        """Have a binary find its libraries in the wheel, and look nowhere on the machine that built it."""
        from wheelforge.verify.audit.contents import installed_name

        def folder_of(path: Path) -> str:
            return "/" + posixpath.dirname(installed_name(path.relative_to(self._top).as_posix()))

        if ".data/" in folder_of(file):  # installers put these where they like
            return
        needed = [path for name in elf.needed if (path := self._copies.get(name) or own.get(name))]
        kept = [each for each in elf.run_paths if re.match(r"\$\{?ORIGIN", each)]
        relative = [posixpath.relpath(folder_of(path), folder_of(file)) for path in needed]
        reached = {posixpath.normpath(re.sub(r"^\$\{?ORIGIN\}?", ".", each)) for each in kept}
        paths = list(dict.fromkeys([*kept, *(f"$ORIGIN/{each}" for each in relative if each not in reached)]))
        edits = [
            ["--replace-needed", name, self._copies[name].name] for name in elf.needed if name in self._copies
        ]
        if file.parent == self._folder:
            edits.append(["--set-soname", file.name])
            if elf.executable_stack:  # asked for by assembly files that say nothing, as OpenBLAS's do
                edits.append(["--clear-execstack"])
        if paths != list(elf.run_paths):
            # Never --remove-rpath, which leaves the old path's text in the file.
            edits.append(["--force-rpath", "--set-rpath", ":".join(paths) or "$ORIGIN"])
        patchelf = self._job.path(self._step.tools) / "usr/bin/patchelf"
        page_size = str(min(elf.page_size, elf.alignment, self._target.page_size))
        for edit in edits:  # one at a time, since it has spoiled files when given several
            self._job.run([patchelf, "--page-size", page_size, *edit, file], {})
