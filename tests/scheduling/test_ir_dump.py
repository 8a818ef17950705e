"""CLARY_DUMP_IR."""

import numpy as np
import pytest

import clary
from clary import get_global_id


def doubled(value):
    return 2 * value


def double(out):
    i = get_global_id(0)
    out[i] = doubled(out[i])


def test_a_launch_leaves_a_numbered_file_for_each_pass(tmp_path, monkeypatch):
    folder = tmp_path / "not" / "there"
    monkeypatch.setenv("CLARY_DUMP_IR", str(folder))
    out = clary.ones(100, np.float32)
    clary.kernel(double)[100](out)
    assert (out.numpy() == 2).all()

    paths = sorted(folder.iterdir())
    numbers, names = zip(*(path.stem.split(".", 1) for path in paths), strict=True)
    assert [int(number) - int(numbers[0]) for number in numbers] == list(range(len(paths)))
    assert names[:2] == ("double.typing", "double.inline-calls")
    texts = {name: path.read_text() for name, path in zip(names, paths, strict=True)}
    assert "def doubled(" in texts["double.typing"] and "doubled(" not in texts["double.inline-calls"]
    assert "check " in texts["double.general.finish-checks"]
    assert "check " not in texts["double.wide.finish-checks"]


def test_the_plain_form_is_dumped_too(tmp_path, monkeypatch):
    monkeypatch.setenv("CLARY_DUMP_IR", str(tmp_path))
    clary.kernel(double).source(np.ones(4, np.float32))
    assert {path.stem.split(".", 1)[1] for path in tmp_path.glob("*.typing.ir")} == {
        "double.plain.typing",
        "doubled.plain.typing",
    }


def test_a_folder_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "taken").touch()
    monkeypatch.setenv("CLARY_DUMP_IR", str(tmp_path / "taken"))
    with pytest.raises(OSError, match="taken"):
        clary.kernel(double).source(np.ones(4, np.float32))
