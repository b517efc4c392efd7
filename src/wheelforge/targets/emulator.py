"""Run a target's programs under QEMU's user mode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge.engine.step import Job
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.target import Target, architectures


@dataclass(frozen=True)
class Emulator:
    target: Target
    qemu: Tree

    @classmethod
    def of(cls, target: Target, host: str) -> Self:
        return cls(
            target,
            Tree.named(f"qemu-{host}", *(f"usr/bin/{each.qemu}" for each in architectures().values())),
        )

    def command(self, job: Job, view: Path) -> list[str | Path]:
        # QEMU's default CPU has every extension, and would prove nothing.
        return [job.path(self.qemu) / "usr/bin" / self.target.qemu, "-cpu", self.target.cpu, "-L", view]

    def run(
        self, job: Job, roots: Sequence[Path], command: Sequence[str | Path], env: Mapping[str, str]
    ) -> None:
        """The loader is the first root's. Libraries are looked for in each."""
        qemu = self.command(job, root_view(roots[0], job.work / "root"))
        libraries = ":".join(library_path(root, self.target) for root in roots)
        job.run([*qemu, *command], {"LD_LIBRARY_PATH": libraries, **env})


def root_view(root: Path, folder: Path) -> Path:
    """`root` with a list of CPUs of its own. Runtimes read one, and the host's /sys may be missing."""
    if not folder.exists():
        (cpus := folder / "sys/devices/system/cpu").mkdir(parents=True)
        for name in ("kernel_max", "possible", "present", "online"):
            (cpus / name).write_text("0\n")
        for name in ("lib", "lib64", "usr"):
            (folder / name).symlink_to(root / name)
    return folder


def library_path(root: Path, target: Target) -> str:
    return ":".join(map(str, target.library_folders(root)))
