"""The places that --to and --from name."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from wheelforge.errors import UsageError
from wheelforge.releases import index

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
        return f"github:{self.repository}" + f"@{self.tag}" * bool(self.tag)


@dataclass(frozen=True)
class Url:
    top: str  # with no slash at the end; it may hold a password


def find_place(given: str | Path, flag: str) -> Path | Release | Url:
    if isinstance(given, str):
        if not (text := given.strip()):  # an unset shell variable must not pass for the current folder
            raise UsageError(f"{flag} is empty. Give a folder, or github:OWNER/REPO@TAG.")
        if text.lower().startswith("github:"):
            if not (found := _RELEASE.fullmatch(text[len("github:") :])):
                raise UsageError(f"Write a release for {flag} as github:OWNER/REPO@TAG.")
            return Release(found["repository"], found["tag"])
        # The second is a URL with a password and no scheme, which a folder's error would print.
        if re.match(r"[a-z][a-z0-9+]+://|[^/\\:]+:[^/\\]*@", text, re.IGNORECASE):
            return _url(text, flag)
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path's own can raise)


def _url(text: str, flag: str) -> Url:
    # The message leaves the URL out, since a password in a bad one cannot be told from the rest.
    advice = (
        f"{flag} is not a site's http:// or https:// URL. In a password, write / ? and # as %2F %3F and %23."
    )
    try:
        parts = urlsplit(text)
        _ = parts.port
    except ValueError:
        raise UsageError(advice) from None
    inside = parts.path + parts.query + parts.fragment
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in inside:
        raise UsageError(advice)
    return Url(f"{parts.scheme}://{parts.netloc}{_INSIDE_SITE.sub('', parts.path.rstrip('/'))}")
