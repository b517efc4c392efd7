import pytest

from release import servers


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "WHEELFORGE_FROM", "WHEELFORGE_SOURCE_MIRROR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def site(tmp_path):
    """Serves the test's folder, so the site in site/ is not at the server's top."""
    with servers.static(tmp_path) as httpd:
        httpd.url += "/site"
        yield httpd


@pytest.fixture
def github(monkeypatch):
    with servers.GitHub().running() as running:
        monkeypatch.setenv("GITHUB_API_URL", running.api.url)
        monkeypatch.setenv("GITHUB_TOKEN", servers.TOKEN)
        yield running
    assert [path for _, path, headers in running.files.seen if servers.TOKEN in f"{path}{headers}"] == []
