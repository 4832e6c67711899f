"""Imports point one way, and the heavy libraries load only when needed."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import overallprior as op

SOURCE = Path(__file__).parent.parent / "python"
# A part may import those of a later layer, and no other.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"plot"},
    {"slow"},
    {"table", "models", "methods", "boundary"},
    {"counts", "distributions"},
    {"kernels", "runtime"},
    {"_core"},
]


def layer_of(part):
    # The private modules at the top of the package are leaves that anything may use.
    leaf = len(LAYERS) + (part == "_typing") if part.startswith("_") else None
    return next((i for i, layer in enumerate(LAYERS) if part in layer), leaf)


def parts_imported(path):
    package = ".".join(path.relative_to(SOURCE).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{base}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("overallprior."))


def test_imports_point_one_way():
    wrong = []
    for path in (SOURCE / "overallprior").rglob("*.py"):
        part = path.relative_to(SOURCE).parts[1].removesuffix(".py")
        if part == "__init__":
            continue
        for other in set(parts_imported(path)) - {part}:
            # The slow twins may read input as the fast path does, but share no arithmetic with it.
            is_twin = part == "slow" and path.name != "validation.py"
            borrows = is_twin and other not in ("_typing", "counts")
            if borrows or layer_of(other) <= layer_of(part):
                wrong.append(f"{path.relative_to(SOURCE)} imports {other}")
    assert wrong == []


def test_a_fit_loads_no_heavy_library():
    program = (
        "import sys, overallprior as op;"
        "op.fit([3, 1, 0, 0]).entropy().mean();"
        "print(*{'scipy', 'pandas', 'mpmath', 'matplotlib', 'tqdm', 'dask'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


@pytest.mark.parametrize("name", op.__all__)
def test_a_public_name_resolves_and_is_documented(name):
    assert getattr(op, name).__doc__
