"""Get the excerpt of a large archive: from a published mirror, or by cutting it from the archive."""

import lzma
import stat
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wheelforge._util.files import sha256_of
from wheelforge._util.paths import matcher
from wheelforge._util.pins import Excerpt, Pin
from wheelforge.engine import host
from wheelforge.engine.step import Progress
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.fetch import locate
from wheelforge.inputs.fetch.download import download, save_first
from wheelforge.settings import Settings

_XZ_HEADER_BYTES = 12


def download_excerpt(pin: Pin, file: Path, settings: Settings, progress: Progress) -> None:
    """Get a pin's excerpt. Only an interrupted run leaves the whole archive beside `file`."""
    assert pin.excerpt
    whole, problems = file.with_name(f"{file.name}.whole"), list[str]()
    mirrored = locate.mirror_urls(pin.stored.locations[0], settings)
    if save_first(mirrored, pin.excerpt.sha256, file, progress, problems):
        whole.unlink(missing_ok=True)
        return
    download(pin, whole, settings, progress, problems)
    try:
        cut(whole, pin.excerpt, file, progress)
        found = sha256_of(file)
    except (lzma.LZMAError, tarfile.TarError) as error:
        found = f"unreadable ({error})"
    whole.unlink()
    if found != pin.excerpt.sha256:
        file.unlink(missing_ok=True)
        raise WheelforgeError(
            f"the excerpt of {pin.filename} is {found}, and the pin says {pin.excerpt.sha256}. "
            "Make the pin again with scripts/update_pins.py."
        )


def cut(archive: Path, excerpt: Excerpt, file: Path, progress: Progress) -> None:
    """Write the kept files, uncompressed: no compressor promises the same bytes on every machine."""
    wanted, size = matcher(excerpt.keep), archive.stat().st_size
    with tempfile.TemporaryFile(dir=file.parent) as members, ThreadPoolExecutor(host.cores()) as pool:
        for part in pool.map(lambda block: _decode(archive, *block), excerpt.blocks):
            progress(size, size)  # where Ctrl-C gets through
            members.write(part)
        members.seek(0)
        with tarfile.TarFile(fileobj=members, encoding="utf-8") as tar, zipfile.ZipFile(file, "w") as zipped:
            for member in tar:
                if member.isfile() and wanted(member.name.partition("/")[2]):
                    entry = zipfile.ZipInfo(member.name)
                    entry.create_system = 3  # Unix, on Windows too
                    entry.external_attr = (stat.S_IFREG | member.mode) << 16
                    zipped.writestr(entry, tar.extractfile(member).read())  # type: ignore[union-attr]


def _decode(archive: Path, offset: int, size: int, start: int, end: int) -> bytes:
    """A part of one xz block's output. A block needs only the file's header before it."""
    with archive.open("rb") as stream:
        header = stream.read(_XZ_HEADER_BYTES)
        stream.seek(offset)
        return lzma.LZMADecompressor().decompress(header + stream.read(size), end)[start:]
