"""The rules that docs/development.md gives for the source."""

import ast
import importlib.metadata
import re
import sys
from collections import Counter

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from helpers import CHECKOUT
from wheelforge._util.documents import read_toml
from wheelforge.runtimes.recipe_files import builtin_recipes

PACKAGE = CHECKOUT / "src/wheelforge"
FILES = sorted(file for file in PACKAGE.rglob("*.*") if file.suffix in (".py", ".html", ".css", ".js"))
NODES = [node for file in FILES if file.suffix == ".py" for node in ast.walk(ast.parse(file.read_text()))]
# Names that users' programs, commands and profiles spell, each declared where it is taken.
PUBLIC = {
    "models.py": 1,
    "runtimes/variants.py": 2,
    "targets/boards/__init__.py": 2,
    "cli/commands/build.py": 2,
    "cli/commands/bundle.py": 1,
    "cli/commands/releases.py": 2,
}


def lines_naming(*words):
    pattern = re.compile("|".join(words), re.IGNORECASE)
    counts = {
        file.relative_to(PACKAGE).as_posix(): sum(
            map(bool, map(pattern.search, file.read_text().splitlines()))
        )
        for file in FILES
    }
    return {name: count for name, count in counts.items() if count}


def test_the_engine_names_no_runtime_variant_or_vendor():
    assert lines_naming(*builtin_recipes(), "tensorflow", "xnnpack", "tivision") == {}
    assert lines_naming("flex", "tidl") == PUBLIC


def test_no_target_is_a_special_case():
    assert lines_naming(r"armv6(?!1)", "arm1176", "bullseye", "bookworm", "forky") == {}


def test_each_entry_at_the_top_has_its_line_in_the_docs():
    entries = {file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")}
    listed = re.findall(r"(?m)^\| `(\w+)` \|", (CHECKOUT / "docs/development.md").read_text())
    assert sorted(entries) == sorted(listed)
    assert len(entries) <= 15


def test_no_class_name_is_used_twice():
    counts = Counter(node.name for node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_each_import_is_declared_with_a_bound():
    imports = [node.module for node in NODES if isinstance(node, ast.ImportFrom)]
    imports += [each.name for node in NODES if isinstance(node, ast.Import) for each in node.names]
    # `build` runs on a pinned Python, and `backports` is installed only on old ones.
    modules = {name.partition(".")[0] for name in imports} - {"wheelforge", "build", "backports"}
    owners = importlib.metadata.packages_distributions()
    used = {canonicalize_name(owners[name][0]) for name in modules - sys.stdlib_module_names}
    hook = read_toml(CHECKOUT / "pyproject.toml")["tool"]["hatch"]["metadata"]["hooks"]["custom"]
    declared = map(Requirement, hook["dependencies"])
    assert used - {canonicalize_name(each.name) for each in declared if each.specifier} == set()
