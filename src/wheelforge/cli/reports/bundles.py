"""Bundles, as text."""

import shlex
from collections.abc import Iterator

from wheelforge import Bundle
from wheelforge._util.printing import counted, table
from wheelforge.bundles import BundledPackage
from wheelforge.pipeline.record import RecordedProof

_SOURCES = {
    "site": "the site's wheel",
    "index": "the index's wheel",
    "file": "your wheel",
    "recipe": "built by its recipe",
    "sdist": "built from its sdist",
    "project": "built from your project",
}


def plan(bundle: Bundle) -> str:
    seconds = sum(each.likely_seconds or 0 for each in bundle.packages)
    builds = f"The builds may take {_time(seconds)}." if seconds else "Nothing needs compiling."
    return "\n".join([f"Plan for {_title(bundle)}:", *_packages(bundle), builds, *bundle.notes])


def summary(bundle: Bundle) -> str:
    lines = [f"Bundled {_title(bundle)}, in {bundle.seconds['total']:.1f} s:", *_packages(bundle)]
    lines += [*_proof(bundle), *bundle.notes, ""]
    script = shlex.quote(f"{bundle.out.resolve().name if bundle.out else ''}/install.sh")
    lines += [f"Copy {bundle.out} to the board. There, this makes ~/{bundle.name}-env:", f"  sh {script}"]
    return "\n".join(lines)


def _title(bundle: Bundle) -> str:
    count = counted(len(bundle.packages), "package")
    return f"{count} for {bundle.board} ({bundle.arch}, Python {bundle.python})"


def _packages(bundle: Bundle) -> list[str]:
    rows = [(each.name, each.version, _source(each), ", ".join(each.required_by)) for each in bundle.packages]
    return [f"  {line}" for line in table([("Package", "Version", "From", "Required by"), *rows])]


def _source(package: BundledPackage) -> str:
    seconds = package.likely_seconds
    return _SOURCES[package.source] + (
        "" if seconds is None else f" ({_time(seconds) if seconds else 'cached'})"
    )


def _time(seconds: int) -> str:
    return f"about {seconds} s" if seconds < 90 else f"about {round(seconds / 60)} min"


def _proof(bundle: Bundle) -> Iterator[str]:
    proof = RecordedProof(status=bundle.proof, **bundle.proof_details)
    if not proof.runs:
        yield f"The proof was not run: {proof.reason}."
        return
    names = list(dict.fromkeys(run.model for run in proof.runs))
    first, *others = (name for name in names if not name.startswith("import "))
    ran = [first, counted(len(names) - len(others) - 1, "import"), *others]
    system = ", ".join(f"{name} {version}" for name, version in proof.system.items())
    yield f"Proved on {proof.cpu} ({system}), with no network: {', '.join(ran)}."
    yield from (f"  {line}" for line in bundle.test_output.splitlines())
    yield from (f"Not run: {each.model}: {each.reason}" for each in proof.not_run)
