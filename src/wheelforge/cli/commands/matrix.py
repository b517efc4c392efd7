"""The matrix: its command, and `build` with no recipe."""

import json
from typing import Any

import click

import wheelforge
from wheelforge.cli import reports
from wheelforge.cli.base import echo, main, print_json, report, running

_GITHUB_MAX_JOBS = 256
_NARROWING = ("arch", "python", "settings")


@main.command()
@click.option("--arch", multiple=True, metavar="LIST", help="Just these architectures.")
@click.option("--python", multiple=True, metavar="LIST", help="Just these Pythons.")
@click.option("--only", multiple=True, metavar="JOB", help="Just this job.")
@click.option("--github", is_flag=True, help="Print one line of JSON, for a workflow's strategy.matrix.")
def matrix(github: bool, as_json: bool, **narrowing: Any) -> None:
    """Expand the matrix in wheelforge.toml into jobs. Each builds one core and all its Pythons."""
    found = wheelforge.matrix(**narrowing)
    if not github:
        report(as_json, found, reports.releases.matrix)
    elif len(found.jobs) > _GITHUB_MAX_JOBS:
        raise wheelforge.UsageError(
            f"GitHub runs at most {_GITHUB_MAX_JOBS} jobs, not {len(found.jobs)}. Split them with --arch."
        )
    else:
        jobs = [
            {"id": job.id, "arch": job.arch, "identifiers": " ".join(job.identifiers)} for job in found.jobs
        ]
        click.echo(json.dumps({"include": jobs}))


def build_matrix(only: tuple[str, ...], dry_run: bool, as_json: bool, **request: Any) -> None:
    """`build` with no recipe."""
    narrowing = {name: request.pop(name) for name in _NARROWING}
    if given := [name.replace("_", "-") for name, value in request.items() if value or value == ""]:
        raise wheelforge.UsageError(
            f"--{given[0]} needs a RECIPE. Name one, or say this in the matrix instead."
        )
    if dry_run:
        found = wheelforge.matrix(only=only, **narrowing)
        plans = [wheelforge.plan(j.recipe, settings=narrowing["settings"], **j.options) for j in found.jobs]
        if as_json:
            print_json(**vars(found), plans=plans)
        else:
            echo("\n\n".join([reports.releases.matrix(found), *map(reports.builds.plan, plans)]))
        return
    try:
        with running() as observer:
            result = wheelforge.build_matrix(only=only, **narrowing, observer=observer)
    except wheelforge.MatrixError as error:
        if as_json:
            print_json(**vars(error.result), artifacts=error.result.artifacts, error=str(error))
        else:
            echo(reports.releases.matrix_built(error.result))
        echo(f"error: {error}", err=True)
        raise SystemExit(error.exit_status) from None
    if as_json:
        print_json(**vars(result), artifacts=result.artifacts)
    else:
        echo(reports.releases.matrix_built(result))
