"""Publish built files, and download them again."""

from wheelforge.release.choose import NoMatchError
from wheelforge.release.downloading import Downloaded, DownloadedFile, download
from wheelforge.release.publishing import Published, publish
from wheelforge.release.transfer import Transfer

__all__ = ["Downloaded", "DownloadedFile", "NoMatchError", "Published", "Transfer", "download", "publish"]
