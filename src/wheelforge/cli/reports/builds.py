"""Plans and finished builds, as text."""

import itertools
import shlex
from collections.abc import Iterator

from rich.filesize import decimal

from wheelforge import Artifact, BuildResult, Plan
from wheelforge._util.printing import venv_steps
from wheelforge.engine.step import Phase
from wheelforge.pipeline.record import SUFFIX, RecordedProof
from wheelforge.targets.target import find_target


def plan(planned: Plan) -> str:
    fetches = sum(step.will_run for step in planned.steps if step.phase is Phase.FETCH)
    lines = [f"Plan for {planned.recipe} {planned.version}, with the {planned.runner} runner:"]
    if fetches:
        lines.append(f"  to do   fetch {decimal(planned.download_bytes)} and unpack it, in {fetches} steps")
    for step in planned.steps:
        if step.phase is not Phase.FETCH:
            lines.append(f"  {'to do ' if step.will_run else 'cached'}  {step.step}")
    return "\n".join(lines + planned.notes)


def summary(result: BuildResult) -> str:
    phases = ", ".join(
        f"{phase} {seconds:.0f} s" for phase, seconds in result.seconds.items() if phase != "total"
    )
    lines = [
        f"Delivered {result.recipe} {result.version} in {result.seconds['total']:.1f} s "
        f"({phases or 'all from the cache'}):"
    ]
    for artifact in result.artifacts:
        proof = RecordedProof(status=artifact.proof, **artifact.proof_details)
        lines += [f"  {artifact.path}", f"      {_proof(proof)}"]
        lines += [f"      {each.model} not run: {each.reason}" for each in proof.not_run]
    lines += [f"Each has its record beside it, as FILE{SUFFIX}.", *result.notes]
    wheels = [artifact for artifact in result.artifacts if artifact.python]
    for arch, group in itertools.groupby(wheels, key=lambda wheel: wheel.arch):
        lines += ["", *_install_steps(arch, list(group), result.recipe)]
    return "\n".join(lines)


def _proof(proof: RecordedProof) -> str:
    if proof.status == "not run":
        return f"proof not run: {proof.reason}"
    system = ", ".join(f"{name} {version}" for name, version in proof.system.items())
    return f"proved on {proof.cpu} ({system}): {', '.join(dict.fromkeys(run.model for run in proof.runs))}"


def _install_steps(arch: str, wheels: list[Artifact], recipe: str) -> Iterator[str]:
    yield f"On an {arch} system, copy the wheel that matches `python3 --version`, then:"
    by_pip = find_target(arch).numpy_wheels or not any(wheel.system_numpy for wheel in wheels)
    *lines, install = venv_steps(recipe, arch, numpy_wheels=by_pip)
    yield from (f"  {line}" for line in lines)
    for wheel in wheels:
        if wheel.python == "3.8":
            yield f"  {install} --upgrade pip  # Python 3.8: its pip is too old for this tag"
        yield f"  {install} {shlex.quote(f'./{wheel.path.name}')}  # Python {wheel.python}"
