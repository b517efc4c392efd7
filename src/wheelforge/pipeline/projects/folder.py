"""Take a project's folder into the cache, without what earlier builds left in it."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Self

from wheelforge.engine.step import Job
from wheelforge.errors import cannot
from wheelforge.inputs.local import PickedFiles
from wheelforge.pipeline.projects import MARKS

_LITTER = re.compile(
    r"\.(git|hg|svn|tox|nox|eggs|DS_Store)|__pycache__|_skbuild"
    r"|.+\.(cpython-[\w-]+|abi3)\.so"  # an editable install's, for this machine
)
_OUTPUTS = re.compile(
    r"(dist|wheelhouse)/[^/]+|[^/]+\.whl(\..+)?|wheelforge-cache\.zip"
    r"|build/(lib|(lib|temp|bdist)\.\w+-.+|scripts-[\d.]+)"  # setuptools'
)
# Files that mark a folder as an environment, a cache or a build tree.
_GENERATED = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt")
_NOT_IN_PATTERNS = re.compile(r"[\s#*\[\]\\]")  # of MANIFEST.in, where ? matches them
_ARCHIVAL = ".git_archival.txt"


class ProjectFolder(PickedFiles):
    programs: tuple[str, ...]
    archival: str  # what setuptools-scm reads where there is no .git
    untracked: tuple[str, ...]  # there it takes all files for data, and with git it would leave these out

    @classmethod
    def of(cls, folder: Path, without: Sequence[Path]) -> Self:
        with cannot("read", "Check its owner."):
            files = dict(_walk(folder, "", {path.resolve() for path in without}, (folder.resolve(),)))
            digest, paths = cls.describe_files(files)
        programs = tuple(name for name in paths if files[name].stat().st_mode & 0o100)
        archival = _archival(folder)
        untracked = _untracked(folder, paths) if archival else ()
        return cls("folder", digest, paths, programs, archival, untracked)

    def run(self, job: Job) -> None:
        super().run(job)
        if self.archival:
            lines = [f"exclude {_NOT_IN_PATTERNS.sub('?', name)}\n" for name in self.untracked]
            manifest = job.out / "MANIFEST.in"
            own = manifest.read_bytes() if manifest.exists() else b""
            for file, data in {
                job.out / _ARCHIVAL: self.archival.encode(),
                manifest: "".join(lines).encode() + own,
            }.items():
                file.unlink(missing_ok=True)  # it may be a link
                file.write_bytes(data)


def _walk(
    folder: Path, prefix: str, without: set[Path], above: tuple[Path, ...]
) -> Iterator[tuple[str, Path]]:
    """The project's files. Links are followed, as to what a larger repository shares."""
    for path in folder.iterdir():
        name = prefix + path.name
        if _LITTER.fullmatch(path.name) or _OUTPUTS.fullmatch(name):
            continue
        if path.is_file():
            yield name, path
        elif path.is_dir() and (real := path.resolve()) not in without:
            loops = any(each.is_relative_to(real) for each in above)
            if not loops and not any((path / mark).exists() for mark in _GENERATED):
                yield from _walk(path, f"{name}/", without, (*above, real))


def _archival(folder: Path) -> str:
    """The .git_archival.txt of a project that takes its version from git. Others get none."""
    texts = [file.read_bytes() for name in MARKS if (file := folder / name).is_file()]
    wanted = any(re.search(rb"setuptools[-_]scm", text) for text in texts)
    if not wanted or (folder / "PKG-INFO").exists() or not shutil.which("git"):
        return ""
    fields = "node: %H%nnode-date: %cI%ndescribe-name: %(describe:tags=true,match=*[0-9]*)"
    return _git(folder, "log", "-1", "--no-show-signature", f"--format={fields}")


def _untracked(folder: Path, names: Iterable[str]) -> tuple[str, ...]:
    """The names that git does not track. A tracked link to a folder stands for all in it."""
    tracked = set(_git(folder, "ls-files", "-z", "--recurse-submodules").split("\0"))
    return tuple(name for name in names if tracked.isdisjoint([name, *map(str, PurePosixPath(name).parents)]))


def _git(folder: Path, *words: str) -> str:
    done = subprocess.run(
        ["git", *words], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
    )
    return "" if done.returncode else done.stdout
