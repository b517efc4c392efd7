"""Get a pinned file from the first place that serves the right bytes."""

import functools
import itertools
import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import requests
import urllib3

from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Pin, without_secrets
from wheelforge.engine.step import Progress
from wheelforge.errors import WheelforgeError, root_cause
from wheelforge.inputs.fetch import locate, snapshot
from wheelforge.settings import Settings

MAX_BYTES = 4 << 30
_log = logging.getLogger(__name__)
_ATTEMPTS = 3  # in a row that bring nothing new
_SETTINGS = {"debian": "DEBIAN_MIRROR", "conda": "CONDA_CHANNEL", "pypi": "PYPI_INDEX"}
_silent: set[str] = set()  # hosts to try last, so that not every file waits for them
_one_at_a_time = threading.Lock()
_T = TypeVar("_T")


class _Stalled(WheelforgeError):
    pass


def download(
    pin: Pin, file: Path, settings: Settings, progress: Progress, earlier: Sequence[str] = ()
) -> None:
    """Carry on from what `file` holds. A failure keeps an unfinished file for next time, but no wrong one.

    Its message starts with the `earlier` problems.
    """
    problems = list(earlier)
    for location in pin.locations:
        try:
            urls = locate.urls(location, settings)
        except (WheelforgeError, requests.RequestException) as error:
            problems.append(f"{location}: {_reason(error)}")
            continue
        if save_first(urls, pin.sha256, file, progress, problems):
            return
    for url in snapshot.urls(pin, settings):
        if save_first([url], pin.sha256, file, progress, problems, patient=True):
            return
        if urlsplit(url).netloc in _silent:
            break
    heading = f"no place served the pinned {pin.filename}."
    raise WheelforgeError(without_secrets("\n  ".join([heading, *problems])) + f"\n{_advice(pin, settings)}")


def save_first(
    urls: list[str],
    sha256: str,
    file: Path,
    progress: Progress,
    problems: list[str],
    *,
    patient: bool = False,
) -> bool:
    """Save the file from the first URL that has it, and say if any did. Failures go into `problems`."""
    for url in sorted(urls, key=lambda url: urlsplit(url).netloc in _silent):
        _log.debug("getting %s", without_secrets(url))
        get = functools.partial(_save_pinned, url, sha256, file, progress)
        try:
            if patient:
                patiently(url, get, progress)
            else:
                get()
            _silent.discard(urlsplit(url).netloc)
            return True
        except (WheelforgeError, requests.RequestException) as error:
            problems.append(f"{url}: {_reason(error)}")
            if isinstance(error, _Stalled | requests.ConnectionError):
                _silent.add(urlsplit(url).netloc)
    return False


def save(url: str, file: Path, progress: Progress) -> str:
    """Download a URL afresh, and return the file's sha256."""
    file.unlink(missing_ok=True)
    _finish(url, file, progress)
    return sha256_of(file)


def patiently(url: str, ask: Callable[[], _T], progress: Progress) -> _T:
    """Ask the last resort for one file at a time, with its limits waited out, unless that just failed."""
    with _one_at_a_time:
        for waits in itertools.count():
            progress(0, 0)
            if urlsplit(url).netloc in _silent:
                break
            try:
                return ask()
            except requests.HTTPError as error:
                if not snapshot.is_busy(error.response):
                    raise
                if (seconds := snapshot.seconds_to_wait(error.response, waits)) is None:
                    _silent.add(urlsplit(url).netloc)
                    raise WheelforgeError(f"{_reason(error)} for too long. Try again later.") from error
            _log.debug("%s is busy, so waiting %d s", without_secrets(url), seconds)
            for _ in range(seconds):
                progress(0, 0)  # where Ctrl-C gets through
                time.sleep(1)
    return ask()


def _save_pinned(url: str, sha256: str, file: Path, progress: Progress) -> None:
    if _size(file):
        _finish(url, file, progress)
        if sha256_of(file) == sha256:
            return
    # The first part may have come from a worse place, so only a fresh start can convict this one.
    if (found := save(url, file, progress)) != sha256:
        file.unlink()
        raise WheelforgeError(f"wrong hash: sha256 is {found}, and the pin says {sha256}")


def _finish(url: str, file: Path, progress: Progress) -> None:
    most, setbacks = _size(file), 0
    while not _transfer(url, file, progress):
        setbacks = 0 if _size(file) > most else setbacks + 1
        most = max(most, _size(file))
        if setbacks == _ATTEMPTS:
            raise _Stalled("the transfer stalled or was cut off")


def _transfer(url: str, file: Path, progress: Progress) -> bool:
    """Ask once for what `file` lacks, and say whether it has it all now."""
    start = _size(file)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with locate.session().get(url, headers=headers, stream=True, timeout=locate.TIMEOUT) as response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return True  # there is no more
        response.raise_for_status()
        part = re.fullmatch(rf"bytes {start}-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
        if not part and response.status_code == HTTPStatus.PARTIAL_CONTENT:  # some other part
            file.unlink(missing_ok=True)
            return False
        with file.open("ab" if part else "wb") as stream:
            total = stream.tell() + (response.raw.length_remaining or 0)
            if part and part[1] != "*":
                total = int(part[1])
            try:
                # Undecoded, because some servers label a .tar.gz as gzip-encoded.
                for chunk in response.raw.stream(1 << 18, decode_content=False):
                    stream.write(chunk)
                    if (total := max(total, stream.tell())) > MAX_BYTES:
                        break
                    progress(stream.tell(), total)
            except urllib3.exceptions.HTTPError:
                if total <= MAX_BYTES:
                    return False
    if total > MAX_BYTES:
        file.unlink()
        raise WheelforgeError("the file is over the limit of 4 GiB")
    return _size(file) == total


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _reason(error: Exception) -> str:
    if isinstance(error, requests.HTTPError):
        return f"HTTP {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.RequestException):
        return f"no answer ({root_cause(error)})"
    return str(error)


def _advice(pin: Pin, settings: Settings) -> str:
    scheme = pin.locations[0].partition(":")[0]
    if scheme not in _SETTINGS:
        return "Check the network, and this source's `from` and `sha256` in the recipe."
    advice = f"Check the network, or set WHEELFORGE_{_SETTINGS[scheme]} to a mirror that has this file."
    if scheme == "debian" and not snapshot.address(settings):
        advice += (
            " Debian drops old versions. To get them, unset that, or set WHEELFORGE_DEBIAN_SNAPSHOT too."
        )
    return advice
