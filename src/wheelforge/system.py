"""What a build is for, beyond an architecture: one board, or one sysroot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from wheelforge import catalog
from wheelforge.boards import Board
from wheelforge.boards.profile import ARMV6
from wheelforge.catalog import Target
from wheelforge.errors import UsageError
from wheelforge.toolchain import Toolchain
from wheelforge.toolchain.own_sysroot import OwnSysroot


@dataclass(frozen=True)
class System:
    board: Board | None = None
    sysroot: OwnSysroot | None = None
    debug: bool = False

    def architectures(self, asked: Sequence[str]) -> list[str]:
        """Those to build for. Refuses what would not run there."""
        fixed = {f"--board {self.board.name}": self.board.target.name} if self.board else {}
        fixed |= {"--sysroot": self.sysroot.arch} if self.sysroot else {}
        if not fixed:
            return list(asked)
        (flag, arch), *others = [
            *fixed.items(),
            *((f"--arch {each}", catalog.find_target(each).name) for each in asked),
        ]
        for other, its in others:
            if its != arch:
                raise UsageError(f"{flag} is {arch}, and {other} is {its}. Leave one of them out.")
        if self.board:
            self._check(self.board)
        return [arch]

    def _check(self, board: Board) -> None:
        if board.musl:
            raise UsageError(
                f"{board.name} has musl, and wheelforge builds for glibc. Use a system with glibc."
            )
        if board.arch == ARMV6 and not (self.sysroot and self.sysroot.armv6):
            raise UsageError(
                f"{board.name} is ARMv6, and {'that' if self.sysroot else 'the pinned'} sysroot is ARMv7. "
                "Give a copy of the board's own root with --sysroot."
            )
        self._check_glibc(self.sysroot.release if self.sysroot else board.target.glibc)

    def _check_glibc(self, needed: str) -> None:
        if self.board and self.board.glibc and Version(self.board.glibc) < Version(needed):
            raise UsageError(
                f"{self.board.name} has glibc {self.board.glibc}, and this build may need {needed}. "
                "Give the board's own SDK or root with --sysroot."
            )

    def pythons(self, asked: Sequence[str]) -> list[str]:
        if asked or not self.board:
            return list(asked)
        if self.board.python not in catalog.pythons(self.board.target):
            has = f"has Python {self.board.python}" if self.board.python else "does not say its Python"
            offered = ", ".join(catalog.pythons(self.board.target))
            raise UsageError(
                f"{self.board.name} {has}. Install one of {offered} there, and name it with --python."
            )
        return [self.board.python]

    def check_tidl(self, release: str | None) -> None:
        if release and self.board and self.board.has_tidl(release) is False:
            has = "no TIDL" if self.board.tidl == "none" else f"TIDL {self.board.tidl}"
            raise UsageError(
                f"{self.board.name} has {has}, and a build for {release} would crash there or lose the "
                "accelerator. Give the board's release, or write its own profile with `wheelforge probe`."
            )

    @property
    def label(self) -> list[str]:
        """The parts that it adds to a version."""
        board = self.board
        tuned = ["tuned", board.cpu or board.arch] if board and not _tuned(board).portable else []
        return tuned + (["sysroot", self.sysroot.digest[:8]] if self.sysroot else []) + ["debug"] * self.debug

    @property
    def notes(self) -> list[str]:
        if self.board and self.board.arch == ARMV6:
            return ["An ARMv6 build has never been run, so it may fail."]
        if self.board and not self.board.qemu_cpu:
            return [
                f"{self.board.name} does not say its CPU, so the build is portable, and proved on the oldest."
            ]
        return []

    def toolchain(self, target: Target, host: str, *, static_libstdcxx: bool) -> Toolchain:
        pinned = Toolchain.of(
            _tuned(self.board) if self.board else target, host, static_libstdcxx=static_libstdcxx
        )
        if self.sysroot:  # an SDK seldom has a static libstdc++, and its board has the shared one
            pinned = replace(pinned, sysroot=self.sysroot, static_libstdcxx=False)
        else:
            self._check_glibc(pinned.oldest_system.glibc)
        return replace(pinned, debug=self.debug)


def _tuned(board: Board) -> Target:
    target, features = board.target, board.features or ()
    if board.arch == ARMV6:
        flags: tuple[str, ...] = ("-march=armv6", "-mfpu=vfp")
    elif board.clang_cpu:
        # Runtimes choose float16 kernels at run time, and some do not link when the compiler assumes them.
        flags = (f"-mcpu={board.clang_cpu}+nofp16",)
    elif board.arch == "armhf" and board.qemu_cpu and {"idiva", "vfpv4"} <= set(features):
        # Not -mcpu, which here overrides the -march that a runtime gives its newer kernels.
        flags = ("-march=armv7ve", "-mfpu=neon-vfpv4")
    else:
        return target.model_copy(update={"cpu": board.qemu_cpu or target.cpu})
    kept = tuple(flag for flag in target.flags if not flag.startswith(("-march=", "-mfpu=")))
    update = {"flags": flags + kept, "cpu": board.qemu_cpu or "arm1176", "machine": board.machine}
    return target.model_copy(update=update | {"portable": False})
