import itertools
import random

import pytest

from wheelforge.models import Graph, Operator, Tensor
from wheelforge.runtimes.inspection import drawing
from wheelforge.runtimes.inspection.layout import lay_out


@pytest.mark.parametrize("seed", range(10))
def test_edges_run_down_through_every_row_and_nothing_overlaps(seed):
    chance = random.Random(seed)
    sources = [chance.sample(range(number), min(number, chance.randrange(4))) for number in range(60)]
    nodes, paths = lay_out(sources, 100)
    assert all(b.row == a.row + 1 for path in paths for a, b in itertools.pairwise(path))
    edges = set()
    for path in paths:
        source = path[0]
        while not source.width:
            [source] = source.above
        edges.add((nodes.index(source), nodes.index(path[-1])))
    assert edges == {(source, target) for target, feeding in enumerate(sources) for source in feeding}
    for a, b in itertools.combinations({*nodes, *itertools.chain(*paths)}, 2):
        assert a.row != b.row or abs(a.x - b.x) > (a.width + b.width) / 2


def test_long_edges_do_not_need_quadratic_work():
    """Each node of the first half also feeds one in the second: 160,000 waypoints, if all were routed."""
    sources = [[number - 1] * (number > 0) + [number - 400] * (number >= 400) for number in range(800)]
    _, paths = lay_out(sources, 100)
    assert len(paths) == 799 + 400
    assert sum(map(len, paths)) < 30_000


def test_constant_operators_and_those_past_the_limit_are_left_out(monkeypatch):
    tensors = tuple(Tensor("", "float32", (), (), None, 4 * (place == 1)) for place in range(6))
    wiring = [((1,), (2,)), ((0, 2), (3,)), ((3,), (4,)), ((4,), (5,))]
    graph = Graph("", (0,), (5,), tensors, tuple(Operator("A", "built-in", 1, *each) for each in wiring))
    monkeypatch.setattr(drawing, "MAX_OPERATORS", 2)
    drawn = drawing.draw(graph)
    assert (drawn.operators, drawn.folded) == ({1, 2}, 1)
