"""Gather the wishes from all of a request's arguments."""

from pathlib import Path

from wheelforge.bundles import BundleOptions
from wheelforge.bundles.asking.pip_files import PipReader
from wheelforge.bundles.asking.wishes import Wishes, choose_names
from wheelforge.bundles.offer import place_of
from wheelforge.errors import UsageError
from wheelforge.pipeline.request import names_in
from wheelforge.runtimes.model_files import Paths, as_list
from wheelforge.targets.requirements import Machine


def read_wishes(requirements: Paths, options: BundleOptions, machine: Machine, *, offline: bool) -> Wishes:
    wishes, files = Wishes(machine), as_list(options.get("requirement_file", ()))
    reader = PipReader(wishes, offline=offline)
    for each in as_list(requirements):
        reader.argument(str(each.absolute()) if isinstance(each, Path) else each)
    for each in files:
        reader.file(place_of(str(each), Path()), wishes.wanted)
    for each in as_list(options.get("constraint_file", ())):
        reader.file(place_of(str(each), Path()), wishes.constraints)
    for text in map(str, as_list(options.get("override", ()))):
        is_file = text.lower().endswith((".txt", ".in")) and "=" not in text
        for origin, line in reader.lines(Path(text)) if is_file else [("--override", text)]:
            wishes.override(line, origin)
    built = names_in("package", options.get("no_binary", ()))
    choose_names(",".join(built), wishes.no_binary, wishes.only_binary)
    if not wishes.wanted:
        cause = f"Nothing is required on {machine}" if requirements or files else "Nothing is named"
        raise UsageError(f"{cause}. Give requirements, a project's folder, or -r FILE.")
    if not any(wishes.overrides.get(wish.requirement.name, True) for wish in wishes.wanted):
        raise UsageError("The overrides drop every requirement. Leave one out.")
    return wishes
