"""The folders of C++ include each other in one direction."""

import re
from collections import Counter

import pytest

from support import ROOT


def under(folder, names):
    return [f"{folder}/{name}" for name in names.split()]


# A layer is a folder or a file. Each may include only those before it in its list.
COMMON = ["manifest", *under("transpiler", "base syntax request.hpp notes.hpp reverse_plan.hpp ir")]
SEMA = under("transpiler/sema", "state values arrays access builtins walk")
BACK_END = under(
    "transpiler",
    "analysis passes/simplify passes/ranges passes/widen passes/teams passes/inspector.hpp "
    "passes/schedule passes/derivatives passes/adjoints passes/gathers passes emit",
)
RUNTIME = under("runtime", "support opencl c_source formats fusion queue device launch programs native")
ORDERS = [
    [*COMMON, *SEMA, "transpiler"],
    [*COMMON, *BACK_END, "transpiler"],  # Typing and the back end meet only in transpile.cpp.
    ["manifest", *RUNTIME],
]
LAYERS = {layer for order in ORDERS for layer in order}
MOST_UNITS_IN_A_FOLDER = 24

SOURCES = [
    path.relative_to(ROOT)
    for top in ("manifest", "transpiler", "runtime")
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".cpp", ".hpp", ".h")
]


def layer_of(name):
    if name.startswith(("clary/", "runtime/native/")):  # The installed headers name each other as users do.
        return "runtime/native"
    return name if name in LAYERS else name.rpartition("/")[0]


def may_include(layer, other):
    return any(other in order[: order.index(layer) + 1] for order in ORDERS if layer in order)


def test_every_folder_has_a_layer():
    assert {layer_of(path.as_posix()) for path in SOURCES} <= LAYERS


@pytest.mark.parametrize("layer", sorted(LAYERS))
def test_includes_point_one_way(layer):
    upward = [
        (str(path), name)
        for path in SOURCES
        if layer_of(path.as_posix()) == layer
        for name in re.findall(r'^#include "(.*)"', (ROOT / path).read_text(encoding="utf-8"), re.MULTILINE)
        if not may_include(layer, layer_of(name))
    ]
    assert upward == []


def test_the_transpiler_and_the_runtime_share_only_the_manifest():
    def reached_from(top):
        return {b for a in LAYERS for b in LAYERS if a.startswith(top) and may_include(a, b)}

    assert reached_from("transpiler") & reached_from("runtime") == {"manifest"}


def test_folders_are_small():
    units = Counter(unit.parent for unit in {path.with_suffix("") for path in SOURCES})
    assert {folder: count for folder, count in units.items() if count > MOST_UNITS_IN_A_FOLDER} == {}


def test_folders_say_what_they_are_for():
    for name in LAYERS - {"manifest", *SEMA}:
        assert (ROOT / name).is_file() or (ROOT / name / "README.md").exists(), name
