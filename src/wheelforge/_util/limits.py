"""How much one archive may unpack to."""

from dataclasses import dataclass

MAX_BYTES = 8 << 30
MAX_FILES = 500_000


class TooMuch(Exception):
    pass


@dataclass
class Allowance:
    """Counts members by the sizes that they declare, so that one too large is refused unread."""

    bytes: int = 0
    files: int = 0

    def take(self, size: int) -> None:
        self.bytes += max(size, 0)
        self.files += 1
        if self.bytes > MAX_BYTES:
            raise TooMuch(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        if self.files > MAX_FILES:
            raise TooMuch(f"it holds more than the limit of {MAX_FILES:,} files")
