"""Read a wheel's METADATA file."""

import email.parser
import re
import zipfile
from email.message import Message
from pathlib import Path

from wheelforge._util.archive_guards import DAMAGE
from wheelforge.errors import UsageError

_MAX_BYTES = 16 << 20
_ADVICE = "Build it again, or use another version."


def read(wheel: Path) -> bytes:
    try:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
            if len(names) == 1 and archive.getinfo(names[0]).file_size <= _MAX_BYTES:
                return archive.read(names[0])
    except DAMAGE as error:
        raise UsageError(f"{wheel} is not a wheel: {error}. {_ADVICE}") from error
    raise UsageError(f"{wheel} must have one METADATA file, of at most 16 MiB. {_ADVICE}")


def headers(wheel: Path) -> Message:
    return email.parser.HeaderParser().parsestr(read(wheel).decode(errors="replace"))
