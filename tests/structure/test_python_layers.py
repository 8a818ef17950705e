"""The parts of python/clary depend on each other in one direction, and no modules form a cycle."""

import ast
import graphlib
import importlib
import re
from collections import Counter

from support import ROOT

PACKAGE = ROOT / "python/clary"

# A part may import only those before it. The modules that are not in a folder stay where they are, since
# pickles and the public objects' `__module__` name them.
LAYERS = [
    *("_core", "_base", "_profile"),
    *("_source", "_request", "_pickling", "_types", "cl", "random", "_library", "_frontend", "_compiler"),
    *("_backends", "_launch", "_simulator", "_verify"),
    *("_program", "_buffer", "_device", "_numpy_protocols", "_array_views", "_array"),
    *("_creation", "_texture", "_kernel", "_canvas"),
    *("_gradients", "_expressions", "_algorithms", "_interop", "numpy", "_differentiate"),
    *("_formats", "_call", "_graph", "__init__", "_check", "_cli", "__main__"),
]

# The imports that point the other way. Each is made inside a function, or only for the type checker.
LATE_IMPORTS = {
    ("_array", "_algorithms"),  # Methods such as `a.sum()` are kernels over arrays.
    ("_numpy_protocols", "_interop.numpy_dispatch"),  # So are the operators.
    ("numpy._ndarray", "numpy"),  # The same for the namespace's class.
    ("numpy._ndarray", "numpy._dispatch"),
    ("numpy._ndarray", "numpy._subscripts"),
    ("_interop.numpy_dispatch", "numpy._ndarray"),  # NumPy's functions on an array that has a gradient.
    ("_array", "_interop.pyopencl"),  # `array.to_pyopencl`
    ("_device", "_interop.pyopencl"),  # `device.to_pyopencl` and `Device.from_pyopencl`
    ("_launch.arguments", "_interop.pyopencl"),  # A PyOpenCL array as an argument.
    ("_backends.opencl", "_verify"),  # CLARY_VERIFY runs its kernels on both backends.
    ("_simulator.memory", "_simulator.views"),  # Records and arrays can hold each other.
    ("_simulator.rewriting.expressions", "_simulator.functions"),  # Only a type.
    ("_buffer", "_device"),  # Only the type of `buffer.device`.
}

MOST_MODULES_IN_A_FOLDER = 22


def name_of(path):
    """The name below `clary`, such as `_base.errors` or `_base`."""
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


TREES = {name_of(path): ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imported_by(node):
    """The modules of Clary that one statement or call imports."""
    match node:
        case ast.Import(names):
            dotted = [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            assert level == 0, "imports are absolute"
            dotted = [f"{module}.{alias.name}" for alias in names]
        case ast.Call(ast.Attribute(_, "import_module"), [ast.Constant(name)]):
            dotted = [name]
        case _:
            dotted = []
    for package, _, name in (each.partition(".") for each in dotted):
        if package == "clary":
            yield name if name in TREES or name == "_core" else name.rpartition(".")[0] or "__init__"


def imports(nodes_of):
    return {(name, other) for name, tree in TREES.items() for n in nodes_of(tree) for other in imported_by(n)}


def layer(name):
    return LAYERS.index(name.partition(".")[0])


def cycle_in(edges):
    sorter = graphlib.TopologicalSorter()
    for module, imported in edges:
        sorter.add(module, imported)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_every_part_has_a_layer():
    assert {name.partition(".")[0] for name in TREES} | {"_core"} == set(LAYERS)


def test_imports_point_one_way():
    assert {(a, b) for a, b in imports(ast.walk) - LATE_IMPORTS if layer(b) > layer(a)} == set()


def test_only_the_late_imports_close_a_cycle():
    assert cycle_in(imports(ast.walk)) != []
    assert cycle_in(imports(ast.walk) - LATE_IMPORTS) == []


def test_the_late_imports_exist_and_are_late():
    assert LATE_IMPORTS <= imports(ast.walk) - imports(lambda tree: tree.body)


def test_folders_are_small_and_say_what_they_are_for():
    for folder, count in Counter(path.parent for path in PACKAGE.rglob("*.py")).items():
        assert count <= MOST_MODULES_IN_A_FOLDER, folder
        assert ast.get_docstring(TREES[name_of(folder / "__init__.py")]), folder


def test_what_the_bindings_import_exists():
    """They name it in strings, so a move would break them only when that line runs."""
    text = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "python/bindings").rglob("*.cpp"))
    found = re.findall(r'import\w*\("(clary[\w.]*)"\)(?:\s*\.attr\("(\w+)"\))?', text)
    assert found
    for module, name in found:
        assert hasattr(importlib.import_module(module), name or "__name__"), module


def test_the_tests_modules_have_names_of_their_own():
    """One process imports them all, each by its bare name."""
    names = Counter(path.name for path in (ROOT / "tests").glob("*/*.py") if path.name != "conftest.py")
    assert [name for name, count in names.items() if count > 1] == []
