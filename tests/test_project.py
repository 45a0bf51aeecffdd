"""The package's layers, and the examples in its docs."""

import ast
import doctest
import importlib
import re

import pytest

from tests.support import ROOT

# From the bottom up. A module imports only from its own package or from a lower layer.
LAYERS = [
    {"jit"},
    {"kernels"},
    {"frames"},
    {"workers"},
    {"bands", "depth"},
    {"components", "drawing", "files", "samples"},
    {"areas", "clustering"},
    {"inspection"},
    {"__init__"},
    {"painter"},
    {"cli"},
    {"__main__"},
]
SOURCES = sorted(path.relative_to(ROOT) for path in (ROOT / "fastseg").rglob("*.py"))


def test_imports_point_downwards():
    height = {name: k for k, layer in enumerate(LAYERS) for name in layer}
    for path in SOURCES:
        own = path.with_suffix("").parts[1]
        for node in ast.walk(ast.parse((ROOT / path).read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for top, *rest in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                    target = rest[0] if rest and rest[0] in height else "__init__"
                    assert top != "fastseg" or target == own or height[target] < height[own], (
                        path,
                        target,
                    )


def test_docstring_examples():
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
    text, names = page.read_text("utf-8"), {}
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
