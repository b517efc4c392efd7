"""Pick the published files that a request means."""

import logging
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge._util.printing import indented
from wheelforge.errors import UsageError, WheelforgeError, other_versions, unknown
from wheelforge.pipeline.projects import PUBLISHED
from wheelforge.release.fit import Fit
from wheelforge.release.index import Entry, words_after
from wheelforge.runtimes import variants
from wheelforge.runtimes.recipe import Recipe
from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe, variants_folder
from wheelforge.targets.boards import Board

_MAX_LINES = 30
_PERSONAL = {"src", "existing", "debug"}
_log = logging.getLogger(__name__)


class NoMatchError(WheelforgeError):
    """Nothing published fits. `available` says what there is, and `command` builds what was asked for."""

    def __init__(self, headline: str, available: list[str], command: str | None, why_not: str = "") -> None:
        listed = f"\nIt has:{indented(available, _MAX_LINES)}" if available else ""
        way_out = f"To build it:\n  {command}" if command else why_not
        super().__init__(f"{headline}{listed}\n{way_out}")
        self.available = available
        self.command = command


@dataclass(frozen=True)
class Wanted:
    recipe: str
    board: Board
    variants: Mapping[str, str]
    version: Version | None
    kinds: Sequence[str]  # the first must be there
    published: bool = False  # asked for as a package of the index


def choose(entries: Iterable[Entry], wanted: Wanted, address: str) -> list[Entry]:
    """One file of each kind that there is, all of one version."""
    everything = list(entries)
    own = [each for each in everything if canonicalize_name(each.recipe) == canonicalize_name(wanted.recipe)]
    fit = Fit(wanted.board)
    fitting = fit.best_first(entry for entry in own if _is_asked_for(entry, wanted))
    _log.debug("%s lists %d files of %s, and %d fit", address, len(own), wanted.recipe, len(fitting))
    firsts = [entry for entry in fitting if entry.kind == wanted.kinds[0]]
    if not firsts:
        raise _no_match(everything, own, wanted, address)
    best = firsts[0]
    rivals = {each.version for each in firsts if fit.standing(each) == fit.standing(best)}
    if len(rivals) > 1:
        raise UsageError(f"Several builds fit. Give --version one of: {', '.join(sorted(rivals))}.")
    same = {entry.kind: entry for entry in reversed(fitting) if entry.version == best.version}
    return [same[kind] for kind in wanted.kinds if kind in same]


def _is_asked_for(entry: Entry, wanted: Wanted) -> bool:
    version, same_variants = wanted.version, variants.label(entry.variants) == variants.label(wanted.variants)
    if version and version not in (entry.base, Version(entry.base.public)):
        # It may name one build, whose variants then need not be repeated.
        return entry.release == version and (same_variants or not wanted.variants)
    return same_variants and (not is_personal(entry) or entry.release == version)


def is_personal(entry: Entry) -> bool:
    """Whether nothing says whom a build suits, so that it must be named."""
    for_a_sysroot = entry.bound and not entry.board and ("sysroot" in entry.labels or not entry.variants)
    return for_a_sysroot or not _PERSONAL.isdisjoint(entry.labels)


def _no_match(everything: list[Entry], own: list[Entry], wanted: Wanted, address: str) -> NoMatchError:
    board = wanted.board
    what = " ".join([wanted.recipe, *map(str, filter(None, [wanted.version])), *_flags(wanted.variants)])
    system = f"{board.arch}, Python {board.python}" if wanted.kinds[0] == "wheel" else board.arch
    if board.name != board.arch:
        libc = f"{board.libc.name} {board.libc_version}" if board.libc else "no known libc"
        system = f"{board.name} ({system}, {libc})"
    headline = f"{address} has no {wanted.kinds[0]} of {what} for {system}."
    if not board.libc:
        headline += f" Add `{board.target.libc.name}` to its profile, or give --arch."
    if everything and not own and wanted.recipe not in builtin_recipes():
        headline += " " + unknown("recipe", wanted.recipe, sorted({entry.recipe for entry in everything}))
    available = _summary(own or everything)
    if wanted.published or any(entry.project for entry in own):
        if wanted.kinds[0] != "wheel":
            return NoMatchError(headline, available, None, "A Python project has only wheels.")
        version = f"=={wanted.version.public}" if wanted.version else ""
        is_own = not wanted.published and all(entry.project == "own" for entry in own)
        name = "ITS_FOLDER" if is_own else f"{PUBLISHED}{wanted.recipe}{version}"
        wanted, own = replace(wanted, recipe=name, version=None), []
    try:
        recipe = _builtin(wanted)
    except UsageError as error:
        return NoMatchError(headline, available, None, f"It cannot be built. {error}")
    if why_not := _why_not_built(wanted, recipe):
        return NoMatchError(headline, available, None, why_not)
    labels = [recipe.label] if recipe else [entry.label for entry in own]
    return NoMatchError(headline, available, _build_command(wanted, labels))


def _summary(entries: Iterable[Entry]) -> list[str]:
    groups = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.recipe, entry.release, entry.platform or "")):
        asked = "".join(f" {flag}" for flag in _flags(entry.variants))
        board = f" for {entry.board.name}" if entry.board else ""
        place = f", {entry.platform}" if entry.platform else ""
        groups[f"{entry.recipe} {entry.version}{asked}{board}{place}"].append(entry)
    lines = []
    for name, files in groups.items():
        pythons = sorted({each.python for each in files if each.python}, key=lambda text: (len(text), text))
        kinds = sorted({each.kind for each in files if not each.python})
        wheels = ["Python " + ", ".join(pythons)] if pythons else []
        lines.append(f"{name}: {'; '.join([*wheels, *kinds])}")
    return lines


def _flags(chosen: Mapping[str, str]) -> list[str]:
    words = []
    for name, value in sorted(chosen.items()):
        if name in variants.VariantOptions.__optional_keys__:  # it has a flag of its own
            words += [f"--{name}"] if value == variants.ON else [f"--{name}", value]
        else:
            words += ["--option", name if value == variants.ON else f"{name}={value}"]
    return words


def _builtin(wanted: Wanted) -> Recipe | None:
    """The recipe that `build` would load, if it can be known here."""
    name = wanted.recipe.lower()
    # A vendor's stack brings its own version.
    if name not in builtin_recipes() or wanted.board.stacks.keys() & wanted.variants:
        return None
    chosen = variants.choose(variants_folder(name), name, wanted.variants)
    version = wanted.version.public if wanted.version else None
    return load_recipe(name, version, {key: value for key, value in chosen.items() if value})


def _why_not_built(wanted: Wanted, recipe: Recipe | None) -> str:
    board = wanted.board
    if board.libc and board.libc != board.target.libc:
        return f"wheelforge builds only for {board.target.libc.name}."
    if recipe and recipe.core_of and wanted.kinds[0] == "archive":
        return f"{recipe.name} has only wheels. Its libraries are in the archive of {recipe.core_of.name}."
    offered = recipe.pythons_on(board.target) if recipe else board.target.pythons()
    if board.python and board.python not in offered:
        return f"It cannot be built for Python {board.python}. {other_versions(board.python, offered)}"
    return ""


def _build_command(wanted: Wanted, labels: Sequence[str]) -> str:
    """The command that builds what is wanted. `labels` are the recipe's own, which no option gives."""
    board = wanted.board
    own = ["--board", board.name, "--sysroot", "ITS_ROOT"]
    words = ["wheelforge", "build", wanted.recipe, *(["--arch", board.arch] if board.target.pinned else own)]
    words += ["--python", board.python] if board.python else []
    words += ["--version", wanted.version.public] if wanted.version else []
    command, version = shlex.join([*words, *_flags(wanted.variants)]), wanted.version
    rest = version and min((".".join(words_after(label, version)) for label in ["", *labels]), key=len)
    if rest and rest != ".".join(variants.label(wanted.variants)):
        return f"{command}  # and the options that gave +{rest}"
    return command
