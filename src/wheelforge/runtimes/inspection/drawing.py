"""Turn a model's graph into boxes and SVG paths."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from wheelforge._util.printing import printable
from wheelforge.models import Graph
from wheelforge.runtimes.inspection.layout import Spot, lay_out
from wheelforge.runtimes.inspection.text import shape

MAX_OPERATORS = 5000  # in one drawing; the tables have them all
_MAX_LETTERS = 30
_LETTER_WIDTH = 6.7  # of the page's 11px monospace
_BOX_HEIGHT = 36
_ROW_HEIGHT = 62


@dataclass
class Box:
    kind: str  # an operator's kind, "input" or "output"
    number: int  # of the operator, or of the input's or output's tensor
    name: str
    detail: str
    sources: list[int]  # places among the boxes
    x: int = 0
    y: int = 0


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    edges: list[str]
    box_width: int
    box_height: int
    width: int
    height: int
    operators: set[int]  # those that are drawn
    folded: int  # how many only prepare constants


def draw(graph: Graph) -> Drawing:
    folded = _constant_operators(graph)
    shown = [number for number in range(len(graph.operators)) if number not in folded][:MAX_OPERATORS]
    boxes = list(_boxes(graph, shown))
    letters = max((len(text) for box in boxes for text in (box.name, box.detail)), default=0)
    width = round(letters * _LETTER_WIDTH) + 16
    spots, paths = lay_out([box.sources for box in boxes], width)
    for box, spot in zip(boxes, spots, strict=True):
        box.x, box.y = round(spot.x - width / 2), spot.row * _ROW_HEIGHT
    right = max((spot.x + spot.width / 2 for spot in itertools.chain(spots, *paths)), default=0)
    bottom = max((box.y + _BOX_HEIGHT for box in boxes), default=0)
    edges = [_curve(path) for path in paths]
    return Drawing(boxes, edges, width, _BOX_HEIGHT, round(right), bottom, set(shown), len(folded))


def _constant_operators(graph: Graph) -> set[int]:
    """The operators that work on constants alone. They are half of a float16 model, and hide the rest."""
    constants = {place for place, tensor in enumerate(graph.tensors) if tensor.constant_bytes}
    constants -= set(graph.inputs)
    outputs, found = set(graph.outputs), set()
    for number, operator in enumerate(graph.operators):
        inner = operator.kind == "built-in" and operator.outputs and outputs.isdisjoint(operator.outputs)
        if inner and operator.inputs and constants.issuperset(operator.inputs):
            constants.update(operator.outputs)
            found.add(number)
    return found


def _boxes(graph: Graph, shown: list[int]) -> Iterator[Box]:
    places = itertools.count()
    makers: dict[int, int] = {}  # for each tensor, the box that last wrote it

    def box(kind: str, number: int, name: str, reads: tuple[int, ...], writes: tuple[int, ...]) -> Box:
        sources = list(dict.fromkeys(makers[place] for place in reads if place in makers))
        makers.update(dict.fromkeys(writes, next(places)))
        results = [graph.tensors[place] for place in (reads if kind == "output" else writes)]
        detail = f"{results[0].type} {shape(results[0]).replace(' ', '')}" if results else ""
        if len(results) > 1:
            detail += f" +{len(results) - 1}"
        return Box(kind, number, _clip(name), _clip(detail), sources)

    for place in graph.inputs:
        yield box("input", place, graph.tensors[place].name or "input", (), (place,))
    for number in shown:
        operator = graph.operators[number]
        yield box(operator.kind, number, operator.name, operator.inputs, operator.outputs)
    for place in graph.outputs:
        yield box("output", place, graph.tensors[place].name or "output", (place,), ())


def _clip(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _MAX_LETTERS else f"{text[: _MAX_LETTERS - 1]}…"


def _curve(path: list[Spot]) -> str:
    """An edge as an SVG path. Its bends lie between the rows, where there are no boxes."""
    parts = [f"M{path[0].x:.0f} {path[0].row * _ROW_HEIGHT + _BOX_HEIGHT}"]
    for upper, lower in itertools.pairwise(path):
        top = lower.row * _ROW_HEIGHT
        if round(upper.x) != round(lower.x):
            bend = top - (_ROW_HEIGHT - _BOX_HEIGHT) // 2 - 3
            parts.append(f"C{upper.x:.0f} {bend} {lower.x:.0f} {bend} {lower.x:.0f} {top - 5}")
        parts.append(f"V{top if lower.width else top + _BOX_HEIGHT}")
    return "".join(parts)
