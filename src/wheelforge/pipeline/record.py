"""The build record that goes beside each delivered file. docs/outputs.md describes it."""

import json

from pydantic import Field

from wheelforge._util.documents import Stored
from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Day, Excerpt, Pin, Sha1, Sha256, without_secrets
from wheelforge.engine.cache import Cache
from wheelforge.engine.step import in_order
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.local import OwnFiles
from wheelforge.inputs.unpack import SourceTree, Tree
from wheelforge.pipeline.planning import Goal, OfProject, Planned
from wheelforge.verify.results import Audited, Proof, Run

FORMAT = 1
SUFFIX = ".record.json"


class BuiltFor(Stored):
    name: str
    cpu: str | None = None
    features: tuple[str, ...] | None = None


class RecordedAudit(Stored):
    platform: str
    needs: dict[str, list[str]] = {}


class RecordedProof(Proof):
    status: str  # "passed" or "not run"
    runs: list[Run] = []


class RecordedFlags(Stored):
    """The toolchain's flags. One more key, the builder's name, holds what the builder was told."""

    target: str = ""
    compile: list[str] = []
    link: list[str] = []


class RecordedDownload(Stored):
    locations: tuple[str, ...] = Field(alias="from", min_length=1)
    sha256: Sha256
    sha1: Sha1 | None = None
    day: Day | None = None
    excerpt: Excerpt | None = None


class RecordedInputs(Stored):
    recipe: dict[str, str] = {}
    models: list[dict[str, str]] = []
    own: list[dict[str, str]] = []
    downloads: list[RecordedDownload] = []


class BundledLibrary(Stored):
    library: str
    package: str | None = None  # Debian's; none for a library that the build made
    version: str | None = None


class RecordedStep(Stored):
    step: str
    of: str
    key: str
    seconds: float


class Described(Stored):
    """What a record says of a file, and a published index repeats."""

    file: str
    sha256: Sha256
    kind: str = "archive"  # or "wheel" or "sdist"; the oldest records do not say
    recipe: str
    version: str
    label: str = ""  # the recipe's own, with which the local version starts
    variants: dict[str, str] = {}
    arch: str | None = None
    python: str | None = None
    board: BuiltFor | None = None
    needed_on_board: tuple[str, ...] = ()
    project: str | None = None  # for a Python project: "pypi" or "own"
    system_numpy: bool = True  # whether to install it beside the system's NumPy, where the index has none


class Record(Described):
    """A build record. It gets published, so it holds no path of the build machine and no password."""

    format: int
    audit: RecordedAudit
    proof: RecordedProof = Field(default_factory=lambda: RecordedProof(status="not run"))
    flags: RecordedFlags = Field(default_factory=RecordedFlags)
    tools: dict[str, dict[str, str]] = {}
    sources: dict[str, str] = {}
    commits: dict[str, str] = {}
    bundled: list[BundledLibrary] = []
    inputs: RecordedInputs = Field(default_factory=RecordedInputs)
    steps: list[RecordedStep] = []

    def to_json(self) -> bytes:
        table = {"format": self.format} | self.model_dump(by_alias=True, exclude_unset=True)  # format first
        return json.dumps(table, indent=1).encode() + b"\n"


def make_record(planned: Planned, goal: Goal, cache: Cache) -> Record:
    steps, board, toolchain = in_order(goal.steps), planned.board, goal.toolchain
    last = goal.steps[-1].key
    audit = cache.facts(goal.audit.key, Audited, seen_by=last)
    inside = in_order(goal.project.made_from) if goal.project else steps
    sources = [step for step in inside if isinstance(step, SourceTree)]
    flags = {
        "target": goal.target.triple,
        "compile": toolchain.compile_flags,
        "link": toolchain.link_flags,
        **(goal.project.flags if goal.project else {}),
        planned.builder: goal.built.options,
    }
    record = Record(
        format=FORMAT,
        file=audit.file,
        sha256=audit.sha256,
        recipe=planned.name,
        version=goal.version or planned.version,
        label=planned.label,
        variants=planned.variants,
        kind=goal.kind,
        arch=goal.arch,
        python=goal.python,
        board=BuiltFor(name=board.name, cpu=board.cpu, features=board.features) if board else None,
        audit=RecordedAudit(platform=audit.platform, needs=audit.needs),
        needed_on_board=planned.needed_on_board.get(goal.target.arch, ()),
        proof=_proof(goal, cache),
        flags=RecordedFlags.model_validate({} if goal.kind == "sdist" else flags),
        tools={step.label: step.versions for step in steps if isinstance(step, Tree)},
        sources={step.label: step.version for step in sources},
        commits={step.label: step.commit for step in sources if step.commit},
        inputs=_inputs(goal, cache),
        steps=[
            RecordedStep(step=past.step, of=past.of, key=key, seconds=past.seconds)
            for key, past in cache.history(last).items()
        ],
    )
    return record.model_copy(update=_of_project(goal.project)) if goal.project else record


def _of_project(project: OfProject) -> dict[str, object]:
    return {
        "project": "pypi" if project.published else "own",
        "system_numpy": project.system_numpy,
        "needed_on_board": project.needed_on_board,
        "bundled": [
            BundledLibrary(library=name, package=origin and origin[0], version=origin and origin[1])
            for name, origin in project.bundled.items()
        ],
    }


def _proof(goal: Goal, cache: Cache) -> RecordedProof:
    if not goal.proof:
        return RecordedProof(status="not run", reason=no_proof_reason(goal))
    proof = cache.facts(goal.proof.key, Proof)
    facts = proof.model_dump(exclude_unset=True)
    if not proof.runs:
        facts["reason"] = proof.reason or "none of the models could be run"
    return RecordedProof(status="passed" if proof.runs else "not run", **facts)


def _inputs(goal: Goal, cache: Cache) -> RecordedInputs:
    steps, history = in_order(goal.steps), cache.history(goal.steps[-1].key)
    models = [case for case in getattr(goal.proof, "cases", ()) if case.checked is not None]
    files = {name: sha256 for past in history.values() for name, sha256 in past.files.items()}
    theirs = {file.name for case in models for file in (case.file, case.reference, *case.data_files) if file}
    return RecordedInputs(
        recipe={name: sha256 for name, sha256 in files.items() if name not in theirs},
        models=[{"name": case.name, "sha256": sha256_of(case.file)} for case in models],
        own=[step.describe() for step in steps if isinstance(step, OwnFiles)],
        downloads=[_download(step.pin) for step in steps if isinstance(step, Download)],
    )


def _download(pin: Pin) -> RecordedDownload:
    table = {"from": [without_secrets(place) for place in pin.locations], "sha256": pin.sha256}
    optional = {"sha1": pin.sha1, "day": pin.day, "excerpt": pin.excerpt}
    return RecordedDownload.model_validate(table | {key: value for key, value in optional.items() if value})


def no_proof_reason(goal: Goal) -> str:
    return f"no Python {goal.python} interpreter for {goal.target.name} can be had"
