"""The places that --to and --from name."""

import re
from dataclasses import dataclass
from pathlib import Path

from wheelforge._util.paths import user_path
from wheelforge._util.pins import split_url
from wheelforge.errors import UsageError
from wheelforge.release import index

_RELEASE = re.compile(
    r"(?P<repository>[\w-]+/(?!\.+(?:@|$))[\w.-]+?)(?:\.git)?(?:@(?P<tag>[^\s]+))?", re.ASCII
)
# What people paste in place of a site's top.
_INSIDE_SITE = re.compile(rf"(/variants/[^/]+)?/simple$|/index\.html$|/{re.escape(index.NAME)}$")


@dataclass(frozen=True)
class Release:
    repository: str  # OWNER/REPO
    tag: str | None

    def __str__(self) -> str:
        return f"github:{self.repository}@{self.tag}" if self.tag else f"github:{self.repository}"


@dataclass(frozen=True)
class Url:
    top: str  # with no slash at the end; it may hold a password


def find_place(given: str | Path, flag: str) -> Path | Release | Url:
    if isinstance(given, str):
        text = given.strip()
        if not text:  # an unset shell variable must not pass for the current folder
            raise UsageError(f"{flag} is empty. Give a folder, or github:OWNER/REPO@TAG.")
        if text.lower().startswith("github:"):
            found = _RELEASE.fullmatch(text[len("github:") :])
            if not found:
                raise UsageError(f"Write a release for {flag} as github:OWNER/REPO@TAG.")
            return Release(found["repository"], found["tag"])
        # The second is a URL with a password and no scheme, which a folder's error would print.
        if re.match(r"[a-z][a-z0-9+]+://|[^/\\:]+:[^/\\]*@", text, re.IGNORECASE):
            return _url(text, flag)
    return user_path(given)


def _url(text: str, flag: str) -> Url:
    try:
        parts = split_url(text)
    except ValueError as error:
        raise UsageError(f"{flag} is not a site's address. {error}") from None
    return Url(f"{parts.scheme}://{parts.netloc}{_INSIDE_SITE.sub('', parts.path.rstrip('/'))}")
