import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import cli
from release.samples import archive, wheel
from release.servers import REPOSITORY, TOKEN
from wheelforge import UsageError, WheelforgeError, download, load_settings, publish
from wheelforge._util.files import sha256_of
from wheelforge.release.github import client

TO = f"github:{REPOSITORY}@v1"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The client's clock moves only when it sleeps, and the sleeps are listed here."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept), time=lambda: 1000 + sum(slept))
    monkeypatch.setattr(client, "time", clock)
    return slept


def get(place=TO, **request):
    got = download("demo", board="pi4-bookworm", settings=load_settings(from_=place, out="got"), **request)
    return got.files[0].path.read_bytes()


def writes(github):
    return [(method, path) for method, path, _ in github.api.seen if method != "GET"]


def test_a_release_is_a_draft_until_it_is_whole(github, waits, monkeypatch):
    github.immutable = True
    file, _ = wheel(), archive()
    assert len(publish("dist", to=TO).added) == 2
    assert [(each["tag_name"], each["draft"]) for each in github.releases] == [("v1", False)]
    names = [each["name"] for each in github.assets]
    assert names[:3] == [file.name, f"{file.name}.record.json", f"{file.name}.cdx.json"]
    assert (len(names), names[-1].startswith("wheelforge-index-")) == (7, True)
    assert sum(waits) == len(writes(github)) - 1  # a second between each two
    assert all(TOKEN.encode() not in data for data in github.contents.values())
    monkeypatch.delenv("GITHUB_TOKEN")
    assert get(f"github:{REPOSITORY}") == file.read_bytes()
    wheel("1.1")
    monkeypatch.setenv("GH_TOKEN", f"{TOKEN}\n")
    with pytest.raises(WheelforgeError, match="immutable release"):
        publish("dist", to=TO)


@pytest.mark.parametrize("streams", [False, True])
def test_a_private_release_needs_the_token(github, streams, monkeypatch):
    github.private, github.streams = True, streams
    file = wheel()
    publish("dist", to=f"github:{REPOSITORY}@arm/v1+a#1")
    assert get(f"github:{REPOSITORY}@arm/v1+a#1") == file.read_bytes()
    assert bool(github.files.seen) is not streams
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(UsageError, match="set GITHUB_TOKEN"):
        get()


@pytest.mark.parametrize("digests", [False, True])
def test_publishing_again_adds_and_changes_nothing(github, digests):
    github.page_size, github.digests, github.rename = 2, digests, lambda name: name.replace("+", ".")
    flex = wheel("1.0+flex", variants={"flex": "on"})
    github.make_asset(github.make_release("v1"), flex.name, flex.read_bytes(), flex.name)
    publish("dist", to=TO)
    before, count = list(github.assets), len(writes(github))
    assert (publish("dist", to=TO).unchanged, len(writes(github))) == ([flex.name], count)
    plain = wheel()
    assert publish("dist", to=TO).added == [plain.name]
    assert github.assets[: len(before)] == before
    assert (get(), get(flex=True)) == (plain.read_bytes(), flex.read_bytes())


@pytest.mark.parametrize("digests", [False, True])
def test_an_asset_with_other_bytes_is_never_replaced(github, digests):
    github.digests = digests
    github.make_asset(github.make_release("v1"), wheel().name, b"someone else's")
    with pytest.raises(WheelforgeError, match="never changes"):
        publish("dist", to=TO)
    assert writes(github) == []


def test_someones_own_draft_stays_a_draft(github):
    github.page_size = 2
    draft = github.make_release("v1", draft=True, body="My notes")
    for number in range(5):
        github.make_release(f"v0.{number}")
    wheel()
    assert "still your draft" in publish("dist", to=TO).notes[0]
    assert ({each["release"] for each in github.assets}, draft["draft"]) == ({draft["id"]}, True)


def test_publishers_at_once_share_one_release(github):
    files = [wheel(f"1.{n}", folder=f"dist{n}") for n in range(3)]
    # A rival's draft appears just before the first of theirs.
    github.mishaps = [("POST", "/releases", lambda request: _rival(github, request))]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda file: publish(file.parent, to=TO), files))
    assert len(github.releases) == 1
    assert [get(version=f"1.{n}") for n in range(3)] == [file.read_bytes() for file in files]


def _rival(github, request):
    github.make_release(**json.loads(request.body))


@pytest.mark.parametrize("state", ["starter", "uploaded"])
def test_a_502_may_leave_an_empty_asset_or_the_whole(github, state):
    file = wheel()

    def fail(request):
        github.make_asset(github.releases[0], file.name, request.body * (state == "uploaded"), state=state)
        return 502, None, {}

    github.mishaps = [("POST", "/uploads", fail)]
    publish("dist", to=TO)
    assert [method for method, _ in writes(github)].count("DELETE") == (state == "starter")
    assert get() == file.read_bytes()


def test_a_run_that_gave_up_is_finished_by_the_next(github):
    file = wheel()
    github.mishaps = [("POST", ".cdx.json", (503, None, {}))] * 5
    with pytest.raises(WheelforgeError, match=r"503.*Try again later"):
        publish("dist", to=TO)
    assert github.releases[0]["draft"]
    publish("dist", to=TO)
    assert (len(github.releases), len(github.assets), get()) == (1, 4, file.read_bytes())


@pytest.mark.parametrize(
    ("status", "message", "headers", "expected"),
    [
        (403, "", {"retry-after": "7", "x-ratelimit-remaining": "0", "x-ratelimit-reset": "9999"}, [7, 7]),
        (429, "", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1100"}, [101, 1]),
        (403, "You have exceeded a secondary rate limit.", {}, [60, 120]),
        (502, "", {}, [1, 2]),
    ],
)
def test_limits_are_waited_out_as_github_asks(github, waits, status, message, headers, expected):
    wheel()
    github.mishaps = [("GET", "/tags/", (status, {"message": message}, headers))] * 2
    publish("dist", to=TO)
    assert waits[:2] == expected


def test_a_large_release_keeps_to_500_writes_an_hour(github, waits):
    news, github.clock = [], lambda: sum(waits)
    for number in range(170):
        wheel(f"1.{number}")
    publish("dist", to=TO, observer=lambda transfer: news.append(transfer.what))
    assert (len(github.assets), github.limited, github.releases[0]["draft"]) == (511, 0, False)
    assert "Waiting 3101 s for GitHub's rate limit." in news


def test_an_hours_writes_that_another_run_used_are_waited_out(github, waits):
    file, github.clock, github.wrote_at = wheel(), lambda: sum(waits), [0] * 500
    publish("dist", to=TO)
    assert get() == file.read_bytes()


def test_a_limit_that_outlasts_the_hour_is_an_error(github):
    github.clock, github.wrote_at = lambda: 0, [0] * 500
    wheel()
    with pytest.raises(WheelforgeError, match=r"secondary rate limit.*Try again later"):
        publish("dist", to=TO)


def test_a_limited_upload_is_sent_again_whole(github):
    file, news = wheel(), []
    github.mishaps = [("POST", "/uploads", (403, {"message": "Slow down"}, {"retry-after": "30"}))]
    publish("dist", to=TO, observer=lambda transfer: news.append(transfer.what))
    assert "Waiting 30 s for GitHub's rate limit." in news
    assert get() == file.read_bytes()


def test_without_a_token_a_long_limit_is_told_at_once(github, waits, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    github.mishaps = [("GET", "", (403, {}, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "2800"}))]
    with pytest.raises(WheelforgeError, match=r"30 minutes\. Set GITHUB_TOKEN"):
        get()
    assert waits == []


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_renamed_repository_is_followed_with_the_same_method(github, status):
    def moved(request):
        return status, None, {"Location": request.path.replace("me/old", REPOSITORY)}

    github.mishaps = [(method, "me/old", moved) for method in ("GET", "GET", "POST", "GET", "GET")]
    file = wheel()
    publish("dist", to="github:me/old@v1")
    assert get() == file.read_bytes()


def test_nothing_is_uploaded_to_another_host(github):
    wheel()
    github.make_release("v1")["upload_url"] = f"{github.files.url}/uploads"
    with pytest.raises(WheelforgeError, match="another host"):
        publish("dist", to=TO)
    assert github.files.seen == []


def test_a_release_past_githubs_limits_is_refused_before_any_upload(github, monkeypatch):
    release = github.make_release("v1")
    for number in range(997):
        github.make_asset(release, f"other-{number}", b"")
    wheel()
    with pytest.raises(UsageError, match=r"1,001 assets.*allows 1,000"):
        publish("dist", to=TO)
    large = archive(folder="large")
    known = sha256_of(large)
    monkeypatch.setattr("wheelforge.release.intake.sha256_of", lambda file: known)  # 2 GiB are slow
    os.truncate(large, 2 << 30)
    with pytest.raises(UsageError, match="under 2 GiB"):
        publish("large", to=TO)
    assert writes(github) == []


@pytest.mark.parametrize(
    ("token", "answer", "message"),
    [
        (f"{TOKEN}-old", None, "Bad credentials"),
        (f"{TOKEN}\nand more", None, "stray character"),
        (TOKEN, (403, {"message": f"{TOKEN} is not allowed"}, {}), "write access"),
        (TOKEN, (200, f"<html>{TOKEN}", {}), "did not answer as GitHub does"),
    ],
    ids=range(4),
)
def test_no_error_shows_the_token(github, monkeypatch, token, answer, message):
    wheel()
    monkeypatch.setenv("GITHUB_TOKEN", token)
    github.mishaps = [("GET", "", answer)]
    done = cli("publish", "dist", "--to", TO, "--json")
    assert (done.returncode > 0, message in done.stderr) == (True, True)
    assert TOKEN not in done.stdout + done.stderr


def test_a_bad_private_file_shows_no_signed_address(github):
    github.private = True
    wheel()
    publish("dist", to=TO)
    github.contents[github.assets[0]["id"]] = b"other"
    with pytest.raises(WheelforgeError, match="wrong hash") as caught:
        get()
    assert "hush" not in str(caught.value)
    assert list(Path("got").iterdir()) == []
