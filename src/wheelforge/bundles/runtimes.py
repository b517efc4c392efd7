"""The packages that recipes build, and that published sites hold."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wheelforge._util.wheels import Distribution
from wheelforge.bundles.asking.manifests import Manifest
from wheelforge.bundles.offer import Offer
from wheelforge.errors import UsageError
from wheelforge.release.choose import is_personal
from wheelforge.release.fit import Fit, other_stacks
from wheelforge.runtimes import variants
from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe, recipe_versions, variants_folder
from wheelforge.settings import Settings
from wheelforge.targets.boards import Board

if TYPE_CHECKING:
    from wheelforge.release.index import Entry
    from wheelforge.release.readers import Reader
    from wheelforge.verify.checking.models import Model


@dataclass(frozen=True)
class Ours:
    board: Board
    settings: Settings
    asked: dict[str, str]  # the variants that flags turn on
    models: list["Model"]

    def __post_init__(self) -> None:
        variants.require_models(self.asked, bool(self.models))

    @functools.cached_property
    def recipes(self) -> dict[str, str]:
        """The built-in recipes, by the name of the package that each builds."""
        return {self._manifest(name, None).name: name for name in builtin_recipes()}

    def _manifest(self, name: str, version: str | None) -> Distribution:
        recipe = load_recipe(name, version)
        file = recipe.bind.project / "pyproject.toml" if recipe.bind else variants_folder(name) / "none"
        return Manifest.at(file).distribution(recipe.name, recipe.labelled([]).version, str(file))

    def models_for(self, package: str) -> list["Model"]:
        """The models that a package reads."""
        from wheelforge.runtimes.adapters import Runtimes  # slow to import

        runtime = Runtimes().of_wheel(package, ()) if self.models else None
        return [each for each in self.models if runtime and each.suffix in runtime.suffixes]

    def variants_for(self, package: str) -> dict[str, str]:
        """The variants that the package must have: of those that flags and models want, its recipe's."""
        needed = {name: variants.ON for each in self.models_for(package) for name in each.info.variants}
        if not (wanted := needed | self.asked) or package not in self.recipes:
            return {}
        known = variants.variants_of(variants_folder(self.recipes[package]))
        return {name: value for name, value in wanted.items() if name in known}

    def from_recipe(self, package: str) -> Iterator[Offer]:
        """The releases that have ever been built, newest first."""
        if not (name := self.recipes.get(package)):
            return
        for version in reversed(recipe_versions(name)):
            if load_recipe(name, version).built:
                known = self._manifest(name, version)
                yield Offer(package, known.version, "recipe", version, build_as=name, known=known)

    @functools.cached_property
    def reader(self) -> "Reader":
        from wheelforge.release.readers import find_reader  # slow to import

        return find_reader(self.settings, lambda transfer: None)

    @functools.cached_property
    def published(self) -> dict[str, "Entry"]:
        """The site's wheels that are meant for the board, best first."""
        if self.settings.from_ is None:
            return {}
        fitting = Fit(self.board).best_first(self.reader.entries().values())
        usable = (each for each in fitting if not is_personal(each) and not other_stacks(each, self.board))
        return {each.file: each for each in usable if each.kind == "wheel"}

    def from_site(self, package: str) -> Iterator[Offer]:
        for entry in self.published.values():
            if entry.package and entry.package[0] == package and self.suits(package, entry.variants):
                yield Offer(package, str(entry.package[1]), "site", "", entry.file, entry.sha256)

    def suits(self, package: str, has: dict[str, str]) -> bool:
        """Whether a finished wheel has the right variants. One that is trimmed may be so for other models."""
        return has == self.variants_for(package) and variants.TRIM not in has

    def check_used(self, packages: list[str]) -> None:
        """Refuse a model or a flag that no package of the bundle is for."""
        for model in self.models:
            if not any(model in self.models_for(name) for name in packages):
                readers = [name for name in self.recipes if model in self.models_for(name)]
                raise UsageError(
                    f"No package of the bundle reads {model.info.file}. Add {' or '.join(readers)}."
                )
        if unused := self.asked.keys() - {each for name in packages for each in self.variants_for(name)}:
            raise UsageError(
                f"No runtime of the bundle has a {min(unused)} build. Add one, or leave the flag out."
            )
