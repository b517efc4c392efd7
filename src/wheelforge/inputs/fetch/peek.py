"""Read the metadata of a wheel in an index without downloading the wheel, which may be a gigabyte."""

import contextlib
import io
from http import HTTPStatus
from typing import Any

import pypi_simple

from wheelforge._util import wheels
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.fetch import locate


def wheel_metadata(file: pypi_simple.DistributionPackage) -> bytes:
    """Nothing if the index serves neither metadata nor parts of files."""
    if file.has_metadata is not False:  # mirrors serve it without saying so
        with contextlib.suppress(OSError, pypi_simple.NoMetadataError, ValueError):
            client = pypi_simple.PyPISimple(session=locate.session())
            return client.get_package_metadata_bytes(file, bool(file.metadata_digests), locate.TIMEOUT)
    with contextlib.suppress(OSError, WheelforgeError, ValueError):
        return wheels.metadata(io.BufferedReader(_RemoteFile(file.url), 1 << 16))
    return b""


class _RemoteFile(io.RawIOBase):
    def __init__(self, url: str) -> None:
        self._url, self._place = url, 0
        self._size = self._part(0, 1)[1]

    def _part(self, start: int, end: int) -> tuple[bytes, int]:
        """Those bytes, and the size of the whole."""
        headers = {"Accept-Encoding": "identity", "Range": f"bytes={start}-{end - 1}"}
        with locate.session().get(
            self._url, headers=headers, stream=True, timeout=locate.TIMEOUT
        ) as response:
            span, _, size = response.headers.get("Content-Range", "").partition("/")
            if response.status_code != HTTPStatus.PARTIAL_CONTENT or span != f"bytes {start}-{end - 1}":
                raise OSError("the server gives no parts")
            return response.content, int(size)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = max(0, offset + (0, self._place, self._size)[whence])
        return self._place

    def readinto(self, buffer: Any) -> int:
        end = min(self._place + len(buffer), self._size)
        data = self._part(self._place, end)[0] if end > self._place else b""
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
