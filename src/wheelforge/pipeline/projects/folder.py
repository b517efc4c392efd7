"""Take a project's folder into the cache for one build, without what earlier builds left in it."""

import itertools
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from wheelforge.engine import keys
from wheelforge.engine.step import Job, Step
from wheelforge.errors import cannot
from wheelforge.inputs.local import PickedFiles
from wheelforge.pipeline.projects.checkout import Checkout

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


@dataclass(frozen=True)
class ProjectFiles:
    """A project's files. They count by `digest`, since each build has a copy of its own."""

    step: Step = field(compare=False)
    digest: str
    inside: str = ""  # the project's folder, from the top of its repository
    edited_on: int | None = None  # as in `Checkout`

    @classmethod
    def of(cls, step: Step) -> Self:
        return cls(step, step.key)

    @classmethod
    def in_folder(cls, folder: Path, without: Sequence[Path]) -> Self:
        with cannot("read", "Check its owner."):
            real = folder.resolve()
            own = dict(_walk(real, "", {path.resolve() for path in without}, (real,)))
            links = _links_among(own, real)
            own = {name: path for name, path in own.items() if not links.keys() & _way_to(name)}
            checkout = Checkout.around(real)
            inside = real.relative_to(checkout.top) if checkout else Path()
            files = {(inside / name).as_posix(): path for name, path in own.items()}
            nested = {
                name: Checkout.around(path.parent) for name, path in files.items() if path.name == ".git"
            }
            # The rules of the folders above it decide which of its files git ignores.
            above = [each / name for each in inside.parents for name in (".gitignore", ".gitattributes")]
            files |= {
                each.as_posix(): file
                for each in above
                if checkout and (file := checkout.top / each).is_file()
            }
            files = {name: path for name, path in files.items() if name not in nested}
            digest, paths = PickedFiles.describe_files(files)
            programs = [name for name in paths if files[name].stat().st_mode & 0o100]
        checkouts = {name: each for name, each in sorted({".git": checkout, **nested}.items()) if each}
        links = {(inside / name).as_posix(): target for name, target in links.items()}
        step = ProjectFolder("folder", digest, paths, links, checkouts, uuid.uuid4().hex)
        return cls(
            step,
            keys.digest([digest, programs, links, checkouts]),
            inside.as_posix(),
            checkout.edited_on if checkout else None,
        )


class ProjectFolder(PickedFiles):
    """It leaves the cache when the build ends, since it may hold secrets and gigabytes that git ignores."""

    transient = True

    links: dict[str, str]
    checkouts: dict[str, Checkout]  # by the name of their .git
    build: str  # so that no other build is using the copy that this one removes

    def run(self, job: Job) -> None:
        super().run(job)
        for name, target in self.links.items():
            (job.out / name).parent.mkdir(parents=True, exist_ok=True)
            (job.out / name).symlink_to(target)
        for name, checkout in self.checkouts.items():
            checkout.copy_to((job.out / name).parent)


def _links_among(files: Iterable[str], top: Path) -> dict[str, str]:
    """The links from one part of the project to another. They stay links, since backends tell them apart."""
    paths, links = {top / name for file in files for name in _way_to(file)}, {}
    for path in sorted(filter(Path.is_symlink, paths)):
        if path.parent == path.parent.resolve() and path.resolve() in paths:
            links[path.relative_to(top).as_posix()] = os.path.relpath(path.resolve(), path.parent)
    return links


def _way_to(name: str) -> Iterator[str]:
    return itertools.accumulate(name.split("/"), "{}/{}".format)


def _walk(
    folder: Path, prefix: str, without: set[Path], above: tuple[Path, ...]
) -> Iterator[tuple[str, Path]]:
    """The project's files, and the .git of its submodules. Links are followed, as to what others share."""
    for path in folder.iterdir():
        name = prefix + path.name
        if prefix and path.name == ".git":
            yield name, path
        if _LITTER.fullmatch(path.name) or _OUTPUTS.fullmatch(name):
            continue
        if path.is_file():
            yield name, path
        elif path.is_dir() and (real := path.resolve()) not in without:
            loops = any(each.is_relative_to(real) for each in above)
            if not loops and not any((path / mark).exists() for mark in _GENERATED):
                yield from _walk(path, f"{name}/", without, (*above, real))
