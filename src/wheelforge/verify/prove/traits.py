"""What a model's graph says of the inputs that it takes, and of how two right runs' outputs may differ."""

import re

from wheelforge.models import Graph, ModelInfo

# The relative errors of rounding that a model's arithmetic may make, with room for their sums.
QUANTIZED, _HALF, SINGLE = 2**-8, 2**-10, 2**-16
_NARROW = re.compile("u?int[248]")  # as weights, where no scale is in sight
_LOOKUP = re.compile("gather|embedding", re.IGNORECASE)
_RELAYS = re.compile("reshape|cast|squeeze|expand|identity|flatten|select|where", re.IGNORECASE)
_RANDOM = re.compile("(?!stateless).*(random|multinomial|bernoulli|truncatednormal)", re.IGNORECASE)


def vocabularies(graph: Graph) -> tuple[int, ...]:
    """For each input, the rows of the smallest table that it is looked up in, or 0."""
    sources, rows = {place: place for place in graph.inputs}, dict[int, int]()
    for each in graph.operators:
        for source in {sources[place] for place in each.inputs if place in sources}:
            tables = [graph.tensors[place] for place in each.inputs]
            lengths = [table.shape[0] for table in tables if table.constant_bytes and table.shape[1:]]
            if _LOOKUP.match(each.name) and lengths:
                rows[source] = min(rows.get(source, lengths[0]), lengths[0])
            elif _RELAYS.search(each.name):
                sources |= dict.fromkeys(each.outputs, source)
    return tuple(rows.get(place, 0) for place in graph.inputs)


def grain(model: ModelInfo) -> float:
    """That of its coarsest arithmetic. Weights that are only widened to floats add no error."""
    widening = model.official.widening if model.official else ()
    tensors = [
        tensor
        for graph in model.graphs
        for each in graph.operators
        for tensor in (graph.tensors[place] for place in each.inputs + each.outputs)
        if not (each.name in widening and tensor.constant_bytes)
    ]
    if any(
        each.quantization or (_NARROW.fullmatch(each.type) and each.constant_bytes > 64) for each in tensors
    ):
        return QUANTIZED
    return _HALF if any(each.type.endswith("float16") for each in tensors) else SINGLE


def random_outputs(model: ModelInfo, graph: Graph) -> tuple[int, ...]:
    entries = {0, *(each.graph for each in model.signatures)}
    # A branch or a loop's body may make random numbers, or take them from around it.
    if len(entries) < len(model.graphs) and any(_RANDOM.match(each.name) for each in model.operators):
        return tuple(range(len(graph.outputs)))
    random: set[int] = set()
    for each in graph.operators:
        if _RANDOM.match(each.name) or random.intersection(each.inputs):
            random.update(each.outputs)
    return tuple(number for number, place in enumerate(graph.outputs) if place in random)


def steps(graph: Graph) -> tuple[float, ...]:
    """Each output's quantization step. A float output that is made from quantized values has theirs."""
    sources = {place: each.inputs[0] for each in graph.operators if each.inputs for place in each.outputs}

    def step(place: int) -> float:
        if graph.tensors[place].quantization:
            return 1
        source = graph.tensors[sources.get(place, place)].quantization
        return source.scale if source and graph.tensors[place].type.startswith("float") else 0

    return tuple(map(step, graph.outputs))
