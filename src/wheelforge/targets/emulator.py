"""Run a target's programs under QEMU's user mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge._util.paths import resolve_inside
from wheelforge.engine import keys
from wheelforge.engine.step import Job, Step
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.target import Target, architectures


@dataclass(frozen=True)
class EmulatedRoot:
    """The start of a command line that runs a program in a target's root, and the environment for it."""

    command: Sequence[str | Path]
    environment: dict[str, str]

    @classmethod
    def of(cls, target: Target, qemu: Path, roots: Sequence[Path], view: Path) -> Self:
        """The loader is the first root's. Libraries are looked for in each. `view` is a scratch folder."""
        # QEMU's default CPU has every extension, and would prove nothing.
        command = (qemu / "usr/bin" / target.qemu, "-cpu", target.cpu, "-L", root_view(roots[0], view))
        return cls(command, {"LD_LIBRARY_PATH": ":".join(library_path(root, target) for root in roots)})

    def python(self, root: Path, version: str, sites: Sequence[Path], bytecode: Path) -> Self:
        """Starts the Python of `root`, with only the packages in `sites`."""
        program = f"usr/bin/python{version}"
        environment = {
            "PYTHONHOME": str(root / "usr"),
            "PYTHONPATH": ":".join(map(str, sites)),
            "PYTHONPYCACHEPREFIX": str(bytecode),
        }
        command = (*self.command, resolve_inside(root, program) or root / program, "-S")
        return type(self)(command, self.environment | environment)

    def for_script(self) -> list[str | Path]:
        """The command with the libraries' path in it, for a caller whose environment is not ours."""
        qemu, *arguments = self.command
        return [qemu, "-E", f"LD_LIBRARY_PATH={self.environment['LD_LIBRARY_PATH']}", *arguments]

    def run(self, job: Job, *arguments: str | Path) -> None:
        job.run([*self.command, *arguments], self.environment)


@dataclass(frozen=True)
class Emulator:
    target: Target
    qemu: Tree

    @classmethod
    def of(cls, target: Target, host: str) -> Self:
        programs = [f"usr/bin/{each.qemu}" for each in architectures().values()]
        return cls(target, Tree.named(f"qemu-{host}", *programs))

    @property
    def key(self) -> str:
        return keys.digest([self.qemu, self.target.qemu, self.target.cpu, self.target.library_path])

    def root(self, job: Job, roots: Sequence[Step]) -> EmulatedRoot:
        view = job.work / f"root-{roots[0].key}"
        return EmulatedRoot.of(self.target, job.path(self.qemu), [job.path(each) for each in roots], view)


def root_view(root: Path, folder: Path) -> Path:
    """`root` with a list of CPUs of its own. Runtimes read one, and the host's /sys may be missing."""
    if not folder.exists():
        cpus = folder / "sys/devices/system/cpu"
        cpus.mkdir(parents=True)
        for name in ("kernel_max", "possible", "present", "online"):
            (cpus / name).write_text("0\n")
        for name in ("lib", "lib64", "usr"):
            (folder / name).symlink_to(root / name)
    return folder


def library_path(root: Path, target: Target) -> str:
    return ":".join(map(str, target.library_folders(root)))
