"""Loopback servers: a static site, and GitHub's REST API for releases as its documentation gives it."""

import contextlib
import functools
import http.server
import itertools
import json
import re
import threading
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from helpers import sha256

TOKEN = "ghs_testonly0123456789"
REPOSITORY = "me/wheels"


@contextlib.contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        httpd.url, httpd.seen = f"http://127.0.0.1:{httpd.server_port}", []
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()


class _Files(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *arguments):
        self.server.seen.append(unquote(self.path))

    def log_error(self, *arguments):
        pass


def static(folder):
    """Python's own file server, which knows no Range."""
    return serving(functools.partial(_Files, directory=folder))


def send_range(handler, data, cut=None):
    """Send what the request's Range asks of `data`, but no byte at or past `cut`."""
    start = int(handler.headers.get("Range", "bytes=0-")[6:-1])
    handler.send_response(206 if start else 200)
    handler.send_header("Content-Length", len(data) - start)
    if start:
        handler.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
    handler.end_headers()
    handler.wfile.write(data[start:cut])


class GitHub:
    """The API is on one port. Files are served from another, which must never see the token."""

    def __init__(self):
        self.releases, self.assets, self.contents = [], [], {}
        self.private = self.immutable = self.streams = False
        self.digests = True
        self.page_size = 100
        self.rename = lambda name: name
        # (method, part of the URL, answer) for the next such request. An answer may be a function.
        self.mishaps = []
        self.clock = None  # given one, it takes 80 writes a minute and 500 an hour
        self.wrote_at, self.limited = [], 0
        self._ids = itertools.count(1)
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def running(self):
        with serving(self._handler(self._api)) as self.api, serving(self._handler(self._file)) as self.files:
            self.base = f"{self.api.url}/repos/{REPOSITORY}/releases"
            yield self

    def make_release(self, tag_name, draft=False, body="", name=None):
        url = f"{self.base}/{(number := next(self._ids))}"
        release = {"id": number, "tag_name": tag_name, "draft": draft, "body": body, "url": url}
        release |= {"assets_url": f"{url}/assets", "upload_url": f"{url}/uploads{{?name,label}}"}
        self.releases.append(release)
        return release

    def make_asset(self, release, name, data, label=None, state="uploaded"):
        number, name = next(self._ids), self.rename(name)
        asset = {"id": number, "release": release["id"], "name": name, "label": label, "state": state}
        asset |= {"url": f"{self.base}/assets/{number}", "size": len(data)}
        asset["digest"] = f"sha256:{sha256(data)}" if self.digests and state == "uploaded" else None
        asset["browser_download_url"] = f"{self.files.url}/download/{number}/{quote(name)}"
        self.assets.append(asset)
        self.contents[number] = data
        return asset

    def _handler(self, route):
        def handle(request):
            request.body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
            request.server.seen.append((request.command, request.path, dict(request.headers)))
            with self._lock:
                answer = self._mishap(request) or route(request, urlsplit(request.path))
            if isinstance(answer, bytes):
                return send_range(request, answer)
            status, body, headers = answer
            data = b"" if body is None else json.dumps(body).encode()
            request.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                request.send_header(name, value)
            request.end_headers()
            return request.wfile.write(data)

        methods = {f"do_{method}": handle for method in ("GET", "POST", "PATCH", "DELETE")}
        return type(
            "Handler", (http.server.BaseHTTPRequestHandler,), methods | {"log_message": lambda *_: None}
        )

    def _mishap(self, request):
        for mishap in self.mishaps:
            method, part, answer = mishap
            if method == request.command and part in request.path:
                self.mishaps.remove(mishap)
                return answer(request) if callable(answer) else answer
        return None

    def _file(self, request, url):
        if "Authorization" in request.headers:
            return 400, None, {}
        if self.private and "signature" not in url.query:
            return 404, None, {}
        return self.contents[int(url.path.split("/")[2])]

    def _api(self, request, url):
        token, method, missing = (
            request.headers.get("Authorization"),
            request.command,
            _error(404, "Not Found"),
        )
        if token not in (None, f"Bearer {TOKEN}"):
            return _error(401, "Bad credentials")
        found = re.fullmatch(f"/repos/{REPOSITORY}/releases/?(.*)", url.path)
        if not found or (not token and (self.private or method != "GET")):
            return missing
        if method != "GET" and self.clock and self._over_the_limit():
            return _error(403, "You have exceeded a secondary rate limit.")
        query = dict(parse_qsl(url.query))
        published = [each for each in self.releases if not each["draft"]]
        releases = {str(each["id"]): each for each in self.releases}
        assets = {str(each["id"]): each for each in self.assets}
        match method, *found[1].split("/"):
            case "GET", "":
                return self._page((self.releases if token else published)[::-1], url, query)
            case "POST", "":
                return 201, self.make_release(**json.loads(request.body)), {}
            case "GET", "latest" if published:
                return 200, published[-1], {}
            case "GET", "tags", tag:
                return next(((200, r, {}) for r in published if r["tag_name"] == unquote(tag)), missing)
            case "GET", "assets", number if number in assets:
                if request.headers["Accept"] != "application/octet-stream":
                    return 200, assets[number], {}
                signed = f"{assets[number]['browser_download_url']}?signature=hush"
                return self.contents[int(number)] if self.streams else (302, None, {"Location": signed})
            case "DELETE", "assets", number if number in assets:
                self.assets.remove(assets[number])
                return 204, None, {}
            case "GET", number, "assets":
                return self._page(
                    [each for each in self.assets if each["release"] == int(number)], url, query
                )
            case "POST", number, "uploads" if number in releases:
                return self._upload(releases[number], request, query)
            case "PATCH", number:
                releases[number].update(json.loads(request.body))
                return 200, releases[number], {}
            case "DELETE", number:
                self.releases.remove(releases[number])
                return 204, None, {}
        return missing

    def _over_the_limit(self):
        ages = [self.clock() - then for then in self.wrote_at]
        over = sum(age < 60 for age in ages) >= 80 or sum(age < 3600 for age in ages) >= 500
        self.limited += over
        self.wrote_at += [] if over else [self.clock()]
        return over

    def _upload(self, release, request, query):
        if not (request.headers["Content-Type"] and request.headers["Content-Length"]):
            return _error(400, "Bad Request")
        if self.immutable and not release["draft"]:
            return _error(422, "Cannot upload assets to an immutable release.")
        if any(
            (each["release"], each["name"]) == (release["id"], self.rename(query["name"]))
            for each in self.assets
        ):
            return _error(422, "Validation Failed", errors=[{"code": "already_exists", "field": "name"}])
        return 201, self.make_asset(release, query["name"], request.body, query.get("label")), {}

    def _page(self, items, url, query):
        size, start = min(int(query.get("per_page", 30)), self.page_size), int(query.get("after", 0))
        following = f'<{self.api.url}{url.path}?per_page={size}&after={start + size}>; rel="next"'
        return 200, items[start : start + size], {"Link": following} if items[start + size :] else {}


def _error(status, message, **more):
    return status, {"message": message, **more}, {}
