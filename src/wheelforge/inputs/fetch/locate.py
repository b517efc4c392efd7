"""Turn a pin's location into URLs."""

import functools
import hashlib
import re
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from wheelforge._util.pins import without_secrets
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.fetch import apt, snapshot
from wheelforge.settings import Settings

if TYPE_CHECKING:
    import pypi_simple

TIMEOUT = (15, 60)  # seconds to connect, and between bytes


class _Retry(Retry):
    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        told_to_wait = status_code == HTTPStatus.TOO_MANY_REQUESTS and has_retry_after
        return not told_to_wait and super().is_retry(method, status_code, has_retry_after)


@functools.cache
def session() -> requests.Session:
    retry = _Retry(
        total=3,
        backoff_factor=0.3,
        status_forcelist=(429, 500, 502, 503, 504),
        respect_retry_after_header=False,  # it may say hours, and the next mirror is at hand
        raise_on_status=False,
    )
    result = requests.Session()
    result.headers["User-Agent"] = f"wheelforge {requests.utils.default_user_agent()}"
    for scheme in ("http://", "https://"):
        result.mount(scheme, HTTPAdapter(max_retries=retry))
    return result


def debian_mirrors(settings: Settings) -> list[str]:
    return [mirror.rstrip("/") for mirror in settings.debian_mirror or apt.mirrors()]


def conda_channel(settings: Settings) -> str:
    import rattler  # slow to import, and `download` on a board needs neither this nor pypi_simple

    return settings.conda_channel or rattler.Channel("conda-forge").base_url


@functools.cache
def pypi_files(project: str, settings: Settings) -> list["pypi_simple.DistributionPackage"]:
    import pypi_simple

    index = pypi_simple.PyPISimple(settings.pypi_index or pypi_simple.PYPI_SIMPLE_ENDPOINT, session=session())
    try:
        return index.get_project_page(project, timeout=TIMEOUT).packages
    except (pypi_simple.NoSuchProjectError, ValueError) as error:
        raise WheelforgeError(f"the package index has no readable page for {project}") from error


def mirror_name(location: str) -> str:
    """What a published mirror calls the file. Mirrors outlive releases, so this must never change."""
    plain = without_secrets(location)
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", plain.rpartition("/")[2])[-150:]
    return f"{hashlib.sha256(plain.encode()).hexdigest()[:12]}-{name}"  # many are called v1.0.tar.gz


def mirror_urls(location: str, settings: Settings) -> list[str]:
    return [f"{mirror.rstrip('/')}/{mirror_name(location)}" for mirror in settings.source_mirror]


def urls(location: str, settings: Settings) -> list[str]:
    """The URLs of a location: on the published mirrors, then its own."""
    mirrored = mirror_urls(location, settings)
    try:
        return mirrored + _own_urls(location, settings)
    except (WheelforgeError, requests.RequestException):
        if mirrored:  # they are there for when the registry is not
            return mirrored
        raise


def _own_urls(location: str, settings: Settings) -> list[str]:
    scheme, _, path = location.partition(":")
    match scheme:
        case "debian":
            # An index has no hash for the snapshot service to find it by.
            dated = snapshot.archives(settings) if path.startswith("dists/") else []
            return [f"{archive}/{quote(path)}" for archive in debian_mirrors(settings) + dated]
        case "conda":
            return [f"{conda_channel(settings).rstrip('/')}/{path}"]
        case "pypi":
            project, _, filename = path.partition("/")
            found = [file.url for file in pypi_files(project, settings) if file.filename == filename]
            if not found:
                raise WheelforgeError("the package index does not list this file")
            return found
        case _:
            return [location]
