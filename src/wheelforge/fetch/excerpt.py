"""Get the excerpt of a large archive: from a published mirror, or by cutting it from the archive."""

import contextlib
import lzma
import shutil
import stat
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wheelforge import host, keys
from wheelforge.errors import WheelforgeError
from wheelforge.fetch import locate
from wheelforge.fetch.download import download
from wheelforge.paths import matcher
from wheelforge.pins import Excerpt, Pin
from wheelforge.settings import Settings
from wheelforge.step import Progress

_XZ_HEADER_BYTES = 12


def download_excerpt(pin: Pin, file: Path, settings: Settings, progress: Progress) -> None:
    assert pin.excerpt
    if mirrored := locate.mirror_urls(pin.stored.locations[0], settings):
        with contextlib.suppress(WheelforgeError):
            copy = pin.stored.model_copy(update={"locations": tuple(mirrored)})
            return download(copy, file, settings.model_copy(update={"source_mirror": ()}), progress)
    whole = file.with_name(f"{file.name}.whole")
    download(pin, whole, settings, progress)
    try:
        cut(whole, pin.excerpt, file)
        found = f"has the sha256 {keys.sha256_of(file)}"
    except (lzma.LZMAError, tarfile.TarError) as error:
        found = f"cannot be read ({error})"
    if not found.endswith(pin.excerpt.sha256):
        file.unlink(missing_ok=True)
        raise WheelforgeError(
            f"the excerpt of {pin.filename} {found}, and the pin says {pin.excerpt.sha256}. "
            "Make the pin again with scripts/update_pins.py."
        )
    return whole.unlink()


def cut(archive: Path, excerpt: Excerpt, file: Path) -> None:
    """Write the kept files, uncompressed: no compressor promises the same bytes on every machine."""
    wanted = matcher(excerpt.keep)
    with tempfile.TemporaryFile(dir=file.parent) as members, ThreadPoolExecutor(host.cores()) as pool:
        members.writelines(pool.map(lambda block: decode(archive, *block), excerpt.blocks))
        members.seek(0)
        with tarfile.open(fileobj=members, mode="r:") as source, zipfile.ZipFile(file, "w") as zipped:
            for member in source:
                if member.isfile() and wanted(member.name.partition("/")[2]):
                    entry = zipfile.ZipInfo(member.name)
                    entry.create_system = 3  # Unix, on Windows too
                    entry.external_attr = (stat.S_IFREG | member.mode) << 16
                    with source.extractfile(member) as data, zipped.open(entry, "w") as copy:  # type: ignore[union-attr]
                        shutil.copyfileobj(data, copy)


def decode(archive: Path, offset: int, size: int, start: int, end: int) -> bytes:
    """A part of one xz block's output. A block needs only the file's header before it."""
    with archive.open("rb") as stream:
        header = stream.read(_XZ_HEADER_BYTES)
        stream.seek(offset)
        return lzma.LZMADecompressor().decompress(header + stream.read(size), end)[start:]
