"""A driver plans the core and bind steps of one target, with one build system."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from wheelforge.engine.step import Step
from wheelforge.inputs.licenses import Licenses
from wheelforge.runtimes.existing import Existing
from wheelforge.runtimes.model_files import Needs
from wheelforge.runtimes.recipe import Recipe
from wheelforge.runtimes.sources import source_step
from wheelforge.targets.toolchain import Toolchain


@dataclass(frozen=True)
class Choices:
    """What a request adds to its recipe."""

    variants: dict[str, str]
    kept: Needs | None  # all that a trimmed build has
    existing: Existing | None = None  # the user's libraries, in the place of the core
    tools: Mapping[str, Step] = field(default_factory=dict)  # the user's, in the place of pinned ones


@dataclass(frozen=True)
class Built:
    core: Step | None  # its output is the archive's contents
    wheels: dict[str, Step]  # by Python; the output of each is one wheel, whose platform tag the audit sets
    options: dict[str, str | bool | int]  # what the build system was told, for the record
    sdist: Step | None = None  # its output is the file as it will be delivered


@dataclass(frozen=True)
class Sources:
    trees: dict[str, Step]
    licenses: tuple[Licenses, ...]

    @classmethod
    def of(cls, recipe: Recipe, names: Iterable[str], toolchain: Toolchain) -> Self:
        arch, sources = toolchain.target.arch, {name: recipe.all_sources()[name] for name in names}
        needed = {name: each for name, each in sources.items() if arch in (each.architectures or [arch])}
        trees = {name: source_step(name, source, toolchain.host) for name, source in needed.items()}
        return cls(trees, tuple(Licenses(name, trees[name], each.licenses) for name, each in needed.items()))
