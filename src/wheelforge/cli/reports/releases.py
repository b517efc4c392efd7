"""Matrices, publications and downloads as text for people."""

from __future__ import annotations

from rich.filesize import decimal

import wheelforge
from wheelforge._util.printing import counted, table


def matrix(found: wheelforge.Matrix) -> str:
    rows = [(job.id, job.version, job.arch, ", ".join(job.pythons)) for job in found.jobs]
    wheels = counted(sum(len(job.pythons) for job in found.jobs), "wheel")
    total = f"{counted(len(rows), 'job')}, {wheels}."
    return "\n".join([*table([("Job", "Version", "Arch", "Pythons"), *rows]), total, *found.notes])


def matrix_built(built: wheelforge.MatrixResult) -> str:
    lines = []
    for job in built.jobs:
        seconds = f" in {job.result.seconds['total']:.1f} s" if job.result else ""
        lines.append(f"{job.id}: {'failed' if job.error else 'done'}{seconds}")
        if job.result:
            lines += [f"  {each.path}  (proof {each.proof})" for each in job.result.artifacts]
            lines += [f"  {note}" for note in job.result.notes]
    return "\n".join([*lines, f"Delivered {counted(len(built.artifacts), 'file')}.", *built.notes])


def published(result: wheelforge.Published) -> str:
    also = f", and {counted(result.sources, 'pinned download')}," if result.sources else ""
    lines = [f"Added {counted(len(result.added), 'file')}{also} to {result.to}."]
    if result.unchanged:
        lines.append(f"It had {counted(len(result.unchanged), 'file')} already.")
    if result.indexes:
        lines.append("Serve that folder as it is. Its index.html gives each board's install line. For pip:")
        lines += [f"  {folder}" for folder in result.indexes]
    if result.install:
        lines.append("To install a bundle, with the site's address in the place of SITE:")
        lines += [f"  {command}" for command in result.install]
    return "\n".join([*lines, *result.notes])


def downloaded(result: wheelforge.Downloaded) -> str:
    python = f", Python {result.python}" if result.python else ""
    lines = [f"{result.recipe} {result.version} for {result.arch}{python}, with hashes verified:"]
    for file in result.files:
        lines.append(f"  {file.path}  ({decimal(file.size)}{', there already' if file.had_already else ''})")
    lines += result.notes
    if result.install:
        lines += ["", "To install it on the board:", *(f"  {line}" for line in result.install)]
    return "\n".join(lines)
