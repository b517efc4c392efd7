"""Lay out a Bazel repository as links to a source tree, with other files over them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge._util.files import files_under
from wheelforge.engine.step import Job, Step
from wheelforge.errors import WheelforgeError
from wheelforge.pipeline.drivers.bazel.config import Repository


@dataclass(frozen=True)
class Layout:
    tree: Step | None
    folder: Path | None
    borrow: dict[str, str]
    write: dict[str, str]

    @classmethod
    def of(cls, repository: Repository, trees: Mapping[str, Step]) -> Self:
        tree = trees.get(repository.source or "")  # a source may be for other architectures only
        return cls(tree, repository.folder, repository.borrow, repository.write)

    def create(self, job: Job, root: Path, workspace: Path) -> None:
        """Lay the repository out in `root`. Borrowed files come from `workspace`."""
        root.mkdir(parents=True)
        if self.tree:
            _link_entries(job.path(self.tree), root)
        if self.folder:
            for file in files_under(self.folder).values():
                put(root, file.relative_to(self.folder), file.read_bytes())
        for name, origin in self.borrow.items():
            if not (workspace / origin).is_file():
                raise WheelforgeError(f"The workspace has no file {origin}. Correct the `borrow` table.")
            put(root, Path(name), (workspace / origin).read_bytes())
        for name, text in self.write.items():
            put(root, Path(name), text.encode())
        if not (root / "WORKSPACE").exists():
            put(root, Path("WORKSPACE"), b"")


def put(root: Path, name: Path, content: bytes) -> None:
    """Write a file. Linked folders on the way become real ones, to leave the cache's tree alone."""
    for parent in reversed(name.parents[:-1]):
        folder = root / parent
        if folder.is_symlink():
            original = folder.resolve()
            folder.unlink()
            folder.mkdir()
            _link_entries(original, folder)
        folder.mkdir(exist_ok=True)
    (root / name).unlink(missing_ok=True)
    (root / name).write_bytes(content)


def _link_entries(original: Path, folder: Path) -> None:
    for entry in original.iterdir():
        (folder / entry.name).symlink_to(entry)
