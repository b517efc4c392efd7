import pytest

from bundles.made import Index


@pytest.fixture
def index(server, monkeypatch):
    """index("name-1", "its requirement", ...) puts a wheel on the index that bundles use."""
    monkeypatch.setenv("WHEELFORGE_PYPI_INDEX", server.url)
    monkeypatch.delenv("WHEELFORGE_FROM", raising=False)
    return Index(server)
