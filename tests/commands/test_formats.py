"""Data files, read and written with no kernel."""

import sys
import warnings
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from clary._call.values import as_elements
from clary._formats.reading import open_frames, read_array
from clary._formats.tables import TableOptions, read_table
from clary._formats.writing import Contents, PngStyle, check_storable, frame_writer

NAN = np.nan
TABLE = [[1.5, -2000], [3, 0.25]]


def table(folder, text, **options):
    path = folder / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, TableOptions(**options), integers=True).tolist()


def saved(path, data, **style):
    contents = Contents(data.shape, data.dtype)
    check_storable(path, contents, PngStyle(**style))
    with frame_writer(path, contents, PngStyle(**style)) as write:
        write(data)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2000\n3,0.25",
        "\ufeffx,y\r\n1.5,-2000\r\n\r\n3,0.25\r\n\r\n",
        "x,y\r\r\n1.5,-2000\r\r\n3,0.25\r\r\n",
        "#X Y\n0.15D+01 -0.2d+04\n3 25D-2\n",
        "x\ty\n1.5\t-2 000\n3\t0.25\n",
        "1.5\t-2e3\r3\t.25\r",
        "# made by hand, today\n  1.5   -2000\n  3. \t +0.25  \n",
        "Results; final\n\n2theta;I (a.u.)\n1,5;-2.000\n3;0,25\n",
        'sep=;\n"x";"y"\n"1,5";"−2\xa0000"\n"3";"0,25"\n',
        '"a, b",c\n1.5,"-2,000"\n3,0.25\n',
        ",,,\n,x,y,\n,1.5,-2000,\n,3,0.25,\n",
        "1.5, -2000,\n3, 0.25\n",
        "1,5 -2000\n3 0,25\n",
        "länge,µ\n1.5,-2000\n3,0.25\n".encode("cp1252"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    with warnings.catch_warnings(action="error"):
        assert table(tmp_path, text) == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-nan(ind)\n1.#QNAN0\n-1.#INF\n∞\n", [[NAN], [NAN], [-np.inf], [np.inf]]),
        ("x\r\r\n1\r\r\n2\r\r\n", [[1], [2]]),
        ("1 200\t300\n5\t700\n", [[1200, 300], [5, 700]]),
        ("1 000\t3 500\n", [[1000, 3500]]),
        ("0,1\n2,3\n", [[0, 1], [2, 3]]),
        ("Na,K\n1,2\n", [[1, 2]]),
    ],
)
def test_tables_that_leave_no_doubt(tmp_path, text, expected):
    with warnings.catch_warnings(action="error"):
        assert_array_equal(table(tmp_path, text), expected)


@pytest.mark.parametrize(
    ("text", "expected", "message"),
    [
        ("1,2,3\n4,,6\n", [[1, 2, 3], [4, NAN, 6]], "NaN, the first at line 2, column 2"),
        ("a\tb\tc\n\t1\t\n\t2\t\n", [[NAN, 1, NAN], [NAN, 2, NAN]], "line 2, column 1"),
        ("x,y\n1,2\n,\n3,4\n", [[1, 2], [NAN, NAN], [3, 4]], "line 3, column 1"),
        ('a\n1\n""\n', [[1], [NAN]], "line 3, column 1"),
        ("x\n1\n\n3\n", [[1], [3]], "skipped, the first at line 3"),
        ("x;y\n1;2\n;\n", [[1, 2]], "skipped, the first at line 3"),
        ("100 200\t300\n500 600\t700\n", [[100, 200, 300], [500, 600, 700]], "If spaces mark thousands"),
        ("OVERLOAD\n1\n", [[1]], "line 1 is skipped as a heading"),
        ("lost,lost\n1,2\n", [[1, 2]], "line 1 is skipped as a heading"),
        ("0,1\n0.5,2.0\n", [[0, 1], [0.5, 2]], "may only number the columns"),
    ],
)
def test_tables_that_read_with_a_warning(tmp_path, text, expected, message):
    with pytest.warns(UserWarning, match=f"table.csv.*{message}"):
        assert_array_equal(table(tmp_path, text), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("x,y\n", "no rows of numbers"),
        ("1,2\n3\n", "line 2 has 1 values, and line 1 has 2"),
        ("Err:502,lost\n1,2\n", "line 1, column 1: 'Err:502' is not a number"),
        ("#NV\n1\n", "line 1, column 1"),
        ("1\n#¡VALOR!\n", "line 2, column 1"),
        ("<NA>,n.a.\n1,2\n", "line 1, column 1"),
        (",0,1\n0,5,6\n1,7,8\n", "Set header-rows to 1 if it is a heading"),
        ("1,5 200,5\n", "'5 200' may be one number or part of two"),
        ("1,2\nTotal,3\n", "line 2, column 1: 'Total' is not a number"),
        ("#N/A,#DIV/0!\n1,2\n", "line 1, column 1"),
        ("1O\n2\n", "'1O' is not a number"),
        ("1_0,2\n", "not a number"),
        ("x,2024\n1,2\n", "set header-rows to 1"),
        (",x\n0,5\n1,6\n", "no heading for the first column"),
        ("x\n1,5\n2,5\n", "decimal marks"),
        ("1,234;5\n", "'1,234' may be for decimals or thousands"),
        ("1.234;5\n", "'1.234' may be for decimals or thousands"),
        ("1,5;2.5\n", "'2.5' does not have ','"),
        ("1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_doubtful_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match="table.csv") as caught:
        table(tmp_path, text)
    assert message in str(caught.value)


def test_options_settle_the_doubts(tmp_path):
    assert table(tmp_path, "1,234;5\n", decimal=",") == [[1.234, 5]]
    assert table(tmp_path, "1,234;5\n", decimal=".") == [[1234, 5]]
    assert table(tmp_path, "x\n1,5\n2,5\n", decimal=",") == [[1.5], [2.5]]
    assert table(tmp_path, "0,1\n5,6\n", header_rows=1) == [[5, 6]]


def test_a_stream_says_when_a_tables_integer_is_rounded(tmp_path):
    (tmp_path / "a.csv").write_text(f"{2**53 + 1},0.5")
    with pytest.warns(UserWarning, match=f"{2**53 + 1} is rounded"):
        assert open_frames(tmp_path / "a.csv", None, TableOptions()).dtype == np.float64


def test_large_integers_are_exact(tmp_path):
    assert table(tmp_path, f"{2**53 + 1},-1\n") == [[2**53 + 1, -1]]
    assert table(tmp_path, f"{2**64 - 1}\n") == [[2**64 - 1]]


@given(
    data=arrays(st.sampled_from(["f4", "f8", "i8", "u1"]), array_shapes(min_dims=2, max_dims=2)),
    suffix=st.sampled_from([".csv", ".tsv", ".txt", ".npy", ".bin", ".TIF"]),
)
def test_what_is_written_reads_back(tmp_path, data, suffix):
    back = read_array(saved(tmp_path / f"data{suffix}", data), data.dtype, TableOptions())
    assert_array_equal(as_elements(back, data.dtype), data.ravel() if suffix == ".bin" else data, strict=True)


@pytest.mark.filterwarnings("ignore:.*table.csv")
@given(st.text('0123456789.,;\t \n\r"-e#x\ufeff'))
def test_any_text_is_a_table_or_a_message(tmp_path, text):
    try:
        assert np.ndim(table(tmp_path, text)) == 2
    except ValueError as error:
        assert any(word in str(error) for word in ("line", "no rows", "Set decimal"))


@pytest.mark.parametrize(
    ("data", "rescale", "expected"),
    [
        (np.uint16([[1, 2]]), True, np.uint16([[1, 2]])),
        (np.int32([[1, 200]]), True, np.uint8([[1, 200]])),
        (np.int32([[1, 300]]), True, np.uint16([[1, 300]])),
        (np.float32([[-1, 0, 4, np.nan, np.inf]]), True, np.uint8([[0, 51, 255, 0, 255]])),
        (np.float32([[-1, 1.6, 400]]), False, np.uint8([[0, 2, 255]])),
        (np.complex64([[3 + 4j, -1]]), False, np.uint8([[5, 1]])),
        (np.uint8([[[1, 2, 3]]]), True, np.uint8([[[1, 2, 3]]])),
    ],
)
def test_png_levels(tmp_path, data, rescale, expected):
    path = saved(tmp_path / "a.png", data, rescale=rescale)
    assert_array_equal(imageio.imread(path), expected, strict=True)
    assert_array_equal(read_array(path, None, TableOptions()), expected, strict=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("frames", [2, 3, 5])
@pytest.mark.parametrize(
    "how", [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"imagej": True, "truncate": True}]
)
def test_tiff_stacks(tmp_path, frames, how):
    stack = np.arange(frames * 30, dtype=np.uint16).reshape(frames, 5, 6)
    tifffile.imwrite(tmp_path / "a.tif", stack, **how)
    assert_array_equal(read_array(tmp_path / "a.tif", None, TableOptions()), stack)


@pytest.mark.parametrize("suffix", [".npy", ".tif", ".png"])
@pytest.mark.parametrize("kept", [0, 20, 300])
def test_truncated_files_are_named(tmp_path, suffix, kept):
    path = saved(tmp_path / f"cut{suffix}", np.random.default_rng(0).integers(0, 255, (40, 40), np.uint8))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match="cut.* cannot be read"):
        read_array(path, None, TableOptions())


@pytest.mark.parametrize(
    ("data", "dtype"),
    [([1.5], "i4"), ([-1], "u8"), ([256], "u1"), ([np.nan], "i8"), ([1e39], "f4"), ([1j], "f8"), ([2], "?")],
)
def test_conversions_that_lose_data_are_refused(data, dtype):
    with pytest.raises(ValueError, match=np.dtype(dtype).name):
        as_elements(np.array(data), np.dtype(dtype))


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(ModuleNotFoundError, match=r"clary\[images\]"):
        check_storable(Path("a.tif"), Contents((2, 2), np.dtype("f4")), PngStyle())
