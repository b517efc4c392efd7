"""The output folder: the bundle that it holds, and how a new one takes its place."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from wheelforge._util.files import output_file, replacing, sha256_of
from wheelforge._util.wheels import Distribution
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.shelf import hash_of
from wheelforge.bundles.writing.documents import LOCK, REQUIREMENTS, SBOM, SCRIPT
from wheelforge.errors import UsageError, WheelforgeError, cannot
from wheelforge.release.bundle_record import MARK, NAME, RecordedPackage, read_bundle
from wheelforge.targets.boards import Board

_OTHER = "Give another folder with --out."


class OutFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._older = older = read_bundle(path)
        self._ours = {each.record.file for each in older.packages if not each.was_there} if older else set()
        for name in (REQUIREMENTS, LOCK, SBOM, SCRIPT) if path.is_dir() else ():
            output_file(path / name, "--out", "from an earlier bundle", lambda start: MARK.encode() in start)

    def earlier(self, board: Board, system_packages: list[str]) -> dict[str, Offer]:
        """The packages of an older bundle for this board. The user's own are read afresh."""
        older = self._older
        if not older or (older.board, older.arch, older.python) != (board.name, board.arch, board.python):
            return {}
        stale = () if older.system_packages == system_packages else ("sdist",)
        kept = [each for each in older.packages if each.source not in ("file", "project")]
        return {each.name: self._offer(each, is_stale=each.source in stale) for each in kept}

    def _offer(self, package: RecordedPackage, *, is_stale: bool) -> Offer:
        """Its very wheel, which needs no index and no build; or else just its version and its source."""
        record, offer = package.record, Offer(package.name, package.version, package.source, "")
        if is_stale or not self.holds(record.file, record.sha256):
            return offer
        return replace(
            offer,
            place=str((self.path / record.file).absolute()),
            file=record.file,
            sha256=record.sha256,
            build_as=package.origin,
            known=Distribution(package.name, package.version, tuple(package.requires)),
            record=record,
            built_from=package.origin_sha256,
        )

    def holds(self, name: str, sha256: str) -> bool:
        return (self.path / name).is_file() and hash_of(self.path / name) == sha256

    def was_there(self, name: str, sha256: str) -> bool:
        """Whether the user has this very wheel here. Refuses another file of that name."""
        if name in self._ours or not os.path.lexists(self.path / name):
            return False
        if self.holds(name, sha256):
            return True
        raise UsageError(
            f"{self.path / name} is not from an earlier bundle, and would be replaced. Remove it."
        )

    def deliver(self, wheels: Mapping[Path, str], documents: Mapping[str, bytes]) -> None:
        """`wheels` come with their hashes. All is written before anything is replaced."""
        with cannot(f"write to {self.path}", _OTHER, WheelforgeError), contextlib.ExitStack() as renames:
            # Renamed from the last to the first: the record goes before the wheels, which it makes ours.
            for name in [name for name in documents if name != NAME]:
                self._write(renames, name, documents[name])
            for file, sha256 in wheels.items():
                if not self.holds(file.name, sha256):
                    copy = shutil.copyfile(file, renames.enter_context(replacing(self.path / file.name)))
                    if sha256_of(copy) != sha256:
                        raise WheelforgeError(f"{file} changed while the bundle was made. Run it again.")
            self._write(renames, NAME, documents[NAME])
            for name in self._ours - {file.name for file in wheels}:
                (self.path / name).unlink(missing_ok=True)

    def _write(self, renames: contextlib.ExitStack, name: str, data: bytes) -> None:
        if not (self.path / name).is_file() or (self.path / name).read_bytes() != data:
            (partial := renames.enter_context(replacing(self.path / name))).write_bytes(data)
            partial.chmod(0o755 if name == SCRIPT else 0o644)
