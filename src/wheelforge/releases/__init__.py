"""Publish built files, and download them again."""

from wheelforge.releases.choose import NoMatchError
from wheelforge.releases.downloading import Downloaded, DownloadedFile, download
from wheelforge.releases.publishing import Published, publish
from wheelforge.releases.transfer import Transfer

__all__ = ["Downloaded", "DownloadedFile", "NoMatchError", "Published", "Transfer", "download", "publish"]
