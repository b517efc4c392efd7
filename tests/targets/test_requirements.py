"""The resolver, against an index on loopback."""

import pytest

import wheelforge
from wheelforge._util.wheels import Distribution
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.inputs.fetch import locate
from wheelforge.targets.requirements import Machine, Resolve, Resolved

BOARD = Machine("3.11.2", "armv7l", "2.36")


@pytest.fixture
def resolve(server):
    def resolve(*requirements, offline=False, **present):
        context = Context.of(wheelforge.load_settings(pypi_index=server.url, offline=offline))
        step = Resolve("test", requirements, BOARD, None, **present)
        with context.cache.in_use():
            make([step], context)
        facts = context.cache.facts(step.key, Resolved)
        return facts.problem or [*(pin.filename.removesuffix(".whl") for pin in facts.pins), *facts.present]

    return resolve


def test_the_newest_wheel_that_the_target_takes_is_chosen(offer, resolve):
    offer("a-1")
    offer("a-2", tag="cp311-cp311-manylinux_2_31_armv7l")
    offer("a-2")
    offer("a-3", tag="cp311-cp311-manylinux_2_17_x86_64")
    offer("a-4", tag="cp311-cp311-manylinux_2_39_armv7l")
    offer("a-5", attributes='data-requires-python="&gt;=3.11.3"')
    offer("a-6", attributes='data-yanked=""')
    offer("a-7rc1")
    assert resolve("a") == ["a-2-cp311-cp311-manylinux_2_31_armv7l"]
    assert resolve("a==6") == ["a-6-py3-none-any"]


def test_markers_are_the_targets_and_extras_are_followed(offer, resolve):
    offer("a-1", "b; platform_machine == 'armv7l'", "x; platform_machine != 'armv7l'", "c; extra == 'more'")
    offer("b-1")
    offer("c-1")
    assert resolve("a") == ["a-1-py3-none-any", "b-1-py3-none-any"]
    assert resolve("A[more]") == ["a-1-py3-none-any", "b-1-py3-none-any", "c-1-py3-none-any"]


def test_a_conflict_is_solved_with_an_older_version_or_named(offer, resolve):
    offer("a-2", "b>=2")
    offer("a-1", "b")
    offer("b-1")
    offer("b-2")
    assert resolve("a", "b<2") == ["a-1-py3-none-any", "b-1-py3-none-any"]
    assert resolve("a>1", "b<2") == "no wheel for Python 3.11.2 on armv7l satisfies b<2 and b>=2"


def test_what_the_index_cannot_give_is_named(offer, resolve):
    offer("a-1", "b @ file:///b.whl")
    assert "The requirement b is a URL" in resolve("a")
    assert resolve("private") == "no wheel for Python 3.11.2 on armv7l satisfies private"


def test_a_missing_build_requirement_is_asked_for_again(offer, resolve):
    with pytest.raises(wheelforge.StepError, match=r"satisfies late\. Check the project's build"):
        resolve("late", vital=True)
    offer("late-1")
    locate.pypi_files.cache_clear()
    assert resolve("late", vital=True) == ["late-1-py3-none-any"]


def test_what_is_installed_is_preferred_and_what_is_built_is_never_replaced(offer, resolve):
    offer("a-2")
    present = (Distribution("a", "1"),)
    assert resolve("a", installed=present, offline=True) == ["a"]
    assert resolve("a>1", installed=present) == ["a-2-py3-none-any"]
    assert "no wheel" in resolve("a>1", built=present)


def test_metadata_beside_a_wheel_spares_its_download(offer, resolve, server):
    offer("a-1", "b", attributes='data-core-metadata="true"')
    offer("b-1", attributes='data-core-metadata="true"')  # and the index has lost it
    server.files["/a-1-py3-none-any.whl"] = 403
    server.files["/a-1-py3-none-any.whl.metadata"] = b"Name: a\nVersion: 1\nRequires-Dist: b"
    assert resolve("a") == ["a-1-py3-none-any", "b-1-py3-none-any"]


def test_only_the_ends_of_a_wheel_are_read_where_the_index_serves_parts(offer, resolve, server):
    offer("a-1", "b")
    offer("b-1")
    data, sent = bytes(5 << 20) + server.files["/a-1-py3-none-any.whl"], []

    def parts(handler):
        first, last = map(int, handler.headers["Range"].removeprefix("bytes=").split("-"))
        sent.append(last + 1 - first)
        handler.send_response(206)
        handler.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
        handler.end_headers()
        handler.wfile.write(data[first : last + 1])

    server.files["/a-1-py3-none-any.whl"] = parts
    assert resolve("a") == ["a-1-py3-none-any", "b-1-py3-none-any"]
    assert 0 < sum(sent) < 1 << 18


def test_trouble_with_the_index_says_what_to_do(offer, resolve, server):
    offer("a-1")
    with pytest.raises(wheelforge.StepError, match=r"offline\. Run it once online"):
        resolve("a", offline=True)
    server.files["/private/"] = 403
    with pytest.raises(wheelforge.StepError, match=r"no page for private \(Forbidden\)"):
        resolve("private")
    server.files["/a-1-py3-none-any.whl"] = b"<html>"
    with pytest.raises(wheelforge.StepError, match="wrong hash"):
        resolve("a")
