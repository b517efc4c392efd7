"""What models need of a runtime."""

from collections.abc import Sequence
from typing import Any

from wheelforge.models import ModelInfo

Needs = list[dict[str, Any]]


def needs_of(models: Sequence[ModelInfo]) -> Needs:
    """The distinct operators, in an order that neither the models' order nor their weights change."""
    found: set[tuple[str, str, int, tuple[str, ...], str]] = set()
    for model in models:
        found |= {(each.kind, each.name, each.version, (), "") for each in model.unused}
    for graph in (graph for model in models for graph in model.graphs):
        for each in graph.operators:
            types = {graph.tensors[number].type for number in each.inputs + each.outputs}
            found.add((each.kind, each.name, each.version, tuple(sorted(types)), each.details))
    return [
        dict(zip(("kind", "name", "version", "types", "details"), row, strict=True)) for row in sorted(found)
    ]
