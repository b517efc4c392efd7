"""A pytest plugin for tests that run side by side: which start first, and which must run alone."""

import fcntl

import pytest

import pinned

LONGEST_FIRST = ("docker", "slow", "tflite", "toolchain")  # tests with none of these marks are short


def _rank(item):
    ranks = (rank for rank, mark in enumerate(LONGEST_FIRST) if item.get_closest_marker(mark))
    return next(ranks, len(LONGEST_FIRST))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """A worker takes a file at a time. The short files come last, so that the workers end together."""
    ranks = {item.path: _rank(item) for item in sorted(items, key=_rank, reverse=True)}
    items.sort(key=lambda item: ranks[item.path])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Any number of tests may use the shared cache at once, but none beside one that is marked `alone`."""
    if _rank(item) == len(LONGEST_FIRST):
        return (yield)
    pinned.KEPT.mkdir(parents=True, exist_ok=True)
    with (pinned.KEPT / "tests.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        return (yield)
