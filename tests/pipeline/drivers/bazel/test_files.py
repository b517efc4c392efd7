import ast
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wheelforge._util.files import hashes_under
from wheelforge.pipeline.drivers.bazel.layout import put
from wheelforge.pipeline.drivers.bazel.starlark import literal


@settings(deadline=None, suppress_health_check=[HealthCheck.too_slow])  # other tests keep the cores busy
@given(st.dictionaries(st.text(), st.text(st.sampled_from("\"'\\\n\r\0é07) #"))))
def test_text_stays_text(table):
    """Starlark's literals are a subset of Python's."""
    assert ast.literal_eval(literal(table)) == table


def test_files_go_over_a_linked_tree_and_never_into_it(tmp_path):
    tree, root = tmp_path / "tree", tmp_path / "root"
    (tree / "a/b").mkdir(parents=True)
    for name in ("a/b/BUILD", "a/b/kept", "a/kept"):
        (tree / name).write_text("upstream")
    before = hashes_under(tree)
    root.mkdir()
    (root / "a").symlink_to(tree / "a")
    for name in ("a/b/BUILD", "a/new/BUILD"):
        put(root, Path(name), b"ours")
    assert hashes_under(tree) == before
    texts = [(root / name).read_text() for name in ("a/b/BUILD", "a/new/BUILD", "a/b/kept", "a/kept")]
    assert texts == ["ours", "ours", "upstream", "upstream"]
