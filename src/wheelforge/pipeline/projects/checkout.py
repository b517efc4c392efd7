"""The git repository that a project lies in, as its backend must find it in the build's copy."""

import hashlib
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from wheelforge.errors import UsageError

_DAY = 86400
_VARIABLE = re.compile(r"GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)")
# What git needs to answer questions. Its settings stay behind, since they may hold passwords.
_SHARED = ("objects", "refs", "packed-refs", "reftable", "shallow", "info")
_OWN = ("HEAD", "index", "sharedindex.*", "reftable")  # each worktree has these
_SETTINGS = r"^(core\.(repositoryformatversion|ignorecase|abbrev)|extensions\.(objectformat|refstorage))$"


@dataclass(frozen=True)
class Checkout:
    top: str = field(compare=False)
    state: str  # a hash of all that a backend may learn from git
    edited_on: int | None  # the day of the last uncommitted change, in seconds

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """The checkout that `folder` is in, or is the top of."""
        if not (top := next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)):
            return None
        if not shutil.which("git"):
            raise UsageError(
                f"{folder} is in a git repository, which may decide its version and its files. "
                "Install git, or give an sdist."
            )
        # Who builds a project trusts its owner. Git must judge another's repository further up, as in /tmp.
        start = top if (top / ".git").stat().st_uid == folder.stat().st_uid else folder
        if not (answer := _git(start, "rev-parse", "--show-toplevel", check=False)):
            return None  # git takes it for no repository, and so would a native build
        top = Path(answer.removesuffix("\n"))
        changed = _changed(top)
        questions = ["rev-parse HEAD", "symbolic-ref HEAD", "show-ref --tags", "ls-files --stage"]
        answers = [_git(top, *each.split(), check=False) for each in questions]
        answers += [_git(top, "config", "--get-regexp", _SETTINGS, check=False)]
        files = [
            _ignored_everywhere(top),
            *(_place(top, "--git-path", name) for name in ("info/exclude", "shallow")),
        ]
        facts = [answers, changed, [file.read_bytes() for file in files if file.is_file()]]
        dates = [(top / name).stat().st_mtime if (top / name).exists() else time.time() for name in changed]
        day = int(max(dates)) // _DAY * _DAY if dates else None
        return cls(str(top), hashlib.sha256(repr(facts).encode()).hexdigest(), day)

    def copy_to(self, folder: Path) -> None:
        """Make `folder` a checkout in the same state, whichever of the files it has."""
        top, copy = Path(self.top), folder / ".git"
        (copy / "refs").mkdir(parents=True)
        for option, names in {"--git-common-dir": _SHARED, "--git-dir": _OWN}.items():
            place = _place(top, option)
            for path in (path for name in names for path in place.glob(name)):
                if path.is_dir():
                    shutil.copytree(path, copy / path.name, dirs_exist_ok=True)
                else:
                    shutil.copy(path, copy)
        settings = _git(top, "config", "--get-regexp", _SETTINGS, check=False).splitlines()
        if (ignored := _ignored_everywhere(top)).is_file():
            shutil.copy(ignored, copy / "ignored")
            settings.append("core.excludesFile .git/ignored")
        for setting in [*settings, "submodule.active ."]:
            _git(folder.parent, "config", "--file", str(copy / "config"), *setting.split(maxsplit=1))
        # The copy lacks the files outside the project, and has some links as the files that they lead to.
        same = set(_git(top, "ls-files", "-z").split("\0")[:-1]) - set(_changed(top))
        _git(folder, "update-index", "--assume-unchanged", "-z", "--stdin", stdin="\0".join(same))


def _changed(top: Path) -> list[str]:
    """The tracked files that differ from the last commit."""
    lines = _git(top, "status", "--porcelain", "-z", "--untracked-files=no", "--no-renames").split("\0")
    return [line[3:] for line in lines if line]


def _place(top: Path, *words: str) -> Path:
    return top / _git(top, "rev-parse", *words).removesuffix("\n")


def _ignored_everywhere(top: Path) -> Path:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    return top / (_git(top, "config", "--path", "core.excludesFile", check=False).strip() or usual)


def _git(folder: Path, *words: str, check: bool = True, stdin: str = "") -> str:
    """Ask git, and change nothing of the user's. A repository that is named may have any owner."""
    named = ["--git-dir=.git", "--work-tree=."] if (folder / ".git").exists() else []
    # A hook of git's may be what runs us, with variables that name its own repository.
    environment = {name: value for name, value in os.environ.items() if not _VARIABLE.match(name)}
    done = subprocess.run(
        ["git", "--no-optional-locks", *named, "-c", "core.fsmonitor=", *words],
        cwd=folder,
        env=environment,
        input=os.fsencode(stdin),
        capture_output=True,
    )
    said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    if done.returncode and (check or "safe.directory" in os.fsdecode(done.stderr)):
        raise UsageError(f"git cannot read the repository at {folder}: {said}. Mend that, or give an sdist.")
    return "" if done.returncode else os.fsdecode(done.stdout)
