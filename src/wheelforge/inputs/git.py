"""Take one commit from a git repository, with the user's own git and credentials."""

import os
import re
import shutil
import subprocess
from dataclasses import field

from wheelforge._util.pins import without_secrets
from wheelforge.engine.step import Job
from wheelforge.errors import UsageError, WheelforgeError, unknown
from wheelforge.inputs.local import OwnFiles

# The host, the path, then the ref after an @ or a #.
_URL = re.compile(
    r"(?:git\+)?(?P<url>(?:(?:https?|ssh|git|file)://[^/]*|\w[\w.-]*@[\w.-]+:)[^@#]+)(?:[@#](?P<ref>.+))?"
)
_TIMEOUT_SECONDS = 60


class GitArchive(OwnFiles):
    """One commit of a repository, as a tar file. Its digest is the commit."""

    kind = "clone"

    url: str = field(compare=False)

    def run(self, job: Job) -> None:
        if job.settings.offline and not self.url.startswith("file:"):
            raise WheelforgeError("it is not in the cache, and this build is offline. Run it once online.")
        git, env = [_git(), "--git-dir", str(job.work / "git")], _environment()
        job.run([*git, "init", "--quiet", "--bare"], env)
        job.run([*git, "fetch", "--quiet", "--depth=1", "--", self.url, self.digest], env)
        # Every file, as it was committed.
        (job.work / "git/info").mkdir(exist_ok=True)
        (job.work / "git/info/attributes").write_text("* -export-ignore -export-subst -text -filter\n")
        job.run([*git, "archive", "--output", job.out / "commit.tar", self.digest], env)

    def describe(self) -> dict[str, str]:
        local = self.url.startswith("file:")
        return {"source": "a local repository" if local else without_secrets(self.url), "commit": self.digest}


def resolve(text: str, *, offline: bool) -> GitArchive:
    """Ask the repository which commit the ref is now. Without a ref, that is its default branch."""
    if not (match := _URL.fullmatch(text)):
        raise UsageError(
            f"--source {without_secrets(text)!r} is no git URL. Give one like https://HOST/REPO.git@REF."
        )
    url, ref = match["url"], match["ref"] or "HEAD"
    if re.fullmatch(r"[0-9a-fA-F]{40}", ref):
        commit = ref.lower()
    elif offline and not url.startswith("file:"):
        raise UsageError(
            f"An offline build cannot look up the ref {ref!r}. Give its full commit hash instead."
        )
    else:
        commit = _look_up(url, ref)
    return GitArchive(commit, commit, url)


def _look_up(url: str, ref: str) -> str:
    failure = f"Cannot read the git repository {without_secrets(url)}"
    try:
        command = [_git(), "ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*", ref]
        done = subprocess.run(
            command, capture_output=True, text=True, env=_environment(), timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise UsageError(f"{failure}: no answer. Check the URL and the network.") from None
    if done.returncode:
        reason = without_secrets(done.stderr.strip().partition("\n")[0])
        raise UsageError(
            f"{failure}: {reason}\nCheck the URL, and that `git ls-remote` works on it without a prompt."
        )
    commits = {name: commit for commit, name in map(str.split, done.stdout.splitlines())}
    for name in (f"{ref}^{{}}", ref, f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}"):
        if name in commits:
            return commits[name]
    names = [name.split("/", 2)[-1] for name in commits if not name.endswith("^{}")]
    raise UsageError(unknown("git ref", ref, names) + " A commit must be given in full.")


def _git() -> str:
    if not (git := shutil.which("git")):
        raise UsageError("This source comes from git. Install git, or give --source a folder or an archive.")
    return git


def _environment() -> dict[str, str]:
    """The user's own environment, so that git finds their credentials. Windows has no HOME."""
    return {"HOME": os.environ.get("USERPROFILE", ""), **os.environ, "GIT_TERMINAL_PROMPT": "0"}
