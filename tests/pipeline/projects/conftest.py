import os
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def no_cibuildwheel_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CIBW_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the setuptools project, to edit."""
    monkeypatch.setenv("VISITOR", "s3cret")
    monkeypatch.setenv("UNPASSED", "seen")
    return shutil.copytree(HERE / "with_setuptools", tmp_path / "mon projet é")


@pytest.fixture
def linked(tmp_path, tiny):
    """A copy of the scikit-build-core project, beside the recipe that it links against."""
    return shutil.copytree(HERE / "with_cmake", tmp_path / "linked")


@pytest.fixture
def with_shared_cache(own_folders, shared_cache, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_CACHE", str(shared_cache))
