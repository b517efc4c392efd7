"""A pin: a file known by its hash, and the places that serve it."""

import contextlib
import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, StringConstraints

from wheelforge._util.documents import Document

_LOCATION = re.compile(r"(debian:|conda:|pypi:|https?://)[^\s?]+/[^/\s?]*\w(\?\S*)?")


def _location(value: str) -> str:
    if not _LOCATION.fullmatch(value):
        raise ValueError("Give a file's URL, or debian:POOL_PATH, conda:SUBDIR/FILE or pypi:PROJECT/FILE.")
    return value


Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]
Sha1 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{40}$", to_lower=True)]


Day = Annotated[str, StringConstraints(pattern=r"^\d{4}-\d\d-\d\d$")]


class Excerpt(Document):
    """The files that we keep of a large .tar.xz, as a zip file with a hash of its own."""

    sha256: Sha256
    keep: tuple[str, ...]  # patterns, below the top folder
    # Each is an xz block's offset and size, then the start and the end of what is wanted of its output.
    blocks: tuple[tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt], ...]


class Pin(Document):
    sha256: Sha256
    locations: Annotated[
        tuple[Annotated[str, AfterValidator(_location)], ...],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        Field(alias="from", min_length=1),
    ]
    size: NonNegativeInt = 0
    sha1: Sha1 | None = None  # its name in Debian's snapshot service; never a check of its bytes
    day: Day | None = None  # one on which Debian's archive had it, for that service too
    excerpt: Excerpt | None = None

    @property
    def filename(self) -> str:
        return self.locations[0].partition("?")[0].rpartition("/")[2]

    @property
    def stored(self) -> "Pin":
        """The file that caches and published mirrors hold: the excerpt, if there is one."""
        if not self.excerpt:
            return self
        location = f"{self.locations[0].partition('?')[0]}.{self.excerpt.sha256[:12]}.excerpt.zip"
        return Pin.model_construct(None, sha256=self.excerpt.sha256, locations=(location,))


def split_url(text: str, schemes: Sequence[str] = ("http", "https")) -> SplitResult:
    """Split a URL, or raise a ValueError that leaves it out, since it may hold a password."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(text.strip().replace(" ", "%20"))  # or a password with one would not be hidden
        _ = parts.port
        if (
            parts.scheme in schemes
            and parts.hostname
            and "@" not in parts.path + parts.query + parts.fragment
        ):
            return parts
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise ValueError(
        f"Give a URL that starts with {starts}. In a password, write / ? and # as %2F %3F and %23."
    )


def without_secrets(text: str) -> str:
    """Drop the password and the query of each URL, so that they reach no message or record."""
    return re.sub(r"(://)(?:[^/\s]*@)?([^\s?]*)(?:\?[^\s'\"]*)?", r"\1\2", text)
