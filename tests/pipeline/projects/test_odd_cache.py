"""Projects build in a cache whose path has a space and an accent."""

from pathlib import Path

import pytest
from pipeline.projects import test_backends, test_hooks, test_system_packages

from wheelforge.engine.cache import Cache

pytestmark = [pytest.mark.toolchain, pytest.mark.slow]


@pytest.mark.parametrize(
    "test",
    [
        test_hooks.test_hooks_run_in_order_in_the_copy_and_what_they_install_is_bundled,
        test_system_packages.test_a_library_is_bundled_with_its_licence_and_is_in_the_record_and_the_sbom,
        test_backends.test_meson_runs_its_checks_and_a_generator_on_the_target,
        test_backends.test_make_swig_and_a_program_that_the_build_compiles_and_runs,
    ],
    ids=["hooks", "system package", "meson", "make"],
)
def test_a_build_passes_there_too(test, shared_cache, monkeypatch):
    cache = Cache(Path("mon caché à moi").resolve())
    cache.store.mkdir(parents=True)
    for kind in ("download", "tree", "index", "packages", "resolve"):
        for entry in Cache(shared_cache).store.glob(f"{kind}-*"):
            (cache.store / entry.name).symlink_to(entry)
    monkeypatch.setenv("WHEELFORGE_CACHE", str(cache.path))
    test()
