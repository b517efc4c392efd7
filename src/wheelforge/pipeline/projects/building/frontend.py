"""Runs on the pinned Python (3.8 or later). Calls the PEP 517 hook that a file names, and answers in it."""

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
        answer: object
        if request["hook"] == "requires":
            answer = sorted(builder.get_requires_for_build("wheel", request["settings"]))
        else:
            answer = builder.build("wheel", request["out"], request["settings"])
    except (build.BuildException, build.BuildBackendException) as error:
        has_said_why = isinstance(getattr(error, "exception", None), subprocess.CalledProcessError)
        raise SystemExit(1 if has_said_why else f"error: {error}") from error
    file.write_text(json.dumps(answer), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
