"""Place a directed acyclic graph in rows, in about linear time.

This is Sugiyama's method with a fixed number of sweeps. The kept libraries for it are compiled, and have no
wheel for 32-bit ARM.
"""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

_GAP = 18
_SWEEPS = 3
_WAYPOINTS_PER_NODE = 30  # long edges could need the square of the node count


@dataclass(eq=False)
class Spot:
    """A node, or a waypoint without width that keeps a long edge clear of the nodes in its row."""

    row: int
    width: float
    x: float = 0  # of the middle
    above: list["Spot"] = field(default_factory=list, repr=False)
    below: list["Spot"] = field(default_factory=list, repr=False)


def lay_out(sources: Sequence[Sequence[int]], width: float) -> tuple[list[Spot], list[list[Spot]]]:
    """`sources[n]` are the earlier nodes that feed node n. Returns the nodes, and the edges as paths."""
    nodes = [Spot(0, width) for _ in sources]
    targets = defaultdict(list)
    for node, feeding in zip(nodes, sources, strict=True):
        node.row = max((nodes[number].row + 1 for number in feeding), default=0)
        for number in feeding:
            targets[nodes[number]].append(node)
    for node, feeding in zip(nodes, sources, strict=True):
        if not feeding and node in targets:  # it goes just above its first use
            node.row = min(target.row for target in targets[node]) - 1
    paths = _route(targets, _WAYPOINTS_PER_NODE * len(nodes))
    by_row = defaultdict(list)
    for spot in dict.fromkeys(itertools.chain(nodes, *paths)):
        by_row[spot.row].append(spot)
    rows = [by_row[number] for number in sorted(by_row)]
    for downward in [True, False] * _SWEEPS + [True]:
        for row in rows if downward else reversed(rows):
            _arrange(row, downward)
    left = min((spot.x - spot.width / 2 for row in rows for spot in row), default=0)
    for spot in itertools.chain(*rows):
        spot.x -= left
    return nodes, paths


def _route(targets: dict[Spot, list[Spot]], waypoints: int) -> list[list[Spot]]:
    """The edges of one node share a lane, and each path starts where the one before it left the lane."""
    paths = []
    for source in sorted(targets, key=lambda node: max(each.row for each in targets[node]) - node.row):
        start = source
        for target in sorted(targets[source], key=lambda node: node.row):
            lane = range(start.row + 1, target.row)
            waypoints -= len(lane)
            path = [start, *(Spot(row, 0) for row in (lane if waypoints >= 0 else ())), target]
            for upper, lower in itertools.pairwise(path):
                upper.below.append(lower)
                lower.above.append(upper)
            paths.append(path)
            start = path[-2]
    return paths


def _arrange(row: list[Spot], downward: bool) -> None:
    """Move each spot as near to its neighbours in the row before as the others allow."""
    wanted = {}
    for spot in row:
        neighbours = spot.above if downward else spot.below
        # Nodes follow nodes and lanes follow lanes, so that both run straight.
        alike = [each for each in neighbours if each.width == spot.width]
        wanted[spot] = statistics.fmean(each.x for each in alike or neighbours or [spot])
    row.sort(key=wanted.__getitem__)
    # Pool adjacent violators: spots that would overlap move as one block, to their weighted mean.
    offsets = [0.0, *itertools.accumulate((a.width + b.width) / 2 + _GAP for a, b in itertools.pairwise(row))]
    blocks: list[tuple[float, float, int]] = []
    for spot, offset in zip(row, offsets, strict=True):
        x, weight, count = wanted[spot] - offset, spot.width + 0.01, 1  # lanes give way to nodes
        while blocks and blocks[-1][0] > x:
            other_x, other_weight, other_count = blocks.pop()
            x = (x * weight + other_x * other_weight) / (weight + other_weight)
            weight, count = weight + other_weight, count + other_count
        blocks.append((x, weight, count))
    starts = (x for x, _, count in blocks for _ in range(count))
    for spot, start, offset in zip(row, starts, offsets, strict=True):
        spot.x = start + offset
