"""How `check` uses the cache."""

import shutil
from pathlib import Path

import pytest

import pinned
import wheelforge
from verify.audit.compiling import compiled
from verify.check.making import board, wheel
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.step import in_order
from wheelforge.errors import WheelforgeError
from wheelforge.verify.checking import check
from wheelforge.verify.checking.stand_in import CachedTrees, StandIn

SOURCE = "#include <unistd.h>\nint process(void) { return getpid(); }"


@pytest.fixture
def libraries():
    """The board's pinned libraries, copied with their downloads into the test's own cache."""
    tree, store = StandIn(board(), None).system(), Cache(Path("cache")).store
    for step in in_order([tree]):
        shutil.copytree(pinned.folder_of(step).parent, store / step.key, symlinks=True)
    return tree


def offline():
    return wheelforge.load_settings(offline=True)


def damage(tree):
    (file,) = {each.resolve() for each in Cache(Path("cache")).files(tree.key).rglob("libc.so.6")}
    file.write_bytes(b"damaged")
    return file


def test_a_check_that_needs_nothing_makes_no_cache():
    assert check(wheel(), board()).verdict == "yes"
    assert not Path("cache").exists()


@pytest.mark.toolchain
def test_a_damaged_tree_is_made_again(libraries):
    file = damage(libraries)
    assert check(compiled(SOURCE), board(), settings=offline()).verdict == "yes"
    assert file.read_bytes().startswith(b"\x7fELF")


@pytest.mark.toolchain
def test_trees_are_not_pruned_while_they_are_read(libraries):
    with CachedTrees(Context.of(offline())) as trees:
        folder = trees.get(libraries)
        with pytest.raises(WheelforgeError, match="using the cache"):
            trees.cache.prune(0)
    trees.cache.prune(0)
    assert not folder.exists()


@pytest.mark.toolchain
def test_an_unwritable_cache_is_read_but_for_what_is_damaged(libraries):
    (Cache(Path("cache")).root / "locks").touch()  # permissions would not stop root
    library = compiled(SOURCE)
    assert check(library, board(), settings=offline()).verdict == "yes"
    damage(libraries)
    (checked,) = check(library, board(), run=True, settings=offline()).files
    assert (checked.verdict, checked.ran) == ("not known", [])
    assert "Cannot write to the cache" in checked.findings[-1].cause
