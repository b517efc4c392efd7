"""What a build is for, beyond an architecture: one board, or one sysroot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from wheelforge.errors import UsageError, other_versions
from wheelforge.targets.boards import Board
from wheelforge.targets.target import Target, find_target
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.sysroot import OwnSysroot


@dataclass(frozen=True)
class Destination:
    board: Board | None = None
    sysroot: OwnSysroot | None = None
    debug: bool = False

    def architectures(self, asked: Sequence[str]) -> list[str]:
        """The architectures to build for. Refuses any that the board or the sysroot rules out."""
        fixed = {f"--board {self.board.name}": self.board.target.arch} if self.board else {}
        fixed |= {"--sysroot": self.sysroot.target.arch} if self.sysroot else {}
        if not fixed:
            return list(asked)
        fixed |= {f"--arch {each}": find_target(each).name for each in asked}
        (flag, arch), *others = fixed.items()
        for other, its in others:
            if its != arch:
                raise UsageError(f"{flag} is {arch}, and {other} is {its}. Leave one of them out.")
        if self.board:
            self._check(self.board)
        return [arch]

    def _check(self, board: Board) -> None:
        target, own = board.target, self.sysroot
        if board.libc and board.libc != target.libc:
            wanted = target.libc.name
            raise UsageError(
                f"{board.name} has {board.libc.name}, and wheelforge builds for {wanted}. "
                f"Use a system with {wanted}."
            )
        offered = own.target if own else target if target.pinned else find_target(target.arch)
        if offered.arm_version > target.arm_version:
            raise UsageError(
                f"{board.name} is {target.title}, and {'that' if own else 'the pinned'} sysroot is "
                f"{offered.title}. Give a copy of the board's own root with --sysroot."
            )
        self._check_libc(own.release if own else target.libc_version)

    def _check_libc(self, needed: str) -> None:
        board = self.board
        if board and board.libc_version and Version(board.libc_version) < Version(needed):
            raise UsageError(
                f"{board.name} has {board.target.libc.name} {board.libc_version}, and this build may need "
                f"{needed}. Give the board's own SDK or root with --sysroot."
            )

    def pythons(self, asked: Sequence[str]) -> list[str]:
        if asked or not self.board:
            return list(asked)
        if not self.board.python:
            raise UsageError(f"{self.board.name} does not say its Python. Give it with --python.")
        return [self.board.python]

    def offered_pythons(
        self, asked: Sequence[str], targets: Sequence[Target], only: Sequence[str] = ()
    ) -> list[str]:
        """The Pythons that an error may suggest: those of `only`, if given, that all the targets have.

        Refuses the board's own if it is asked for and is not among them.
        """
        offered = [v for v in only or targets[0].pythons() if all(v in each.pythons() for each in targets)]
        if offered and self.board and self.board.python in set(asked) - set(offered):
            raise UsageError(
                f"{self.board.name} has Python {self.board.python}, for which this cannot be built. "
                f"{other_versions(str(self.board.python), offered)} "
                "Install one there, and name it with --python."
            )
        return offered or list(only)

    def check_variants(self, variants: Mapping[str, str]) -> None:
        """Refuses a build for another release of a vendor's stack than the board has."""
        for name, release in variants.items():
            if self.board and self.board.has_release(name, release) is False:
                raise UsageError(
                    f"{self.board.name} has {self.board.describe_stack(name)}, and a build for {release} "
                    "would crash there or lose the accelerator. "
                    "Give the board's release, or write its own profile with `wheelforge probe`."
                )

    @property
    def label(self) -> list[str]:
        """The parts that it adds to a version."""
        parts = []
        if self.board and not self.board.own_target.portable:
            parts += ["tuned", self.board.cpu or self.board.arch]
        if self.sysroot:
            parts += ["sysroot", self.sysroot.digest[:8]]
        if self.debug:
            parts.append("debug")
        return parts

    @property
    def notes(self) -> list[str]:
        if self.board and self.board.target.caveat:
            return [self.board.target.caveat]
        if self.board and not self.board.qemu_cpu:
            return [
                f"{self.board.name} does not say its CPU, so the build is portable, and proved on the oldest."
            ]
        return []

    def toolchain(self, target: Target, host: str, *, static_libstdcxx: bool) -> Toolchain:
        toolchain = Toolchain.of(self.board.own_target if self.board else target, host, self.sysroot)
        # An SDK seldom has a static libstdc++, and its board has the shared one.
        static = static_libstdcxx and not self.sysroot
        toolchain = replace(toolchain, static_libstdcxx=static, debug=self.debug)
        if not self.sysroot:
            self._check_libc(toolchain.oldest_system.libc_version)
        return toolchain
