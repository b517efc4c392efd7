"""Runs on the pinned Python (3.8 or later). Builds the wheel that a file asks for.

It answers in that file with what the backend requires first, if anything.
"""

import json
import subprocess
import sys
from pathlib import Path


def main(file: Path) -> None:
    request = json.loads(file.read_bytes())
    sys.path.insert(0, request["libraries"])  # for this process alone: the backend is the project's choice
    import build

    try:
        builder = build.ProjectBuilder(".")
        more = builder.get_requires_for_build("wheel", request["settings"]) - set(request["installed"])
        if not more:
            builder.build("wheel", request["out"], request["settings"])
    except (build.BuildException, build.BuildBackendException) as error:
        has_said_why = isinstance(getattr(error, "exception", None), subprocess.CalledProcessError)
        raise SystemExit(1 if has_said_why else f"error: {error}") from error
    file.write_text(json.dumps(sorted(more)), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
