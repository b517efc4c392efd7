"""One of Debian's releases as a toolchain: its libraries for the target, and its own GCC for this machine."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job
from wheelforge.inputs.debian import ChoosePackages, Chosen
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.target import Target, find_target
from wheelforge.targets.toolchain.sysroot import Sysroot

GCC_FOLDER = "WHEELFORGE_GCC"  # the variable that tells GCC's programs where their tree is
OWNERS = "owners.json"  # in a release's root: the package of each library, by the file's name
_BASE = ("libc6-dev", "libstdc++6", "libatomic1", "libgomp1", "libgfortran5", "base-files")
_LIBRARIES = r"(?!.*(perl|python))((old)?libs/.*|libdevel/.*|.*/lib.*|.*-dev)"
# The target's C library comes from the sysroot. Sanitizers are large, and no wheel may need them.
_COMPILERS = (
    r"(?!.*/(libc6-dev|linux-libc-dev|libc6-.*-cross|lib(a|hwa|l|t|ub)san|libgprofng))"
    r"(libs/.*|.*/(lib|cpp|gcc|g\+\+|gfortran|binutils).*)"
)


class SuiteRoot(Sysroot):
    """A sysroot with all of its release's symbols, and with the links that its install scripts would make."""

    def run(self, job: Job) -> None:
        Tree.run(self, job)
        owners, links = dict[str, str](), list[tuple[int, str, str]]()
        for package in self.packages:
            names, script = _describe(job.file(package))
            owners |= {Path(name).name: package.label.partition("_")[0] for name in names if ".so" in name}
            links += _alternatives(script)
        (job.out / OWNERS).write_text(json.dumps(owners), encoding="utf-8")
        for _, name, real in sorted(links, reverse=True):
            link, file = (job.out / os.path.normpath(each).lstrip("/") for each in (name, real))
            if file.exists() and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.path.relpath(file.parent.resolve() / file.name, link.parent.resolve()))
        # So that pkg-config names folders in here. Its own sysroot would move other packages' too.
        for file in job.out.glob("usr/**/pkgconfig/*.pc"):
            if not file.is_symlink():
                top = os.fsencode(os.path.relpath(job.out, file.parent))
                moved = re.sub(
                    rb"(?m)(?:(?<=[=\s])|(?<=-[IL]))(?=/usr\b)", b"${pcfiledir}/" + top, file.read_bytes()
                )
                file.write_bytes(moved)


def _describe(deb: Path) -> tuple[list[str], str]:
    """The names of a package's files, and its install script."""
    from debian.debfile import DebFile  # slow to import

    with DebFile(deb) as package:
        names = list(package.md5sums("utf-8")) if "md5sums" in package.control else []
        return names, package.scripts().get("postinst", b"").decode(errors="replace")


def _alternatives(script: str) -> Iterator[tuple[int, str, str]]:
    """The links that a script asks update-alternatives for: each one's priority, name and file."""
    for command in re.findall(r"update-alternatives.*--install.*", script.replace("\\\n", " ")):
        words = re.sub(r"[\"']", "", command)
        priority = re.search(r"--install(?:\s+\S+){3}\s+(\d+)", words)
        for name, real in re.findall(r"--(?:install|slave)\s+(/\S+)\s+\S+\s+(/\S+)", words):
            yield int(priority[1]) if priority else 0, name, real


class Gcc(Tree):
    """Debian's compilers. Each program runs on the C library of this tree, so any Linux can start it."""

    host_triple: str

    def run(self, job: Job) -> None:
        from wheelforge._util.elf import MAGIC  # slow to import

        super().run(job)
        folders = ":".join(f"${GCC_FOLDER}/{top}/{self.host_triple}" for top in ("lib", "usr/lib"))
        loader = next(job.out.glob(f"lib/{self.host_triple}/ld-linux*")).relative_to(job.out)
        for file in [*job.out.glob("usr/bin/*"), *job.out.glob("usr/lib*/gcc*/*/*/*")]:
            if file.is_symlink() or not file.is_file() or re.search(r"\.(so|o)\b", file.name):
                continue
            with file.open("rb") as stream:
                if stream.read(len(MAGIC)) != MAGIC:
                    continue
            real = shlex.quote(str(file.rename(f"{file}.elf").relative_to(job.out)))
            start = f'"${GCC_FOLDER}/{loader}" --library-path "{folders}" "${GCC_FOLDER}"/{real}'
            file.write_text(f'#!/bin/sh\nexec {start} "$@"\n', encoding="utf-8")
            file.chmod(0o755)


@dataclass(frozen=True)
class Suite:
    name: str
    target: Target
    host: str

    def choose_root(self, packages: Sequence[str]) -> ChoosePackages:
        names = sorted({*packages, *_BASE})
        return ChoosePackages.of("libraries", self.name, self.target.debian, names, _LIBRARIES, self.host)

    def root(self, chosen: Chosen) -> SuiteRoot:
        target = self.target
        # Until the packages are chosen, the release's pinned libraries say its C library's version.
        versions = chosen.versions or self.libraries.versions
        rules = target.triple, target.libc, target.libc.release(self.libraries), dict[str, tuple[str, ...]]()
        return SuiteRoot(f"system-{self.name}-{target.arch}", _downloads(chosen), versions, (), *rules)

    def choose_gcc(self) -> ChoosePackages:
        suffix = "" if self.host == self.target.arch else f"-{self.target.triple.replace('_', '-')}"
        names, arch = [f"g++{suffix}", f"gfortran{suffix}"], find_target(self.host).debian
        return ChoosePackages.of(f"GCC for {self.target.arch}", self.name, arch, names, _COMPILERS, self.host)

    def gcc(self, chosen: Chosen) -> Gcc:
        label, triple = f"gcc-{self.name}-{self.target.arch}", find_target(self.host).triple
        return Gcc(label, _downloads(chosen), chosen.versions, (), triple)

    @property
    def libraries(self) -> Tree:
        """Its pinned C and C++ libraries."""
        return self.target.libraries(since=self.name)[0]


def _downloads(chosen: Chosen) -> tuple[Download, ...]:
    return tuple(map(Download.of, chosen.pins))
