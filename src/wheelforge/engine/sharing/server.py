"""A client of Bazel's HTTP cache protocol, which bazel-remote and any server with GET and PUT can serve.

A blob lives at cas/SHA256. At ac/ under a step's key is an ActionResult that names the blob.
bazel-remote refuses anything else there.
"""

import contextlib
import hashlib
import io
import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import IO, Any, NamedTuple, cast
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3
from google.protobuf import descriptor_pb2, message_factory, text_format
from google.protobuf.message import DecodeError

from wheelforge._util.pins import without_secrets
from wheelforge.engine.sharing.entries import FORMAT, BadEntries
from wheelforge.errors import WheelforgeError, root_cause

MAX_BYTES = 4 << 30
TIMEOUT = (5, 30)  # seconds to connect, and between bytes
_CHUNK = 1 << 18
# bazel-remote gives the last two: for a blob over its limit or its whole size, and for one with no room now.
_TOO_LARGE = (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.BAD_REQUEST, HTTPStatus.INSUFFICIENT_STORAGE)
# The fields that we use of build.bazel.remote.execution.v2.
_MESSAGES = """
name: "action_result.proto" syntax: "proto3"
message_type { name: "Digest"
  field { name: "hash" number: 1 type: TYPE_STRING }
  field { name: "size_bytes" number: 2 type: TYPE_INT64 } }
message_type { name: "OutputFile"
  field { name: "path" number: 1 type: TYPE_STRING }
  field { name: "digest" number: 2 type: TYPE_MESSAGE type_name: "Digest" } }
message_type { name: "ActionResult"
  field { name: "output_files" number: 2 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "OutputFile" } }
"""
_ActionResult: Any = message_factory.GetMessages(
    [text_format.Parse(_MESSAGES, descriptor_pb2.FileDescriptorProto())]
)["ActionResult"]


class ServerError(WheelforgeError):
    """The server failed. The message is a clause, with no password in it."""


class TooLarge(ServerError):
    """One blob is too large for the server. Others may still go through."""


class Blob(NamedTuple):
    sha256: str
    size: int


class Server:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._query = parts.query
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        if parts.username is not None:
            user, password = unquote_to_bytes(parts.username), unquote_to_bytes(parts.password or "")
            self._session.auth = requests.auth.HTTPBasicAuth(user, password)

    def close(self) -> None:
        self._session.close()

    def find(self, key: str) -> Blob | None:
        with self._ask("GET", _action(key)) as response:
            if response.status_code == HTTPStatus.NOT_FOUND:
                return None
            # A pointer is tiny, so one that is not cannot be read anyway.
            data = response.raw.read(_CHUNK, decode_content=True)
        with contextlib.suppress(DecodeError, ValueError):
            (file,) = _ActionResult.FromString(data).output_files
            if re.fullmatch(r"[0-9a-f]{64}", file.digest.hash) and file.digest.size_bytes <= MAX_BYTES:
                return Blob(file.digest.hash, file.digest.size_bytes)
        raise BadEntries("its pointer cannot be read")

    def get(self, blob: Blob, stream: IO[bytes]) -> bool:
        """Write a blob to `stream`. Returns False if the server has dropped it."""
        digest = hashlib.sha256()
        with self._ask("GET", f"cas/{blob.sha256}") as response:
            if response.status_code == HTTPStatus.NOT_FOUND:
                return False
            for chunk in response.iter_content(_CHUNK):
                stream.write(chunk)
                digest.update(chunk)
                if stream.tell() > blob.size:
                    break
        if digest.hexdigest() != blob.sha256:
            raise BadEntries("it has the wrong hash")
        return True

    def put(self, key: str, stream: IO[bytes]) -> None:
        """Upload a step's blob, and then its pointer, so that no reader meets half an upload."""
        stream.seek(0)
        digest = hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()
        if (size := stream.tell()) > MAX_BYTES:
            raise TooLarge("it is over the limit of 4 GiB")
        stream.seek(0)
        result = _ActionResult(output_files=[{"path": key, "digest": {"hash": digest, "size_bytes": size}}])
        for path, data in {f"cas/{digest}": stream, _action(key): result.SerializeToString()}.items():
            with self._ask("PUT", path, data):
                pass

    @contextlib.contextmanager
    def _ask(
        self, method: str, path: str, data: IO[bytes] | bytes | None = None
    ) -> Iterator[requests.Response]:
        reading = method == "GET"
        try:
            with self._session.request(
                method,
                f"{self.url}/{path}",
                params=self._query,
                data=data,
                stream=True,
                timeout=TIMEOUT,
                allow_redirects=reading,  # a redirected PUT can turn into a GET, and seem to succeed
            ) as response:
                status = response.status_code
                if status >= HTTPStatus.MULTIPLE_CHOICES and not (reading and status == HTTPStatus.NOT_FOUND):
                    is_blob = not reading and path.startswith("cas/")
                    kind = TooLarge if is_blob and status in _TOO_LARGE else ServerError
                    raise kind(f"HTTP {status} {response.reason}")
                yield response
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            reason = str(root_cause(error)).replace(f"?{self._query}", "")
            raise ServerError(f"no answer ({without_secrets(reason)})") from None


def _action(key: str) -> str:
    return "ac/" + hashlib.sha256(f"wheelforge {FORMAT} {key}".encode()).hexdigest()
