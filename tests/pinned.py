"""Use the pinned tools and target roots directly."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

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


def folder_of(step, settings=SETTINGS):
    """Run a step in the shared cache, if it is not there yet."""
    context = Context.of(settings)
    with context.cache.in_use():
        make([step], context, jobs=os.cpu_count())
    return context.cache.files(step.key)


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
    folder = SETTINGS.cache / "test-packages" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Renamed when whole, so that an interrupted run is not taken for a finished one.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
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
