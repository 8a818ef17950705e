"""Fixtures for the commands that work on data files."""

import shlex

import pytest

from clary._cli import main

KERNELS_IN_C = """
    kernel void blend(global float* foo, global float* bar, global float* baz) {
        size_t i = get_global_id(0);
        baz[i] = foo[i] + 2 * bar[i];
    }
    kernel void shift(global int* out, global const short* in, int by) {
        size_t i = get_global_id(0) * get_global_size(1) + get_global_id(1);
        out[i] += in[i] + by;
    }
    kernel void turn(global float2* z, float2 by, global float2* out) {
        size_t i = get_global_id(0);
        z[i] = z[i].yx * by;
        out[i] = z[i];
    }
"""

KERNELS_IN_PYTHON = """
    import clary
    from clary import get_global_id

    @clary.kernel
    def square(out, image, scale=1.0):
        y, x = get_global_id(0), get_global_id(1)
        out[y, x] += image[y, x] * image[y, x] * scale

    def put(row, i, value):
        row[i] = value

    @clary.kernel
    def row_sums(sums, table):
        total = 0.0
        for x in range(table.shape[1]):
            total += table[get_global_id(0), x]
        put(sums, get_global_id(0), total)

    @clary.kernel
    def bump(a, by):
        a[get_global_id(0)] += by

    @clary.kernel
    def relax(new, old):
        y, x = get_global_id(0), get_global_id(1)
        if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
            new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4

    @clary.kernel
    def positive(out, image):
        y, x = get_global_id(0), get_global_id(1)
        assert image[y, x] >= 0
        out[y, x] = image[y, x]
"""


class Shell:
    """Runs `clary` in this process, in a folder that holds k.cl and k.py."""

    def __init__(self, folder, capsys):
        self._folder, self._capsys = folder, capsys

    def __call__(self, line):
        return self._succeed(line).out

    def warnings(self, line):
        return self._succeed(line).err

    def _succeed(self, line):
        status = main(shlex.split(line))
        captured = self._capsys.readouterr()
        assert status == 0, captured.err
        return captured

    def fails(self, line, status=1):
        """The message, once it is certain that no file was made or changed."""
        before = self.files()
        assert main(shlex.split(line)) == status
        assert self.files() == before
        return self._capsys.readouterr().err

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self._folder.rglob("*")}


@pytest.fixture
def shell(tmp_path, write, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("k.cl", KERNELS_IN_C)
    write("k.py", KERNELS_IN_PYTHON)
    return Shell(tmp_path, capsys)
