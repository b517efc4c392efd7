"""Turn a request into steps. This touches nothing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wheelforge import catalog
from wheelforge.archive import Archive
from wheelforge.audit import Audit
from wheelforge.bind import Bind
from wheelforge.catalog import Target
from wheelforge.core import Core
from wheelforge.errors import UsageError, unknown
from wheelforge.fetch import Download
from wheelforge.licenses import Licenses
from wheelforge.prove import ProveArchive, ProveWheel
from wheelforge.prove.emulator import Emulator
from wheelforge.recipe import Recipe
from wheelforge.step import Step
from wheelforge.toolchain import Toolchain, sysroot
from wheelforge.unpack import SourceTree, Tree

DEFAULT_PYTHONS = ("3.11", "3.12", "3.13")


@dataclass(frozen=True)
class Goal:
    """One file to deliver: a wheel, or an architecture's archive."""

    core: Core
    python: str | None
    audit: Audit
    proof: Step | None  # None where the target has no interpreter to run

    @property
    def target(self) -> Target:
        return self.core.toolchain.target

    @property
    def steps(self) -> list[Step]:
        """Those that must be in the cache for the file to be delivered."""
        return [self.audit, self.proof] if self.proof else [self.audit]


def plan_goals(recipe: Recipe, arches: Sequence[str], pythons: Sequence[str]) -> tuple[list[Goal], list[str]]:
    """The goals, and notes on what the defaults leave out."""
    targets = list(dict.fromkeys(catalog.find_target(arch) for arch in arches or recipe.architectures[:1]))
    asked = list(dict.fromkeys(_python_version(python) for python in pythons))
    goals, notes = [], []
    for target in targets:
        if target.name not in recipe.architectures:
            choices = ", ".join(recipe.architectures)
            raise UsageError(f"{recipe.name} does not build for {target.name}. Choose from: {choices}.")
        core = _core(recipe, target)
        goals.append(_archive(recipe, core))
        for python in asked or DEFAULT_PYTHONS:
            if python in catalog.pythons(target):
                goals.append(_wheel(recipe, core, python))
                continue
            problem = f"No headers can be had for Python {python} on {target.name}"
            if asked:
                raise UsageError(f"{problem}. {_choices(python, catalog.pythons(target))}")
            notes.append(f"{problem}, so that wheel is left out.")
    return goals, notes


def _python_version(spelling: str) -> str:
    """Takes 3.11, 3.11.2, 311, cp311 and python3.11."""
    known = max((catalog.pythons(target) for target in catalog.targets().values()), key=len)
    match = re.fullmatch(r"(?:cp|py|c?python)?(\d)\.?(\d{1,3})(?:\.\d+)?", spelling.lower())
    if not match:
        raise UsageError(unknown("Python version", spelling, known))
    if (version := f"{match[1]}.{match[2]}") not in known:
        raise UsageError(f"Unknown Python version {spelling!r}. {_choices(version, known)}")
    return version


def _choices(version: str, known: Sequence[str]) -> str:
    def distance(other: str) -> int:
        # YAML and spreadsheets turn 3.10 into 3.1.
        return 0 if other == f"{version}0" else abs(int(other[2:]) - int(version[2:]))

    return f"The nearest is {min(known, key=distance)}. Choose from: {', '.join(known)}."


def _sources(
    recipe: Recipe, names: Iterable[str], target: Target
) -> tuple[dict[str, SourceTree], tuple[Licenses, ...]]:
    trees, licenses = {}, []
    for name in names:
        source = recipe.all_sources()[name]
        if not source.architectures or target.name in source.architectures:
            patch_tool = Tree.named("patch") if source.patches else None
            trees[name] = SourceTree(
                name, Download.of(source), source.strip, source.keep, source.patches, patch_tool
            )
            licenses.append(Licenses(name, trees[name], source.licenses))
    return trees, tuple(licenses)


def _core(recipe: Recipe, target: Target) -> Core:
    toolchain = Toolchain.of(target)
    sources, licenses = _sources(recipe, recipe.core.sources, target)
    runtime = tuple(Licenses(name, toolchain.sysroot, files) for name, files in sysroot.LICENSES.items())
    return Core(
        f"{recipe.name} {target.name}",
        toolchain=toolchain,
        project=recipe.core.project,
        version=recipe.version,
        sources=sources,
        defines=recipe.core.defines,
        licenses=licenses + runtime,
    )


def _archive(recipe: Recipe, core: Core) -> Goal:
    toolchain, target = core.toolchain, core.toolchain.target
    label = f"{core.label} archive"
    archive = Archive(label, core, f"{recipe.name}-{recipe.version}-linux-{target.name}")
    audit = Audit(label, archive, target, toolchain.sysroot)
    proof = ProveArchive(
        label, audit, Emulator.of(target), toolchain, recipe.proof.programs, recipe.proof.models
    )
    return Goal(core, None, audit, proof)


def _wheel(recipe: Recipe, core: Core, python: str) -> Goal:
    target = core.toolchain.target
    label = f"{core.label} {python}"
    sources, licenses = _sources(recipe, recipe.bind.sources, target)
    numpy_headers = Tree.named(f"numpy-headers-{target.name}")
    bind = Bind(
        label,
        core=core,
        toolchain=core.toolchain,
        project=recipe.bind.project,
        sources=sources,
        licenses=(
            *core.licenses,
            *licenses,
            Licenses("numpy", numpy_headers, ("usr/share/doc/python3-numpy-dev/copyright",)),
        ),
        python=python,
        host_python=Tree.named(f"host-python-{python}"),
        backend=Tree.named("backend"),
        python_headers=Tree.named(f"python-headers-{python}-{target.name}", "usr/include/*"),
        numpy_headers=numpy_headers,
    )
    audit = Audit(label, bind, target, core.toolchain.sysroot)
    if not catalog.has_tree(root := f"python-root-{python}-{target.name}"):
        return Goal(core, python, audit, None)
    proof = ProveWheel(
        label,
        wheel=audit,
        emulator=Emulator.of(target),
        python=python,
        root=Tree.named(root),
        backend=bind.backend,
        script=recipe.proof.script,
        models=recipe.proof.models,
    )
    return Goal(core, python, audit, proof)
