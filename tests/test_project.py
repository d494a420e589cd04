"""The docs' snippets, the direction of imports, and an unwritable installation."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from riemcca.cli.simulation import write_study

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if SNIPPET.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_snippets_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    if "riemcca demo tensors" in "".join(SNIPPET.findall(page.read_text())):
        write_study(tmp_path)
    exec(compile("\n".join(SNIPPET.findall(page.read_text())), page.name, "exec"), {})


def test_imports_point_down_the_documented_layers():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    depth = {name: k for k, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    upward = []
    for path in (ROOT / "riemcca").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())) if parts[1] not in ("__init__", "__main__") else ():
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                targets = [f"{module}.{alias.name}".split(".") for alias in node.names]
                layers = [
                    target[1] for target in targets if target[0] == "riemcca" and target[1] != "__version__"
                ]
                upward += [(path.name, layer) for layer in layers if depth[layer] < depth[parts[1]]]
    assert not upward


def test_kernels_run_where_no_cache_can_be_written():
    script = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import numpy as np, riemcca
from riemcca.kernels import sphere
X = np.random.default_rng(0).normal(size=(30, 3)) / 3
model = riemcca.RiemannianCCA(x_space="rotvec", y_space="rotvec").fit(X, X)
print(model.correlations_.round(9), type(sphere.log._cache).__name__)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout.strip(), result.stderr) == ("[1.] NullCache", "")
