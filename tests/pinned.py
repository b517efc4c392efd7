"""Use the pinned tools and target roots directly."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import filelock

import wheelforge
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.engine.step import in_order
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.pipeline.planning import plan_goals
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.targets.emulator import Emulator, library_path
from wheelforge.targets.target import find_target

SETTINGS = wheelforge.load_settings()
KEPT = SETTINGS.cache / "test-packages"
_checked = set()  # keys; looking through the tools for damage each time would take longer than many tests


def folder_of(step):
    """Run a step in the shared cache, if it is not there yet."""
    cache = Cache(SETTINGS.cache)
    if step.key not in _checked or not cache.has(step.key):
        with cache.in_use():
            make([step], Context.of(SETTINGS), jobs=os.cpu_count())
        _checked.add(step.key)
    return cache.files(step.key)


def run(command, **options):
    """Run to success, and return standard output."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def qemu_for(arch):
    target = find_target(arch)
    return folder_of(Emulator.of(target, "x86_64").qemu) / "usr/bin" / target.qemu


def emulate(arch, root, command, *, cpu=None, env=None, qemu=None, qemu_options=()):
    target, qemu = find_target(arch), qemu or qemu_for(arch)
    env = {"LD_LIBRARY_PATH": library_path(root, target), **(env or {})}
    return run([qemu, "-cpu", cpu or target.cpu, "-L", root, *qemu_options, *command], env=env)


def target_python(arch, python, site, *arguments, env=None, **options):
    """Run the target's Python under QEMU, with NumPy and the folder `site` on its path."""
    root = folder_of(Tree.named(f"python-root-{python}-{arch}"))
    env = {
        "PYTHONHOME": str(root / "usr"),
        "PYTHONPATH": f"{site}:{root / SITE_PACKAGES}",
        "PYTHONPYCACHEPREFIX": str(Cache(SETTINGS.cache).bytecode),
        **(env or {}),
    }
    return emulate(arch, root, [root / f"usr/bin/python{python}", "-S", *arguments], env=env, **options)


def kept(name, fill):
    """A folder in the cache, which `fill(folder)` makes once."""
    folder = KEPT / name
    # Another worker may be making it.
    with filelock.FileLock(KEPT / f"{name}.lock"):
        if not folder.exists():
            # Renamed when whole, so that an interrupted run is not taken for a finished one.
            with tempfile.TemporaryDirectory(dir=KEPT) as scratch:
                (partial := Path(scratch, "site")).mkdir()
                fill(partial)
                partial.rename(folder)
    return folder


def installed(*requirements, options=("--no-deps",)):
    """A folder in the cache with these packages, for Python 3.11."""
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--python-version", "3.11", *options]
    return kept(
        "+".join(requirements).replace("==", "-"),
        lambda folder: run([*pip, "--only-binary", ":all:", "--target", folder, *requirements]),
    )


def host_python(sites, *arguments):
    python = folder_of(Tree.named("host-python-3.11-x86_64")) / "usr/bin/python3.11"
    env = {
        "PYTHONPATH": ":".join(map(str, sites)),
        "PYTHONPYCACHEPREFIX": str(Cache(SETTINGS.cache).bytecode),
    }
    return run([python, "-s", *arguments], env=env)


def lend(recipe, cache, arch, python, kinds, link):
    """Put what the recipe fetches into another cache, with `link(entry, new_entry)`."""
    store = Cache(cache).store
    store.mkdir(parents=True, exist_ok=True)
    goals, _ = plan_goals(load_recipe(recipe), arch.split(","), python.split(","), "x86_64")
    for step in in_order(step for goal in goals for step in goal.steps):
        if step.kind in kinds and not (store / step.key).exists():
            link(folder_of(step).parent, store / step.key)


def _bytecode_of(entry):
    return Cache(entry.parents[2]).bytecode.joinpath(*entry.parts[1:])


def _with_bytecode(link):
    """Compiling a Python's library anew, some of it under QEMU, would be half of a tiny build."""

    def link_both(entry, new_entry):
        link(entry, new_entry)
        if entry.name.startswith("tree"):
            theirs, ours = _bytecode_of(entry), _bytecode_of(new_entry.absolute())
            theirs.mkdir(parents=True, exist_ok=True)
            ours.parent.mkdir(parents=True, exist_ok=True)
            link(theirs, ours)

    return link_both


def _copy(folder, new_folder):
    """With its dates, by which bytecode is known to be current, and without what Python is still writing."""
    shutil.copytree(folder, new_folder, symlinks=True, ignore=shutil.ignore_patterns("*.pyc.*"))


link_with_bytecode = _with_bytecode(os.symlink)
copy_with_bytecode = _with_bytecode(_copy)  # for a container, which sees only its own cache
