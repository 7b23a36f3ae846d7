"""The layers, the imports and the docstrings."""

import ast
import doctest
import importlib.util
import inspect
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import sklearn_swarm

PACKAGE = Path(sklearn_swarm.__file__).parent
#: A layer may import only those of a lower number. `_utils` is 0.
LAYERS = {
    "optimize": 1,
    "network": 1,
    "encoding": 2,
    "training": 3,
    "selection": 4,
    "inspection": 4,
    "pool": 5,
    "estimators": 6,
    "plot": 7,
    "onnx": 7,
}
PUBLIC = [
    getattr(module, name)
    for module in (sklearn_swarm, sklearn_swarm.optimize)
    for name in module.__all__
    if name != "optimize"
]


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            module = importlib.util.resolve_name(module, package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "path",
    sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}),
    ids=lambda path: path.name,
)
def test_imports_point_down_and_use_no_private_name_of_a_library(path):
    layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for name in imports(path):
        library, _, rest = name.partition(".")
        other = rest.partition(".")[0]
        if library != "sklearn_swarm":
            assert "._" not in name
        elif other in LAYERS and other != layer:
            assert LAYERS[other] < LAYERS.get(layer, 9 * (layer[0] != "_")), name
            assert layer != "plot" or name.split(".")[-1] in sklearn_swarm.__all__, name
        if LAYERS.get(layer) == 1:
            assert library != "sklearn"
            assert not re.search(r"\._(validation|scoring)\.", name)


def test_no_two_classes_share_a_name():
    counts = Counter(
        node.name.lstrip("_")
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in counts.items() if count > 1] == []


def test_importing_the_package_imports_no_extra():
    code = "import sys, sklearn_swarm; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "tqdm", "dask", "skl2onnx", "onnx", "skops"} & set(loaded)


@pytest.mark.parametrize("public", PUBLIC)
def test_docstrings_agree_with_signatures_and_their_examples_run(public):
    described = NumpyDocString(inspect.getdoc(public))["Parameters"]
    names = [re.sub(r"\*", "", parameter.name) for parameter in described]
    assert sorted(names) == sorted(inspect.signature(public).parameters)
    assert "._" not in public.__module__
    examples = doctest.DocTestParser().get_doctest(public.__doc__, {}, "", None, None)
    assert not doctest.DocTestRunner().run(examples).failed
