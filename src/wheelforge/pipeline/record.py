"""The build record that goes beside each delivered file. docs/outputs.md describes it."""

from typing import Any

from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Pin, without_secrets
from wheelforge.engine.step import in_order
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.local import OwnFiles
from wheelforge.inputs.unpack import SourceTree, Tree
from wheelforge.pipeline.planning import Goal, Planned

FORMAT = 1
SUFFIX = ".record.json"


def make_record(planned: Planned, goal: Goal, history: dict[str, Any]) -> dict[str, Any]:
    """It names no path of this machine, since records get published."""
    steps = in_order(goal.steps)
    audit = history[goal.audit.key]["facts"]
    if goal.proof:
        proof = {"status": "passed", **history[goal.proof.key]["facts"]}
        if not proof["runs"]:
            proof = {"reason": "none of the models could be run"} | proof | {"status": "not run"}
    else:
        proof = {"status": "not run", "reason": no_proof_reason(goal)}
    toolchain, board = goal.toolchain, planned.board
    models = [case for case in getattr(goal.proof, "cases", ()) if case.checked is not None]
    files = {name: sha256 for past in history.values() for name, sha256 in past.get("files", {}).items()}
    theirs = {file.name for case in models for file in (case.file, case.reference, *case.data_files) if file}
    flags = {
        "target": goal.target.triple,
        "compile": toolchain.compile_flags,
        "link": toolchain.link_flags,
        planned.builder: goal.built.options,
    }
    return {
        "format": FORMAT,
        "file": audit["file"],
        "sha256": audit["sha256"],
        "recipe": planned.name,
        "version": planned.version,
        "label": planned.label,
        "variants": planned.variants,
        "kind": goal.kind,
        "arch": goal.arch,
        "python": goal.python,
        "board": board and {"name": board.name, "cpu": board.cpu, "features": board.features},
        "audit": {"platform": audit["platform"], "needs": audit["needs"]},
        "needed_on_board": planned.needed_on_board.get(goal.target.arch, ()),
        "proof": proof,
        "flags": {} if goal.kind == "sdist" else flags,
        "tools": {step.label: step.versions for step in steps if isinstance(step, Tree)},
        "sources": {step.label: step.version for step in steps if isinstance(step, SourceTree)},
        "commits": {
            step.label: step.commit for step in steps if isinstance(step, SourceTree) and step.commit
        },
        "inputs": {
            "recipe": {name: sha256 for name, sha256 in files.items() if name not in theirs},
            "models": [{"name": case.name, "sha256": sha256_of(case.file)} for case in models],
            "own": [step.describe() for step in steps if isinstance(step, OwnFiles)],
            "downloads": [_download(step.pin) for step in steps if isinstance(step, Download)],
        },
        "steps": [
            {"step": past["step"], "of": past["of"], "key": key, "seconds": past["seconds"]}
            for key, past in history.items()
        ],
    }


def _download(pin: Pin) -> dict[str, Any]:
    table = {"from": [without_secrets(place) for place in pin.locations], "sha256": pin.sha256}
    return table | {"excerpt": pin.excerpt.model_dump()} if pin.excerpt else table


def no_proof_reason(goal: Goal) -> str:
    return f"no Python {goal.python} interpreter for {goal.target.name} can be had"
