"""Unpack downloads into trees: tools, target roots and sources."""

import contextlib
import os
import re
from dataclasses import field
from pathlib import Path
from typing import Self

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.inputs import catalog
from wheelforge.inputs.fetch import Download

SITE_PACKAGES = "usr/lib/python3/dist-packages"
# Each kind of package goes where Debian would put its files, so that all trees have one layout.
_PREFIXES = {".deb": "", ".conda": "usr", ".bz2": "usr", ".whl": SITE_PACKAGES}
_PATCHED = re.compile(rb"(?m)^\+\+\+ [^/\n]*/([^\t\r\n]+)")


class Tree(Step):
    """Pinned packages in one folder. No install script runs, and the folder works at any path."""

    phase = Phase.FETCH
    kind = "tree"

    packages: tuple[Download, ...]
    versions: dict[str, str]
    keep: tuple[str, ...]

    @classmethod
    def named(cls, name: str, *keep: str) -> Self:
        tree = catalog.tree(name)
        return cls(name, tuple(Download.of(pin) for pin in tree.pins), tree.versions, keep)

    def run(self, job: Job) -> None:
        from wheelforge.inputs.unpack.archives import extract  # slow to import

        for done, package in enumerate(self.packages):
            job.progress(done, len(self.packages))
            file = job.file(package)
            extract(file, job.out, prefix=_PREFIXES[file.suffix], keep=self.keep)
        for name in ("lib", "lib64"):  # newer Debian leaves these links to its installer
            if (job.out / "usr" / name).exists() and not (job.out / name).exists():
                (job.out / name).symlink_to(f"usr/{name}")


class SourceTree(Step):
    phase = Phase.FETCH
    kind = "source"

    version: str = field(compare=False)
    archive: Step
    strip: int | None  # None: the top folder, if there is just one
    keep: tuple[str, ...]
    patches: tuple[Path, ...]
    patch_tool: Tree | None
    may_be_patched: bool = False
    folder: str = ""  # of the archive; all else is passed over
    commit: str | None = field(default=None, compare=False)

    def run(self, job: Job) -> None:
        from wheelforge.inputs.unpack.archives import extract

        extract(job.file(self.archive), job.out, strip=self.strip, keep=self.keep, folder=self.folder)
        for patch in self.patches:
            self._apply(job, patch)

    def _apply(self, job: Job, patch: Path) -> None:
        assert self.patch_tool
        tool = job.path(self.patch_tool) / "usr/bin/patch"
        command: list[str | Path] = [tool, "-p1", "--force", "--no-backup-if-mismatch", "--input", patch]

        def fits(*options: str) -> bool:
            with contextlib.suppress(WheelforgeError):
                return bool(job.run([*command, "--dry-run", "--fuzz=0", *options], {}, job.out))
            return False

        if self.may_be_patched and not fits() and fits("--reverse"):  # the tree has it already
            return
        try:
            job.run(command, {}, job.out)
        except WheelforgeError as error:
            files = [job.out / os.fsdecode(name) for name in _PATCHED.findall(patch.read_bytes())]
            advice = "Make it again from this source."
            if any(file.is_file() and b"\r\n" in file.read_bytes() for file in files):
                advice = "Check the source out with LF line endings."
            raise WheelforgeError(f"{patch.name} does not apply: {error}\n{advice}") from error
