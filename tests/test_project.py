"""The package's layers, and the examples in its docs."""

import ast
import doctest
import importlib
import re

import pytest

from tests.support import ROOT, run_examples

# From the bottom up. A module imports only from its own package or from a lower layer.
LAYERS = [
    {"jit"},
    {"core"},
    {"imaging"},
    {"files"},
    {"areas", "clustering"},
    {"locating"},
    {"inspection"},
    {"inspection.prints", "inspection.parts", "inspection.surfaces"},
    {"display"},
    {"evaluation"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
HEIGHTS = {name: k for k, layer in enumerate(LAYERS) for name in layer}
SOURCES = sorted(path.relative_to(ROOT) for path in (ROOT / "fastseg").rglob("*.py"))


def layer_of(parts):
    names = (".".join(parts[1:stop]) for stop in (3, 2))
    return next((name for name in names if name in HEIGHTS), "__init__")


def imports(path):
    """The dotted names that a source file takes from the package, split."""
    for node in ast.walk(ast.parse((ROOT / path).read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name for name in names if name[0] == "fastseg")


def test_imports_point_downwards():
    for path in SOURCES:
        own = layer_of(path.with_suffix("").parts)
        for target in map(layer_of, imports(path)):
            assert target == own or HEIGHTS[target] < HEIGHTS[own], (path, target)


def test_kernels_import_only_kernels_and_the_compiler():
    kernel_files = [path for path in SOURCES if "kernels" in path.parts]
    assert kernel_files
    for path in kernel_files:
        assert all("kernels" in name or name[1] == "jit" for name in imports(path)), path


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [
        ".".join(path.with_suffix("").parts)
        for path in SOURCES
        if ">>>" in (ROOT / path).read_text("utf-8")
    ]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert [result.failed for result in results] == [0] * len(names) != []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_pages_run_and_link_to_files(page, tmp_path, monkeypatch):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)
    if page.stem != "tutorial":  # whose code needs its commands to have run first
        run_examples(page)
