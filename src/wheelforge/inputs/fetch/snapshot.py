"""Debian's snapshot service, which keeps every file that has left the mirrors."""

import functools
import importlib.resources
import re
from datetime import date
from http import HTTPStatus
from urllib.parse import quote

import requests

from wheelforge._util.pins import Pin
from wheelforge.inputs import catalog
from wheelforge.settings import Settings

_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)
_WAITS = 8
_LONGEST_WAIT = 600  # seconds


def address(settings: Settings) -> str | None:
    """Whoever names their own mirrors may want no other host asked, so they must name this one too."""
    if settings.debian_snapshot:
        return settings.debian_snapshot.rstrip("/")
    return None if settings.debian_mirror else default_address()


@functools.cache
def default_address() -> str:
    """That of debsbom's client, which is read and not imported: it needs a compiler on 32-bit ARM."""
    source = importlib.resources.files("debsbom").joinpath("snapshot/client.py").read_text(encoding="utf-8")
    (url,) = re.findall(r'\burl="(https://[^"]+)"', source)
    return str(url)


def archives(settings: Settings, day: str | None = None) -> list[str]:
    """Debian's archive at the end of `day`, or of each day whose indexes the pins are from, newest first."""
    days = [date.fromisoformat(day)] if day else sorted(set(catalog.index_dates().values()), reverse=True)
    top = address(settings)
    return [f"{top}/archive/debian/{each:%Y%m%d}T235959Z" for each in days] if top else []


def urls(pin: Pin, settings: Settings) -> list[str]:
    """Where the service has a pinned file: under its sha1, and under its path on some day."""
    paths = [quote(each.removeprefix("debian:")) for each in pin.locations if each.startswith("debian:")]
    if not paths or not (top := address(settings)):
        return []
    by_hash = [f"{top}/file/{pin.sha1}"] if pin.sha1 else []
    return by_hash + [f"{archive}/{path}" for archive in archives(settings, pin.day) for path in paths]


def is_busy(response: requests.Response) -> bool:
    return response.status_code in _BUSY


def seconds_to_wait(response: requests.Response, waits: int) -> int | None:
    """The pause when it is busy, or None to give up. It limits requests, by no published rule."""
    asked = response.headers.get("Retry-After", "")
    seconds = max(int(asked) if asked.isdecimal() else 0, 1 << waits)
    return seconds if waits < _WAITS and seconds <= _LONGEST_WAIT else None
