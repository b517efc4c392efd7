"""Find the wheels to time in a bundle, by its pylock.toml."""

from collections.abc import Sequence
from pathlib import Path

from packaging.pylock import Pylock, PylockValidationError

from wheelforge._util.documents import read_toml
from wheelforge._util.paths import user_path
from wheelforge.errors import UsageError
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.verify.checking.models import Model

_LOCK = "pylock.toml"


def with_bundles(
    given: Sequence[str | Path], models: Sequence[Model], runtimes: Runtimes
) -> tuple[list[str | Path], list[str | Path]]:
    """The wheels to time, with a bundle's runtimes in its place; and the wheels that those require."""
    bundles = [each for each in given if (user_path(each) / _LOCK).is_file()]
    if not bundles:
        return list(given), []
    if len(bundles) > 1:
        raise UsageError("Two bundles may not agree on their packages. Time one in each command.")
    folder = user_path(bundles[0])
    try:
        packages = {str(each.name): each for each in Pylock.from_dict(read_toml(folder / _LOCK)).packages}
    except PylockValidationError as error:
        raise UsageError(f"{folder / _LOCK} is damaged: {error}. Make the bundle again.") from error
    files = {name: folder / each.wheels[0].filename for name, each in packages.items() if each.wheels}
    suffixes = {model.suffix for model in models}
    timed = [name for name in files if (own := runtimes.of_wheel(name, ())) and suffixes & set(own.suffixes)]
    if not timed:
        raise UsageError(f"No package of {folder} reads the models. Bundle a runtime that does.")
    needed = list(timed)
    for name in needed:
        needed += sorted(
            {each.get("name", "") for each in packages[name].dependencies or ()} & files.keys() - {*needed}
        )
    wheels = [each for each in given if each not in bundles]
    return [*wheels, *(files[name] for name in timed)], [files[name] for name in needed[len(timed) :]]
