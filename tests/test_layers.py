"""The architecture: imports point one way, and only the Keras parts and the engine use Keras."""

import ast
from pathlib import Path

import pytest

import digit_keras

PACKAGE = Path(digit_keras.__file__).parent
LAYERS = """
    __main__ cli kaggle __init__ notebook notebook_cells notebook_files explain api report plots
    engine numbers network input_pipeline models layers optimizers analysis records data
    config recipes converters lazy environment native_output stopping status files messages errors
"""
FROM_THE_TOP = LAYERS.split()
WITH_KERAS = FROM_THE_TOP[FROM_THE_TOP.index("engine") : FROM_THE_TOP.index("analysis")]
FRAMEWORKS = {"keras", "tensorflow", "jax", "torch"}


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", FROM_THE_TOP)
def test_imports_point_down(layer):
    allowed = FROM_THE_TOP[FROM_THE_TOP.index(layer) :]
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        tree = ast.parse(path.read_bytes())
        for package, *inside in imports(ast.walk(tree)):
            assert package != "digit_keras" or (inside or ["__init__"])[0] in allowed, path
        if layer not in WITH_KERAS:
            where = tree.body if layer == "api" else ast.walk(tree)  # api names Keras's types
            assert FRAMEWORKS.isdisjoint(package for package, *_ in imports(where)), path


def test_every_module_has_a_layer():
    modules = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in modules} == set(FROM_THE_TOP)
