"""What is public stays, and what is private is used only at home."""

import ast
import importlib
import inspect
import json
import re

import pytest

from tests.helpers import ROOT

PACKAGES = ("tinygbm", "nn", "distill", "gbcent", "tinygbm_lab")
RELEASED = json.loads((ROOT / "tests" / "released_names.json").read_text("utf-8"))
NOT_OURS = {
    "_replace",
    "_make",
    "_fields",
    "_asdict",
    "_exit",
    "_cache",
    "_cache_file",
    "_source_stamp",
    "_impl",
    "_index_path",
}


def assert_takes(function, released):
    """New parameters may be added: after the old ones, or by keyword only."""
    parameters = inspect.signature(getattr(function, "py_func", function)).parameters
    assert set(released) <= set(parameters)
    positional = [name for name, p in parameters.items() if p.kind is not p.KEYWORD_ONLY]
    released_positional = [name for name in released if name in positional]
    assert positional[: len(released_positional)] == released_positional


@pytest.mark.parametrize("entry", RELEASED, ids=lambda entry: f"{entry['module']}.{entry['name']}")
def test_a_released_name_keeps_its_place_and_its_parameters(entry):
    module = importlib.import_module(entry["module"])
    assert entry["name"] in module.__all__
    found = getattr(module, entry["name"])
    if entry["parameters"] is not None:
        assert_takes(found, entry["parameters"])
    for name, parameters in entry.get("members", {}).items():
        assert hasattr(found, name)
        if parameters is not None:
            assert_takes(getattr(found, name), parameters)


def imports_of_ours(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in PACKAGES:
            yield from ((node.module, alias.name) for alias in node.names)


def test_what_the_lessons_and_the_manual_import_is_listed_as_public():
    sources = [path.read_text("utf-8") for path in (ROOT / "tutorials").glob("*.py")]
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        sources += re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    imported = {pair for source in sources for pair in imports_of_ours(source)}
    unlisted = [
        f"{module}.{name}"
        for module, name in sorted(imported)
        if name not in getattr(importlib.import_module(module), "__all__", [])
    ]
    assert imported and unlisted == []


def is_private(name):
    return name.startswith("_") and not name.startswith("__") and name not in NOT_OURS


def foreign_private_names(source):
    """Underscored names that a file imports, or reads without defining them itself."""
    defined = set()
    used = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Attribute):
            (defined if isinstance(node.ctx, ast.Store) else used).add(node.attr)
    imported = {name for _, name in imports_of_ours(source)}
    return sorted(filter(is_private, (used - defined) | imported))


def test_no_file_uses_the_private_names_of_another():
    folders = [*PACKAGES, "tutorials", "benchmarks"]
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    found = {str(path): foreign_private_names(path.read_text("utf-8")) for path in paths}
    assert {path: names for path, names in found.items() if names} == {}
    assert foreign_private_names("model._models[0]") == ["_models"]
