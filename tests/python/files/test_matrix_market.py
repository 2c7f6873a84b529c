import gzip
import io
import re

import numpy as np
import pytest
import scipy.io

import sprat
from reference import data_files

REAL = "%%MatrixMarket matrix coordinate real general/"
CLEAN = REAL + "% a comment/2 3 3/1 1 1.5/2 3 -2/1 2 4e2/"
ZIPPED = gzip.compress(CLEAN.replace("/", "\n").encode(), mtime=0)
MATRIX = [[1.5, 400, 0], [0, 0, -2]]


def banner(words):
    return f"%%MatrixMarket {words}/"


def dense(loaded):
    return loaded if isinstance(loaded, np.ndarray) else loaded.to_dense()


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.upper(),
        CLEAN.replace("/", "\r/"),
        CLEAN.replace("/", "\r"),
        CLEAN.replace("/", " // % note/  "),
        CLEAN.replace(" ", "\t"),
        CLEAN.rstrip("/") + " ",
        CLEAN.replace("1.5", "+1.5").replace("4e2", "4.0D+02"),
        ZIPPED,
        CLEAN.replace("/", "\n").encode("utf-16"),
    ],
    ids=range(11),
)
def test_odd_forms_read_as_the_clean_file(load, contents):
    a = load(contents)
    assert (a.layout, a.dtype, a.index_dtype) == ("csr", np.float64, np.int32)
    assert a.to_dense().tolist() == MATRIX


@pytest.mark.parametrize(
    ("words", "body", "expected"),
    [
        ("matrix coordinate real general", "1 1 2/1 1 1/1 1 2.5", np.array([[3.5]])),
        ("matrix coordinate real general", "1 2 2/1 1 -1e999/1 2 1e-999", np.array([[-np.inf, 0]])),
        ("matrix coordinate real general", "0 2 0", np.zeros((0, 2))),
        ("matrix coordinate integer general", f"1 1 1/1 1 {2**63 - 1}", np.array([[2**63 - 1]])),
        ("matrix coordinate pattern symmetric", "2 2 2/1 1/2 1", np.float32([[1, 1], [1, 0]])),
        ("matrix coordinate integer symmetric", "2 2 1/1 2 7", np.array([[0, 7], [7, 0]])),
        ("matrix coordinate integer skew-symmetric", "2 2 1/2 1 7", np.array([[0, -7], [7, 0]])),
        ("matrix coordinate complex hermitian", "2 2 1/2 1 0 2", np.array([[0, -2j], [2j, 0]])),
        ("vector coordinate real general", "3 1/2 5", np.array([0.0, 5, 0])),
        ("vector array integer general", "2/4/5", np.array([4, 5])),
        ("matrix array integer general", "2 3/1/2/3/4/5/6", np.array([[1, 3, 5], [2, 4, 6]])),
        ("matrix array integer symmetric", "2 2/1/2/3", np.array([[1, 2], [2, 3]])),
        ("matrix array real skew-symmetric", "2 2/2", np.array([[0.0, -2], [2, 0]])),
    ],
)
def test_every_kind_of_file(load, words, body, expected):
    loaded = load(banner(words) + body)
    assert isinstance(loaded, np.ndarray) == ("array" in words)
    np.testing.assert_array_equal(dense(loaded), expected, strict=True)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_the_layout_and_dtype_can_be_chosen(load, layout):
    a = load(CLEAN, layout=layout, dtype=np.float16, format="mtx")
    assert (a.layout, a.dtype, a.is_coalesced) == (layout, np.float16, True)
    assert a.to_dense().tolist() == MATRIX


@pytest.mark.parametrize(
    ("field", "value", "dtype"),
    [
        ("complex", "1 2", "float32"),
        ("integer", "300", "int8"),
        ("real", "0.5", "int64"),
        ("real", "1e300", "float32"),
    ],
)
def test_a_dtype_that_cannot_hold_the_values_is_refused(load, field, value, dtype):
    with pytest.raises(TypeError, match=f"values that {dtype} cannot hold"):
        load(banner(f"matrix coordinate {field} general") + f"1 1 1/1 1 {value}", dtype=dtype)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "line 1: the file is empty"),
        ("1 2/3 4/", "line 1: a Matrix Market file starts with"),
        (banner("matrix coordinate quaternion general"), "line 1: the field 'quaternion' is not"),
        (REAL, "truncated"),
        (REAL + "2 -2 0/", "line 2: the column count -2 is negative"),
        (REAL + "2 2 2/1 1 1.5/2 2 1.25e", "line 4: the value '1.25e' is not a number"),
        (REAL + "2 2 1/1 1 1,5/", "line 3: the value '1,5' is not a number; the decimal mark"),
        (REAL + "2 2 1/1 1 1.5abc/", "line 3: the value '1.5abc' is not a number"),
        (REAL + "2 2 1/1 1 +-1/", "line 3: the value '+-1' is not a number"),
        (REAL + "2 2 1/1 1 1.5 7/", "line 3: unexpected '7' after the entry"),
        (REAL + "2 2 1/1 1/", "line 3: the line ends before the value"),
        (REAL + "2 2 1/0 1 1/", "line 3: the row 0 is not from 1 to 2"),
        (REAL + "2 2 1/1 3 1/", "line 3: the column 3 is not from 1 to 2"),
        (REAL + "2 2 1/1 1 1/2 2 1/", "line 4: more entries than the 1 in the header"),
        (REAL + f"2 2 {10**12}/1 1 1/", "truncated: the file ends after 1 of 1000000000000"),
        (banner("matrix array real general") + f"{10**10} {10**10}/1/", "truncated"),
        (banner("matrix coordinate integer general") + "1 1 1/1 1 2.9", "'2.9' is not an integer"),
        (banner("matrix coordinate real symmetric") + "2 3 0", "must be square"),
        (
            banner("matrix coordinate real symmetric") + "2 2 2/2 1 1/1 2 1",
            "both (2, 1) and (1, 2)",
        ),
        (REAL + "%" * 2**21, "line 2: the line is longer than"),
        (REAL + f"{10**9} 1 1/1 1 1/", "would need 1000000000 offsets; set layout to coo"),
        (b"\x00\xff\xfe binary", r"starts with '\x00\xff\xfe binary"),
        (ZIPPED[:-6], "the gzip data is truncated"),
        (ZIPPED[:-8] + bytes(8), "gzip data is corrupt"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_line_and_cause(load, contents, message):
    with pytest.raises(ValueError, match=f"^load: .*file.*{re.escape(message)}"):
        load(contents, format="mtx")


def test_a_file_that_cannot_be_opened_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        sprat.load(tmp_path / "missing.mtx")
    with pytest.raises(IsADirectoryError):
        sprat.load(tmp_path)


def test_a_file_larger_than_the_buffer_reads_back_to_the_same_bits(load):
    values = np.random.default_rng(0).standard_normal(100_000)
    lines = "".join(f"{i + 1} 1 {value!r}\r/" for i, value in enumerate(values.tolist()))
    assert load(f"{REAL}100000 1 100000/{lines}").values.tobytes() == values.tobytes()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("end", ["/", "\r/", "\r"])
def test_an_error_far_into_a_file_has_its_line(load, threads, end):
    sprat.set_num_threads(threads)
    lines = f"1 1 1.25{end}% a note{end}" * 150_000
    with pytest.raises(ValueError, match="line 300003: the row 3 "):
        load(f"{REAL}2 2 300002/{lines}3 1 1/{lines}x")
    with pytest.raises(ValueError, match="line 280003: more entries than the 140000"):
        load(f"{REAL}2 2 140000/{lines}")


@pytest.mark.parametrize("path", data_files("formats/*/symmetry*/*_general.mtx"))
def test_a_public_sample_with_symmetry_equals_its_general_twin(path):
    twin = path.with_name(path.name.replace("_general", ""))
    np.testing.assert_array_equal(dense(sprat.load(twin)), dense(sprat.load(path)))


@pytest.mark.parametrize("path", data_files("formats/**/*.mtx*"))
def test_the_public_format_samples(path):
    if path.parent.name == "invalid":
        with pytest.raises(ValueError, match=r"line \d+: "):
            sprat.load(path)
        return
    loaded = dense(sprat.load(path))
    if loaded.ndim == 2 and path.parent.name not in ("permissive", "overflow"):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            expected = scipy.io.mmread(io.StringIO(file.read()))
        np.testing.assert_array_equal(loaded, getattr(expected, "toarray", lambda: expected)())
