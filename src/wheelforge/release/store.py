"""What publishing needs of a place: a site, or a release on GitHub."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol, Self

from wheelforge.errors import WheelforgeError
from wheelforge.release.index import Entry


@dataclass(frozen=True)
class Upload:
    folder: str  # on a site; a release has none
    name: str
    content: Path | bytes
    sha256: str

    @classmethod
    def of(cls, folder: str, name: str, data: bytes) -> Self:
        return cls(folder, name, data, hashlib.sha256(data).hexdigest())

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def changed(self) -> WheelforgeError:
        what = self.content if isinstance(self.content, Path) else self.name
        return WheelforgeError(f"{what} changed while it was being published, or is damaged. Publish again.")


class Store(Protocol):
    address: str  # for people
    suffixes: tuple[str, ...]  # of the files that it keeps beside each published one

    def opened(self) -> AbstractContextManager[dict[str, Entry]]:
        """Open the place, and give the entries that it lists. The other methods are called inside."""

    def has(self, folder: str, name: str, sha256: str) -> bool:
        """Whether the file is there unharmed. Where no file can be harmed, its name is enough."""

    def has_other(self, upload: Upload) -> bool:
        """Whether a whole file with other bytes has that name."""

    def check_room(self, uploads: Sequence[Upload], beside: int) -> None:
        """Refuse now what would pass a limit later. `beside` counts the small files that go with them."""

    def add(self, upload: Upload) -> str:
        """Add the file unless a whole one has its name. Returns the sha256 of what has the name now."""

    def finish(self, listed: Mapping[str, Entry], added: Sequence[Entry]) -> list[str]:
        """List the added files, which until now no reader has seen. Returns notes for the user."""
