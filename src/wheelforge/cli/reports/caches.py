"""What `cache export` and `cache import` tell people."""

import shlex

from rich.filesize import decimal

from wheelforge.engine.cache import CacheUsage
from wheelforge.pipeline.export import CacheTransfer


def exported(export: CacheTransfer) -> str:
    lines = [
        f"Wrote {export.file}, {decimal(export.bytes)}: {_entries(export)}.",
        *export.notes,
        "On the other machine, with this release of wheelforge:",
        f"  wheelforge cache import {shlex.quote(export.file.name)}",
        "Then build there with the same options, and --offline.",
    ]
    return "\n".join(lines)


def imported(added: CacheTransfer) -> str:
    if not added.entries:
        return f"The cache has all of {added.file} already."
    return f"Added from {added.file}: {_entries(added)}."


def _entries(transfer: CacheTransfer) -> str:
    kinds = ", ".join(f"{count} {kind}" for kind, count in transfer.entries.items())
    total = sum(transfer.entries.values())
    return f"{total} {'entry' if total == 1 else 'entries'} ({kinds})"


def usage(found: CacheUsage) -> str:
    lines = [f"  {kind:9} {decimal(size):>10}" for kind, size in found.kinds.items()]
    return "\n".join([f"{found.path} holds {decimal(found.bytes)}.", *lines])


def pruned(removed: CacheUsage) -> str:
    return f"Removed {decimal(removed.bytes)} from {removed.path}."
