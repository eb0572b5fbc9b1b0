"""A search for a class name finds one class."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for path in (path for tree in ("host", "hdl", "sim") for path in (ROOT / tree).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(str(path.relative_to(ROOT)))
    assert "Model" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
