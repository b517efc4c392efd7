"""What binaries say that they need of the CPU, and of the size of time_t."""

import re
from collections.abc import Iterator

from wheelforge._util.elf import Elf
from wheelforge.targets.boards import Board, cores
from wheelforge.targets.target import ARMV7, ARMV8
from wheelforge.verify.audit.findings import Finding, Level, listed
from wheelforge.verify.checking.subjects import Subject

_BASELINE = {"ARMv7", "VFPv3", "NEON"}
_FEATURES = {"VFPv3": "vfpv3", "NEON": "neon", "VFPv4": "vfpv4"}  # as /proc/cpuinfo names them
_NARROW_TIME = re.compile(r"time|gettimeofday|clock_gettime|(local|gm)time(_r)?|mktime")
_KNOWS_BOTH_TIMES = re.compile(r"ld-linux.*|lib(c|m|dl|rt|util|pthread|z|gcc_s|stdc\+\+|atomic|gomp)\.so.*")


def cpu_findings(subject: Subject, board: Board) -> Iterator[Finding]:
    yield from _tuning(subject, board)
    bundled = {elf.soname for elf in subject.contents.binaries.values()}
    for path, elf in subject.contents.binaries.items():
        if elf.machine == board.target.elf_machine == "EM_ARM":
            yield from _attributes(path, elf, subject.contents.data[path].find(b"/proc/cpuinfo") >= 0, board)
            others = [
                name for name in elf.needed if name not in bundled and not _KNOWS_BOTH_TIMES.fullmatch(name)
            ]
            if board.time_bits == 64 and others and any(map(_NARROW_TIME.fullmatch, elf.imports)):
                cause = f"has a 32-bit time_t, and the board's {listed(others)} a 64-bit one."
                remedy = "Times that pass between them will be wrong. Build it on the board's own system."
                yield Finding("warning", "time_t", cause, remedy, path)


def _demands(elf: Elf) -> Iterator[str]:
    """The instruction sets that a binary is built for. The numbers are from Arm's "Addenda to the ABI"."""
    tags = ("TAG_CPU_ARCH", "TAG_FP_ARCH", "TAG_ADVANCED_SIMD_ARCH")
    architecture, floats, vectors = (elf.arm_attributes.get(tag, 0) for tag in tags)
    if architecture >= ARMV8 or floats >= 7 or vectors >= 3:
        yield "ARMv8"
    elif architecture >= ARMV7:
        yield "ARMv7"
    if floats >= 5 or vectors >= 2:
        yield "VFPv4"
    elif floats >= 3:
        yield "VFPv3"
    if vectors:
        yield "NEON"


def _has(demand: str, board: Board) -> bool | None:
    if board.target.arm_version < 7:
        return False
    if demand == "ARMv8" and board.cpu:
        return cores()[board.cpu].version >= 8
    if demand in _FEATURES and board.features is not None:
        return _FEATURES[demand] in board.features or "asimd" in board.features  # a 64-bit kernel's word
    return True if demand in _BASELINE else None


def _attributes(path: str, elf: Elf, reads_cpuinfo: bool, board: Board) -> Iterator[Finding]:
    answers = {demand: _has(demand, board) for demand in _demands(elf)}
    lacking = [demand for demand, has in answers.items() if has is False]
    wanted = lacking or [demand for demand, has in answers.items() if has is None]
    if not wanted:
        return
    level: Level = "no" if lacking else "not known"
    lacks = "lacks" if lacking else "may lack"
    cause = f"is built for {' and '.join(wanted)}, which the CPU of {board.name} {lacks}."
    remedy = "It would stop with 'Illegal instruction'. Get a build for this CPU."
    # GNU ld gives a file the attributes of its newest part, even of a kernel that is chosen at run time.
    if not _BASELINE & set(lacking) and (reads_cpuinfo or "getauxval" in elf.imports):
        level = "not known"
        remedy = "It looks at the CPU as it runs, and may avoid them. Try --run, with a model."
    yield Finding(level, "instructions", cause, remedy, path)


def _tuning(subject: Subject, board: Board) -> Iterator[Finding]:
    """Whether the CPU has all that a tuned build assumes. `build --board` names its core in the version."""
    target, label = board.target, f".{subject.label}."
    tuned = next((name for name in cores() if f".tuned.{name.replace('-', '.')}." in label), None)
    if not tuned or tuned == board.cpu or not target.tuned_flags or board.arch not in cores()[tuned].model:
        return
    assumed = cores()[tuned].extensions if target.bits == 64 else target.tuned_features
    features = set(board.features or ())
    if "asimd" in features:  # a 64-bit kernel's word, which names no 32-bit feature
        features.update(target.tuned_features)
    if missing := set(assumed) - features:
        lacks = "may lack" if board.features is None else "lacks"
        cause = f"is tuned for a {tuned}, and the CPU of {board.name} {lacks} {listed(missing)}."
        remedy = "Build it for this board, or with --arch for any."
        yield Finding("not known" if board.features is None else "no", "instructions", cause, remedy)
