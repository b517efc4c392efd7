"""Run the action's command, and tell GitHub which files it delivered."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import wheelforge

RECORD = ".record.json"


def command() -> list[str]:
    try:
        words = shlex.split(os.environ["ARGS"]) or ["build"]
    except ValueError as error:
        sys.exit(f"error: The action's `args` cannot be split into words: {error}. Check its quotes.")
    for flag, value in {"--only": os.environ["ONLY"], "--out": os.environ["OUTPUT_DIR"]}.items():
        words += [flag, value] if value else []
    return words


def run(*words: str) -> None:
    # One stream, or the log mixes up the order of their lines.
    done = subprocess.run([sys.executable, "-P", "-m", "wheelforge", *words], stderr=subprocess.STDOUT)
    if done.returncode:
        sys.exit(done.returncode)


def out_folder(words: list[str]) -> Path:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out")
    return wheelforge.load_settings(out=parser.parse_known_args(words)[0].out).out.resolve()


def append(variable: str, lines: list[str]) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def report(out: Path) -> None:
    records = {
        record.with_name(record.name.removesuffix(RECORD)): record for record in out.glob(f"*{RECORD}")
    }
    files = sorted(file for file in records if file.is_file())
    if not files:
        return
    paths = [str(path) for file in files for path in (file, records[file])]
    outputs = [f"output-dir={out}", f"files={json.dumps(list(map(str, files)))}"]
    append("GITHUB_OUTPUT", [*outputs, "paths<<END", *paths, "END"])
    rows = ["| File | Bytes | Proof | sha256 |", "|---|--:|---|---|"]
    for file in files:
        record = json.loads(records[file].read_bytes())
        proof = record["proof"]["status"]
        rows.append(f"| `{file.name}` | {file.stat().st_size:,} | {proof} | `{record['sha256']}` |")
    append("GITHUB_STEP_SUMMARY", rows)


if __name__ == "__main__":
    words = command()
    run(*words)
    if words[0] in ("build", "download"):
        report(out_folder(words))
    run("cache", "prune", "--days", "14")  # or the kept cache would grow with every change
