"""Runs a workflow's jobs here, in order. GitHub's own actions have stand-ins; our steps run as written."""

import functools
import json
import os
import re
import shutil
import sys
from pathlib import Path

import yaml

import pinned


def read_outputs(file):
    """Each is NAME=VALUE, or NAME<<WORD with the lines up to that word."""
    found = re.findall(r"(?m)^([\w-]+)(?:=(.*)|<<(\w+)\n((?s:.*?))\n\3)$", file.read_text())
    return {name: line or lines for name, line, _, lines in found}


class Runner:
    def __init__(self, repository, folder, context, prepare_cache):
        """`context` holds the values of ${{ ... }}. `prepare_cache` gets each job's empty cache."""
        self._repository, self._folder, self._prepare_cache = repository, folder, prepare_cache
        self._temp = folder / "temp"
        self.context = context | {"runner.temp": str(self._temp), "runner.arch": "X64"}
        self.artifacts = folder / "artifacts"
        self.output = ""
        self._kept = folder / "kept"

    def run(self, name, job):
        for values in (
            json.loads(self._fill(job["strategy"]["matrix"]))["include"] if "strategy" in job else [{}]
        ):
            self.context = {key: each for key, each in self.context.items() if not key.startswith("steps.")}
            self.context |= {f"matrix.{key}": value for key, value in values.items()}
            self._work, self._env, self._after = self._folder / "work", dict(os.environ), []
            self._env.pop("PYTHONPATH", None)
            # Each job has a new machine, but for the venv, which is slow to make.
            for folder in (self._work, cache := self._temp / "wheelforge/cache"):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
            self._prepare_cache(cache)
            self._steps(job["steps"], {})
            for action in self._after:
                action()
        self.context |= {
            f"needs.{name}.outputs.{k}": self._fill(v) for k, v in job.get("outputs", {}).items()
        }

    def _fill(self, text):
        return re.sub(r"\$\{\{ (?:fromJSON\((.*?)\)|(.*?)) }}", lambda x: self._value(x[1] or x[2]), text)

    def _value(self, expression):
        """No step has failed, or the test would have ended."""
        expression = re.sub(r"(failure|cancelled)\(\)", "False", expression)
        expression = re.sub(r"\w+\.[\w.-]+", lambda name: repr(self.context.get(name[0], "")), expression)
        return eval(expression.replace("&&", "and").replace("||", "or"))

    def _steps(self, steps, env):
        for step in steps:
            if (condition := step.get("if")) and not self._value(condition):
                continue
            if "run" in step:
                self._shell(step, env)
            else:
                self._use(step["uses"].partition("@")[0], step)

    def _shell(self, step, env):
        files = {name: self._temp / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH")}
        for file in files.values():
            file.write_text("")
        env = env | {"GITHUB_STEP_SUMMARY": self._temp / "summary"}
        given = {
            key: self.context[f"github.{key[7:].lower()}"] for key in ("GITHUB_REPOSITORY", "GITHUB_REF_NAME")
        }
        given |= {name: self._fill(value) for name, value in step.get("env", {}).items()}
        env = self._env | env | files | given | {"RUNNER_TEMP": self._temp}
        self.output += pinned.run(
            ["bash", "-eo", "pipefail", "-c", self._fill(step["run"])], cwd=self._work, env=env
        )
        _, variables, paths = (file.read_text().splitlines() for file in files.values())
        outputs = read_outputs(files["GITHUB_OUTPUT"])
        self.context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
        self._env |= dict(line.split("=", 1) for line in variables)
        self._env["PATH"] = ":".join([*paths, self._env["PATH"]])

    def _use(self, action, step):
        def given(name):
            return self._fill(step["with"][name])

        match action:
            case "actions/checkout":
                shutil.copytree(self._repository, self._work, dirs_exist_ok=True)
            case "actions/setup-python":
                self.context[f"steps.{step['id']}.outputs.python-path"] = sys.executable
            case "actions/upload-artifact":
                shutil.rmtree(artifact := self.artifacts / given("name"), ignore_errors=True)
                artifact.mkdir(parents=True)
                for path in map(self._work.joinpath, given("path").splitlines()):
                    if path.is_dir():
                        shutil.copytree(path, artifact, copy_function=os.link, dirs_exist_ok=True)
                    else:
                        os.link(path, artifact / path.name)
            case "actions/download-artifact":
                for artifact in self.artifacts.glob(given("pattern")):
                    shutil.copytree(artifact, self._work / given("path") / artifact.name)
            case "actions/cache":
                kept = self._kept / given("restore-keys")
                if kept.exists():
                    shutil.copytree(kept, self._temp, dirs_exist_ok=True, symlinks=True)
                self._after.append(functools.partial(self._keep, given("path").split(), kept))
            case _:
                ours = yaml.safe_load((self._work / action / "action.yml").read_text())
                values = {name: each["default"] for name, each in ours["inputs"].items()} | step.get(
                    "with", {}
                )
                self.context |= {f"inputs.{name}": self._fill(value) for name, value in values.items()}
                self._steps(ours["runs"]["steps"], {"GITHUB_ACTION_PATH": self._work / action})

    def _keep(self, patterns, kept):
        paths = set()
        for pattern in patterns:
            found = set(self._temp.glob(str(Path(pattern.lstrip("!")).relative_to(self._temp))))
            paths = paths - found if pattern.startswith("!") else paths | found
        shutil.rmtree(kept, ignore_errors=True)
        for path in paths:
            shutil.copytree(path, kept / path.relative_to(self._temp), symlinks=True)
