"""The pinned sysroot, which offers only what the oldest supported system has."""

from dataclasses import field
from typing import Self

from wheelforge.engine.step import Job
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.libc import Libc
from wheelforge.targets.target import Target


class Sysroot(Tree):
    triple: str
    libc: Libc
    oldest: str  # the version of `libc` that it is held to
    licenses: dict[str, tuple[str, ...]] = field(compare=False)

    @classmethod
    def of(cls, target: Target) -> Self:
        tree = Tree.named(f"sysroot-{target.name}")
        rules = target.triple, target.libc, target.libc_version, target.licenses
        return cls(tree.label, tree.packages, tree.versions, tree.keep, *rules)

    @property
    def release(self) -> str:
        """The version of its own libc."""
        return self.libc.release(self)

    def run(self, job: Job) -> None:
        super().run(job)
        self.libc.limit(job.out, self.triple, self.oldest)
