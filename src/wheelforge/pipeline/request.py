"""What the user asked for, checked, and the recipe that it comes to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from packaging.version import Version

from wheelforge.engine import keys
from wheelforge.engine.context import Context
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError, unknown
from wheelforge.inputs.origin import Origin, find_origin, version_in
from wheelforge.inputs.unpack import SourceTree
from wheelforge.pipeline import bindings_only
from wheelforge.pipeline.drivers import Choices
from wheelforge.pipeline.planning import DRIVERS, Planned, plan_goals
from wheelforge.runtimes import variants
from wheelforge.runtimes.existing import find_existing, own_tools
from wheelforge.runtimes.model_files import Paths, as_list, needs_of, read_models
from wheelforge.runtimes.recipe import MainSource, Recipe
from wheelforge.runtimes.recipe_files import load_recipe, recipe_versions, variants_folder
from wheelforge.runtimes.sources import OwnSource
from wheelforge.settings import split_list
from wheelforge.targets.boards.store import load_board
from wheelforge.targets.destination import Destination
from wheelforge.targets.toolchain.sysroot import OwnSysroot
from wheelforge.verify.prove.cases import Shapes

FOR_PROJECTS = ("system_package", "board_library", "needs_hardware", "portable", "pure", "prove")


class Options(variants.VariantOptions, total=False):
    arch: str | Sequence[str]  # a list, or one string with commas
    python: str | Sequence[str]
    board: str | Path | None  # a built-in name, or a profile
    sysroot: str | Path | None
    debug_symbols: bool
    builder: str | None
    version: str | None
    source: str | Path | None
    model: Paths  # files or folders
    shape: Shapes  # for the models' inputs that have free axes
    # The rest are for Python projects.
    system_package: str | Sequence[str]  # Debian's packages, for the target
    board_library: str | Sequence[str]  # libraries that the board has, so that they are not bundled
    needs_hardware: bool  # it imports only on the board, so its proof is not run
    portable: bool  # take the board's release and Python, and do not tune for its CPU
    pure: bool  # take a wheel in pure Python too
    prove: bool  # False stops after the audit


class Request:
    def __init__(self, name: str | Path, context: Context, **options: Unpack[Options]) -> None:
        self._name = name
        self._cache, settings = context.cache, context.settings
        self._destination, self._arches, self._pythons = destination_of(options)
        if refused := [key.replace("_", "-") for key in FOR_PROJECTS if options.get(key)]:
            raise UsageError(f"--{refused[0]} is for Python projects, and {name} is a recipe. Leave it out.")
        self._builder = options.get("builder")
        if self._builder is not None and self._builder.lower() not in DRIVERS:
            raise UsageError(unknown("builder", self._builder, DRIVERS))
        paths = as_list(options.get("model", ()))
        plain = load_recipe(name)
        self._models = read_models(plain, paths) if paths else []
        self._shapes = options.get("shape")
        self._variants, self._notes = self._choose_variants(plain.name, options)
        self._destination.check_variants(self._variants)
        self._existing = find_existing(plain.existing) if plain.existing else None
        self._tools = own_tools(plain.existing, settings) if plain.existing and self._existing else {}
        version = options.get("version")
        if self._existing:
            self._arches = bindings_only.architectures(self._existing, self._arches, self._variants)
            if version is None and options.get("source") is None:
                version = bindings_only.release(self._existing, recipe_versions(name))
        if (self._builder or "").lower() == "bazel" and not plain.bazel and version is None:
            version = _newest_for_bazel(name)
            if version and options.get("source") is None:  # a source will say its own
                self._notes.append(f"This builds {version}, the newest release that has a Bazel build.")
        self.recipe = load_recipe(name, version, self._variants)
        if version and load_recipe(name, version).version != self.recipe.version:
            raise UsageError(
                f"That variant builds {self.recipe.version}, not {version}. Leave --version out."
            )
        self._origin: Origin | None = None
        if (source := options.get("source")) is not None:
            if options.get("version") is not None:
                raise UsageError("Give --version or --source, not both: a source tree says its own version.")
            if base := self.recipe.core_of:
                raise UsageError(
                    f"{plain.name} is built on the pinned source alone. Give --source to {base.name}."
                )
            if not self.recipe.main_source:
                raise UsageError(f"{self.recipe.name} has no [main-source] for --source to replace. Add one.")
            self._origin = find_origin(source, offline=settings.offline)

    def _choose_variants(self, recipe: str, options: Options) -> tuple[dict[str, str], list[str]]:
        asked, switches = variants.asked_for(options)
        folder = variants_folder(self._name)
        chosen = variants.choose(folder, recipe, asked)
        reasons = {name: each.file.name for each in self._models[::-1] for name in each.variants}
        if lacking := reasons.keys() - variants.variants_of(folder).keys():
            name = min(lacking)
            raise UsageError(
                f"{reasons[name]} needs {name}, which {recipe} lacks. `inspect` names its build."
            )
        notes = [
            f"{reasons[name]} needs {name}, so this build has it."
            for name in reasons
            if name not in chosen | switches
        ]
        reasons |= {name: f"--{name}" for name in variants.choose(folder, recipe, switches)}
        for name, reason in reasons.items():
            if chosen.setdefault(name, variants.ON) is None:
                raise UsageError(f"{reason} needs {name}, which --option turns off. Leave that option out.")
        variants.require_models(chosen, bool(self._models))
        return {name: value for name, value in sorted(chosen.items()) if value}, notes

    @property
    def probe(self) -> Step | None:
        """A step that must run before the user's source can say its version."""
        if not self._origin or self._origin.folder:
            return None
        files = tuple(self._main.version_patterns)
        return SourceTree("version", "", self._origin.archive(files), self._origin.strip, files, (), None)

    def plan(self, host: str) -> Planned:
        recipe, notes = self._with_own_source(self._origin) if self._origin else (self.recipe, [])
        if not recipe.built:
            what = " with ".join([f"{recipe.name} {Version(recipe.version).public}", *self._variants])
            notes.append(f"{what} is pinned but not yet built, so it may fail.")
        notes += filter(None, [recipe.caveat, *self._destination.notes])
        if self._builder:
            recipe = recipe.model_copy(update={"builder": self._builder.lower()})
        if self._existing:
            if not self.probe or self._cache.has(self.probe.key):  # or the source's version is not known yet
                bindings_only.check_version(self._existing, recipe)
            recipe = bindings_only.without_core(self._existing, recipe)
            notes.append(
                f"{self._existing.variable} is set, so only the bindings are built, for those libraries."
            )
        kept = needs_of(self._models) if variants.TRIM in self._variants else None
        choices = Choices(self._variants, kept, self._existing, self._tools)
        # So that one kind of build never overwrites another, or passes for it.
        label = variants.label(choices.variants)
        label += [] if choices.kept is None else [keys.digest(choices.kept)[:8]]
        label += ["existing", self._existing.digest[:8]] if self._existing else []
        recipe = recipe.labelled([*label, *self._destination.label])
        goals, left_out = plan_goals(
            recipe, self._arches, self._pythons, host, choices, self._models, self._destination, self._shapes
        )
        notes, board = self._notes + notes + left_out, self._destination.board
        planned = Planned(recipe.name, recipe.version, recipe.builder, goals, notes, self._variants, board)
        rules = ("label", "megabytes_per_job", "all_or_nothing", "needed_on_board")
        return replace(planned, **{name: getattr(recipe, name) for name in rules})

    @property
    def _main(self) -> MainSource:
        main, table = self.recipe.main_source, self.recipe.existing
        assert main
        if not (table and self._existing):
            return main
        return main.model_copy(
            update={"version_patterns": main.version_patterns | table.source_version_patterns}
        )

    def _with_own_source(self, origin: Origin) -> tuple[Recipe, list[str]]:
        """The recipe for the user's source, from the newest pinned release that is not newer."""
        recipe, version, notes = self.recipe, self._version_of(origin), []
        if version is None:
            version = recipe.version
            notes.append(f"The source is not fetched yet, so this plan takes it for {version}.")
        else:
            known = recipe_versions(self._name)
            older = [each for each in known if Version(each).release[:2] <= Version(version).release[:2]]
            recipe = load_recipe(self._name, (older or known[:1])[-1], self._variants)
            if Version(recipe.version).release[:2] != Version(version).release[:2]:
                notes.append(
                    f"The source is {version}, and gets the dependencies and patches of {recipe.version}."
                )
        pinned = recipe.all_sources()[self._main.name]
        # So that its files never pass for those of the release, or of another edit.
        version += f"+src.{keys.digest(origin.archive(pinned.keep))[:8]}"
        own = OwnSource.model_construct(None, **dict(pinned) | {"version": version, "origin": origin})
        sources = recipe.sources | {self._main.name: own}
        update = {"version": str(Version(version)), "label": "", "sources": sources}
        return recipe.model_copy(update=update), notes

    def _version_of(self, origin: Origin) -> str | None:
        if (probe := self.probe) and not self._cache.has(probe.key):
            return None
        folder = self._cache.files(probe.key) if probe else origin.folder
        assert folder
        if version := version_in([folder], self._main.version_patterns):
            return version
        raise UsageError(
            f"{origin.name} is not the source of {self._main.name}: it has no version in "
            f"{' or '.join(self._main.version_patterns)}. Give the top of the tree."
        )


def _newest_for_bazel(name: str | Path) -> str | None:
    return next((each for each in reversed(recipe_versions(name)) if load_recipe(name, each).bazel), None)


def destination_of(options: Options) -> tuple[Destination, list[str], list[str]]:
    """The destination, the architectures and the Pythons that a recipe or a project is built for."""
    if wrong := options.keys() - Options.__optional_keys__:
        raise TypeError(unknown("argument", min(wrong), sorted(Options.__optional_keys__)))
    board, sysroot = options.get("board"), options.get("sysroot")
    destination = Destination(
        None if board is None else load_board(board),
        None if sysroot is None else OwnSysroot.of(sysroot),
        options.get("debug_symbols", False),
    )
    arches = destination.architectures(names_in("architecture", options.get("arch", ())))
    return destination, arches, destination.pythons(names_in("Python version", options.get("python", ())))


def names_in(what: str, value: str | Sequence[str]) -> list[str]:
    items = [value] if isinstance(value, str) else value
    names = [name for item in items for name in split_list(str(item))]
    if items and not names:  # an unset shell variable must not pass for the default
        raise UsageError(f"The {what} is empty. Give one, or leave the option out.")
    return names
