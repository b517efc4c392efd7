"""Get a pinned file from the first place that serves the right bytes."""

import hashlib
from pathlib import Path

import requests
import urllib3

from wheelforge import catalog
from wheelforge.errors import WheelforgeError, root_cause
from wheelforge.fetch import locate
from wheelforge.pins import Pin, without_secrets
from wheelforge.settings import Settings
from wheelforge.step import Progress

MAX_BYTES = 4 << 30
_ATTEMPTS = 3  # for a transfer that is cut off
_SETTINGS = {"debian": "DEBIAN_MIRROR", "conda": "CONDA_CHANNEL", "pypi": "PYPI_INDEX"}


def download(pin: Pin, file: Path, settings: Settings, progress: Progress) -> None:
    problems = []
    for location in pin.locations:
        try:
            urls = locate.urls(location, settings)
        except (WheelforgeError, requests.RequestException) as error:
            problems.append(f"{location}: {_reason(error)}")
            continue
        for url in urls:
            try:
                found = save(url, file, progress)
            except (WheelforgeError, requests.RequestException) as error:
                problems.append(f"{url}: {_reason(error)}")
                continue
            if found == pin.sha256:
                return
            problems.append(f"{url}: wrong hash: sha256 is {found}, and the pin says {pin.sha256}")
    heading = f"no place served the pinned {pin.filename}."
    raise WheelforgeError(without_secrets("\n  ".join([heading, *problems])) + f"\n{_advice(pin)}")


def save(url: str, file: Path, progress: Progress) -> str:
    """Returns the sha256 of what was saved."""
    for _ in range(_ATTEMPTS):
        headers = {"Accept-Encoding": "identity"}
        with locate.session().get(url, headers=headers, stream=True, timeout=locate.TIMEOUT) as response:
            response.raise_for_status()
            digest = hashlib.sha256()
            try:
                with file.open("wb") as stream:
                    # Undecoded, because some servers label a .tar.gz as gzip-encoded.
                    for chunk in response.raw.stream(1 << 18, decode_content=False):
                        stream.write(chunk)
                        digest.update(chunk)
                        if stream.tell() > MAX_BYTES:
                            raise WheelforgeError("the file is over the limit of 4 GiB")
                        progress(stream.tell(), stream.tell() + (response.raw.length_remaining or 0))
            except urllib3.exceptions.HTTPError:
                continue
            return digest.hexdigest()
    raise WheelforgeError("the transfer stalled or was cut off")


def _reason(error: Exception) -> str:
    if isinstance(error, requests.HTTPError):
        return f"HTTP {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.RequestException):
        return f"no answer ({root_cause(error)})"
    return str(error)


def _advice(pin: Pin) -> str:
    scheme = pin.locations[0].partition(":")[0]
    if scheme not in _SETTINGS:
        return "Check the network, and this source's `from` and `sha256` in the recipe."
    advice = f"Check the network, or set WHEELFORGE_{_SETTINGS[scheme]} to a mirror that has this file."
    if scheme == "debian":
        advice += (
            f" Debian drops old versions; a snapshot of its archive from {catalog.pinned_on()} has them."
        )
    return advice
