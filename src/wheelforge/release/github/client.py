"""Calls to GitHub's REST API: its token, redirects, pages and rate limits."""

import collections
import contextlib
import itertools
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from pydantic import TypeAdapter, ValidationError

from wheelforge._util.pins import without_secrets
from wheelforge.errors import UsageError, WheelforgeError, root_cause
from wheelforge.inputs.fetch.locate import TIMEOUT
from wheelforge.release.transfer import Transfer, TransferObserver

_API = "https://api.github.com"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
BINARY = "application/octet-stream"
ATTEMPTS = 5
_MAX_REDIRECTS = 10
_MAX_PAGES = 100
_WRITE_PAUSE = 1  # seconds; GitHub asks for it between writes
_WRITES_AN_HOUR = 500  # its limit on making content
_LONGEST_WAIT = 3700  # its limits start afresh each hour
_LIMITED_ATTEMPTS = 7  # so that waits that double from a minute outlast the hour

T = TypeVar("T")
_log = logging.getLogger(__name__)


class Refused(WheelforgeError):
    """A failed call. `status` is 0 where GitHub gave no answer, and `codes` are its names for the faults."""

    def __init__(self, message: str, status: int, codes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.codes = codes

    @property
    def may_pass(self) -> bool:
        return self.status == 0 or self.status >= 500


class Client:
    def __init__(self, observer: TransferObserver) -> None:
        # Not settings: a cloned repository's file must not say where the user's token goes.
        self.api = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or _API
        self._token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):  # or the error for a bad header would show it
            raise UsageError("GH_TOKEN or GITHUB_TOKEN has a space or a stray character in it. Set it again.")
        scheme, host, port = _origin(self.api)
        if not host or not (scheme == "https" or (scheme == "http" and host in _LOOPBACK)):
            raise UsageError("GITHUB_API_URL must start with https://, so that the token is not sent openly.")
        self._trusted = {(scheme, name, port) for name in (host, re.sub(r"^api\.", "uploads.", host))}
        self._observer = observer
        self._session = requests.Session()
        self._wrote_at = collections.deque([-float("inf")] * _WRITES_AN_HOUR, maxlen=_WRITES_AN_HOUR)

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def pages(self, kind: type[T], url: str) -> Iterator[T]:
        url += "?per_page=100"
        for _ in range(_MAX_PAGES):
            response = self.call("GET", url)
            yield from parse(list[kind], response)  # type: ignore[valid-type]
            url = response.links.get("next", {}).get("url", "")
            if not url:
                return
        raise WheelforgeError(
            f"GitHub's list goes on past {_MAX_PAGES} pages. Use a repository with fewer releases."
        )

    def call(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] = {},
        body: BinaryIO | None = None,
        json: object = None,
        leave: bool = True,
    ) -> requests.Response:
        """Send a request, and wait out rate limits. A failed POST is not repeated: it may have worked.

        Unless `leave`, a redirect that leaves GitHub's API is returned, not followed.
        """
        request = requests.Request(method, url, {**_HEADERS, **headers}, data=body, json=json)
        for attempt in itertools.count(1):
            try:
                response = self._follow(request, leave)
                if response.status_code < 400:
                    return response
                problem, wait = self._refusal(response), _rate_limit_wait(response, attempt)
            except requests.RequestException as error:
                problem, wait = Refused(self._clean(f"No answer from {url} ({root_cause(error)})."), 0), None
            if wait is None:
                if attempt >= ATTEMPTS or method == "POST" or not problem.may_pass:
                    raise problem
                back_off(attempt)
            elif attempt == _LIMITED_ATTEMPTS:
                raise problem
            elif wait > _LONGEST_WAIT or (wait > 60 and not self._token):
                advice = "Try again then." if self._token else "Set GITHUB_TOKEN for a higher limit."
                raise WheelforgeError(f"GitHub's rate limit lifts in {wait / 60:.0f} minutes. {advice}")
            else:
                self._wait(wait)
        raise AssertionError

    def _wait(self, seconds: float) -> None:
        self._observer(Transfer(f"Waiting {seconds:.0f} s for GitHub's rate limit."))
        time.sleep(seconds)

    def _pace_writes(self) -> None:
        due = max(self._wrote_at[0] + 3600, self._wrote_at[-1] + _WRITE_PAUSE)
        seconds = max(0, due - time.monotonic())
        if seconds > 60:
            self._wait(seconds)
        else:
            time.sleep(seconds)

    def _follow(self, request: requests.Request, leave: bool) -> requests.Response:
        """Send the request and follow its redirects. requests would turn a redirected POST into a GET."""
        method, url = request.method, request.url
        for _ in range(_MAX_REDIRECTS):
            shown = self._clean(url)
            if method != "GET":
                if _origin(url) not in self._trusted:
                    raise WheelforgeError(f"GitHub named another host, so nothing went to {shown}.")
                self._pace_writes()
            if request.data:
                request.data.seek(0)
            try:
                response = self._session.request(
                    method,
                    url,
                    headers=request.headers,
                    data=request.data,
                    json=request.json,
                    auth=self._sign,
                    timeout=TIMEOUT,
                    allow_redirects=False,
                    stream=request.headers["Accept"] == BINARY,
                )
            finally:
                if method != "GET":
                    self._wrote_at.append(time.monotonic())
            _log.debug("%s %s gave %d", method, shown, response.status_code)
            if not response.is_redirect:
                return response
            url = urljoin(url, response.headers["Location"])
            if not leave and _origin(url) not in self._trusted:
                return response
        raise WheelforgeError("GitHub's redirects go round in a circle. Try again later.")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token and _origin(request.url or "") in self._trusted:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _refusal(self, response: requests.Response) -> Refused:
        said, codes = [response.reason], []
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            answer = response.json()
            said, faults = [answer["message"]], answer.get("errors", [])
            said += [each[key] for each in faults for key in ("code", "message") if key in each]
            codes = [each["code"] for each in faults if "code" in each]
        advice = {
            401: " Set GITHUB_TOKEN to a token that is still valid.",
            403: " To publish, the token needs write access to the repository's contents.",
            404: " Check the name, and that GITHUB_TOKEN has access to the repository.",
        }.get(response.status_code, "")
        if _rate_limit_wait(response, 1) is not None or response.status_code >= 500:
            advice = " Try again later."
        request, text = response.request, "; ".join(map(str, said))[:300].rstrip(".")
        message = (
            f"GitHub answered {response.status_code} to {request.method} {request.url} ({text}).{advice}"
        )
        return Refused(self._clean(message), response.status_code, codes)

    def _clean(self, text: str) -> str:
        return without_secrets(text.replace(self._token, "***") if self._token else text)


def parse(kind: type[T], response: requests.Response) -> T:
    try:
        return TypeAdapter(kind).validate_json(response.content)
    except ValidationError:
        url = without_secrets(response.url)
        raise WheelforgeError(
            f"{url} did not answer as GitHub does. Check GITHUB_API_URL and any proxy."
        ) from None


def back_off(attempt: int) -> None:
    time.sleep(2 ** (attempt - 1))


def _origin(url: str) -> tuple[str, str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname or "", parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return "", "", None


def _rate_limit_wait(response: requests.Response, attempt: int) -> float | None:
    """The seconds that GitHub's rules give, in their order. None if this is no rate limit."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    seconds, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if seconds.isdecimal():
        return int(seconds)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    # A secondary limit may come as a 403 that only its message tells from a refusal.
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return 60 << (attempt - 1)
    return None
