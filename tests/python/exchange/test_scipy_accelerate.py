"""`sprat.scipy.accelerate()`, against stock SciPy."""

import operator
import pickle

import numpy as np
import pytest
import scipy.sparse
import threadpoolctl
from hypothesis import given, settings, strategies as some

import sprat
import sprat.scipy

CLASSES = ["csr_array", "csc_array", "csr_matrix", "csc_matrix"]
FORMS = ["canonical", "unsorted", "repeated", "not finite"]
DTYPES = ["float64", "float32", "float64", "int32", "int64", "uint32", "int8", "bool", "complex64"]


def matrix(rng, shape, kind="csr_array", form="canonical", dtype="float64", index="int32"):
    """Its values are small whole numbers, zeros too, so every order of a sum gives the same."""
    count, extent = shape if "csr" in kind else shape[::-1]
    lines = [
        rng.choice(extent, length, replace=form == "repeated")
        for length in rng.integers(0, extent + 1, count) // rng.integers(1, 4, count)
    ]
    lines = lines if form in ("unsorted", "repeated") else map(np.sort, lines)
    indptr = np.cumsum([0, *map(len, lines := list(lines))])
    values = rng.integers(-2, 4, indptr[-1]).astype(dtype)
    if form == "not finite" and values.dtype.kind == "f":
        values[::3] = rng.choice([np.inf, -np.inf, np.nan], len(values[::3]))
    a = getattr(scipy.sparse, kind)((values, np.concatenate(lines), indptr), shape)
    a.indptr, a.indices = a.indptr.astype(index), a.indices.astype(index)
    return a


def numbers(rng, *shape, dtype="float64"):
    return rng.integers(-2, 4, shape).astype(dtype)


def in_place(name):
    def call(a, *_):
        getattr(a, name)()
        assert scipy.sparse.csr_array((a.data, a.indices, a.indptr)).has_sorted_indices
        return a

    return call


def shuffled(a, rng):
    listed = a.tocoo()
    order = rng.permutation(listed.nnz)
    return type(listed)((listed.data[order], [x[order] for x in listed.coords]), a.shape)


# Each takes two matrices of one shape, and a generator.
CALLS = {
    "@ vector": lambda a, b, rng: a @ numbers(rng, a.shape[1], dtype=b.dtype),
    "vector @": lambda a, b, rng: numbers(rng, 2 * a.shape[0], dtype=b.dtype)[::2] @ a,
    "@ column": lambda a, b, rng: a.dot(numbers(rng, a.shape[1], 1)),
    "@ dense": lambda a, b, rng: a @ numbers(rng, a.shape[1], 9, dtype=b.dtype),
    "@ narrow": lambda a, b, rng: a @ numbers(rng, 3, a.shape[1], dtype=b.dtype).T,
    "dense @": lambda a, b, rng: numbers(rng, 11, a.shape[0], dtype=b.dtype) @ a,
    "@ list": lambda a, b, rng: a @ numbers(rng, a.shape[1]).tolist(),
    "@ sparse": lambda a, b, rng: a @ b.T,
    "coo @ sparse": lambda a, b, rng: a.T.tocoo() @ b,
    "@ thin": lambda a, b, rng: a @ b[:1].T,
    "+": lambda a, b, rng: a + b,
    "+ itself": lambda a, b, rng: a + a,
    "-": lambda a, b, rng: a - b,
    "multiply": lambda a, b, rng: a.multiply(b),
    "maximum": lambda a, b, rng: a.maximum(b),
    "minimum": lambda a, b, rng: a.minimum(b),
    "!=": lambda a, b, rng: a != b,
    "sum of rows": lambda a, b, rng: a.sum(axis=-1),
    "sum of columns": lambda a, b, rng: a.sum(0),
    "sum": lambda a, b, rng: a.sum(),
    "rows": lambda a, b, rng: a[rng.integers(-a.shape[0], a.shape[0], 12)],
    "columns": lambda a, b, rng: a[:, rng.random(a.shape[1]) < 0.7],
    "tocsr": lambda a, b, rng: a.tocsr(copy=True),
    "tocsc": lambda a, b, rng: a.asformat("csc", copy=True),
    "coo tocsr": lambda a, b, rng: shuffled(a, rng).tocsr(),
    "coo tocsc": lambda a, b, rng: shuffled(a, rng).tocsc(),
    "sort_indices": in_place("sort_indices"),
    "sum_duplicates": in_place("sum_duplicates"),
}


def facts(result, is_narrow):
    """All that a program may rely on. That leaves out the order within a product's lines."""
    if not scipy.sparse.issparse(result):
        return type(result), result.dtype, result.flags.c_contiguous, np.array(result)
    parts = result.indptr, result.indices, result.data
    assert all(part.flags.writeable for part in parts)
    ends = result.tocoo().coords
    counts = np.histogram2d(*ends, [np.arange(size + 1) for size in result.shape])[0]
    # A matrix narrows int64 indices if all of them fit, and SciPy looks at unwritten ones too.
    settled = parts if is_narrow or isinstance(result, scipy.sparse.sparray) else parts[2:]
    return type(result), [x.dtype for x in settled], counts, result.toarray()


def outcome(call, operands, seed):
    a, b = pickle.loads(pickle.dumps(operands))
    try:
        with np.errstate(invalid="ignore"):
            result = call(a, b, np.random.default_rng(seed))
    except ValueError as error:
        return str(error)
    if scipy.sparse.issparse(result) and result is not a:
        for name in ("indptr", "indices", "data"):
            assert not any(
                np.shares_memory(getattr(result, name), getattr(x, name)) for x in (a, b)
            )
    return facts(result, all(x.indices.itemsize == 4 for x in operands))


forms = some.tuples(*map(some.sampled_from, (CLASSES, FORMS, DTYPES, ["int32", "int64"])))


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=60)
@given(some.integers(0, 2**32), forms, forms, some.integers(1, 2))
def test_a_call_gives_what_it_gave(name, seed, first, second, threads):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 12, 2).tolist())
    operands = matrix(rng, shape, *first), matrix(rng, shape, *second)
    expected = outcome(CALLS[name], operands, seed)
    sprat.set_num_threads(threads**2)
    with sprat.scipy.accelerate():
        found = outcome(CALLS[name], operands, seed)
    np.testing.assert_equal(found, expected)


def large(kind="csr_array", form="canonical", seed=0):
    return matrix(np.random.default_rng(seed), (700, 600), kind, form)


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize(
    ("name", "form", "label"),
    [
        *(
            (name, form, label)
            for form in ("canonical", "repeated")
            for name, label in {
                "@ vector": "@ vector",
                "vector @": "@ vector",
                "@ dense": "@ dense",
                "dense @": "@ dense",
                "@ sparse": "@ sparse",
                "coo tocsr": "coo tocsr",
                "coo tocsc": "coo tocsc",
            }.items()
        ),
        *((name, "canonical", "elementwise") for name in ("+", "+ itself", "multiply", "maximum")),
        ("sum_duplicates", "repeated", "sort_indices"),
    ],
)
def test_a_large_call_is_taken(kind, name, form, label):
    sprat.set_num_threads(2)
    operands = large(kind, form), large(kind, form, 1)
    expected = outcome(CALLS[name], operands, 0)
    with sprat.scipy.accelerate() as report:
        np.testing.assert_equal(outcome(CALLS[name], operands, 0), expected)
    assert any(label in taken for taken in report.taken)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("label", "call"),
    [
        ("csr tocsc", lambda a: a.tocsc()),
        ("csc tocsr", lambda a: a.T.tocsr()),
        ("csr indexing", lambda a: a[np.arange(1400)[::-1] // 2]),
        ("csc indexing", lambda a: a.T[:, np.arange(700)[::-1]]),
    ],
)
def test_entries_are_moved_to_the_very_places_that_scipy_gives_them(label, call, dtype):
    sprat.set_num_threads(2)
    a = large(form="repeated")
    a.data = np.arange(a.nnz, dtype=dtype)
    with sprat.scipy.accelerate() as report:
        found = call(a)
    assert report.taken == {label: 1}
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(found, name), getattr(call(a), name), strict=True)


@pytest.mark.parametrize("kind", CLASSES[:2])
def test_spare_room_after_the_entries_is_not_read(kind):
    sprat.set_num_threads(2)
    a, x = large(kind), numbers(np.random.default_rng(1), 600, 16)
    dense = a.toarray()
    a.indices, a.data = np.append(a.indices, np.int32([-5, 10**6])), np.append(a.data, [1, 1])
    with sprat.scipy.accelerate() as report:
        np.testing.assert_array_equal(a @ x, dense @ x)
        np.testing.assert_array_equal(a @ x[:, 0], dense @ x[:, 0])
        np.testing.assert_array_equal((a + a).toarray(), 2 * dense)
    assert report.taken.total() == 3


def test_a_program_may_change_a_matrix_between_calls():
    a, x = large("csc_array"), numbers(np.random.default_rng(1), 600, 16)
    with sprat.scipy.accelerate() as report:
        for step in range(5):
            np.testing.assert_array_equal(a @ x, a.toarray() @ x)
            a.data[step] += 1
            a.indices[step + 1] += step // 2
    assert report.taken == {"csc @ dense": 5}


def test_the_bits_do_not_depend_on_the_threads():
    a = large(form="unsorted")
    a.data = np.random.default_rng(0).standard_normal(a.nnz)
    found = set()
    with sprat.scipy.accelerate():
        for threads in (1, 2, 7):
            sprat.set_num_threads(threads)
            results = a @ a.data[:600], a.data[:700] @ a, a.sum(1), ((a @ a.T) @ a).data
            found.add(b"".join(x.tobytes() for x in results))
    assert len(found) == 1


def test_a_limit_on_openmp_is_respected():
    a = large()
    sprat.set_num_threads(2)
    with sprat.scipy.accelerate() as report, threadpoolctl.threadpool_limits(1):
        a.tocsc()
    assert report.fell_back == {("csr tocsc", "one thread"): 1}


@pytest.mark.parametrize(
    ("array", "place", "value"),
    [("indptr", 5, 2**30), ("indices", 5, 2**30), ("indices", -1, 600), ("indices", 70_000, -1)],
)
@pytest.mark.parametrize(
    "call",
    [
        lambda a: a @ np.ones(600),
        lambda a: np.ones(700) @ a,
        lambda a: np.ones((9, 700)) @ a,
        lambda a: large().T.tocsr() @ a,
        operator.methodcaller("tocsc"),
    ],
)
def test_an_index_that_would_crash_scipy_is_an_error(call, array, place, value):
    sprat.set_num_threads(2)
    a = large()
    getattr(a, array)[place] = value
    with sprat.scipy.accelerate(), pytest.raises((IndexError, ValueError), match=array):
        call(a)


def test_selection_and_sorting_check_the_offsets():
    sprat.set_num_threads(2)
    a = large(form="unsorted")
    a.indptr[5], a.has_sorted_indices = 2**30, False
    with sprat.scipy.accelerate():
        with pytest.raises(ValueError, match="indptr gives line 4 entries that are not there"):
            a[np.arange(700)]
        with pytest.raises(ValueError, match="indptr"):
            a.sort_indices()


def test_a_matrix_that_is_mapped_from_a_file_is_multiplied(tmp_path):
    a = large()
    expected = a @ np.ones(600)
    for name in ("indptr", "indices", "data"):
        np.save(tmp_path / name, getattr(a, name))
        setattr(a, name, np.load(tmp_path / f"{name}.npy", mmap_mode="r"))
    with sprat.scipy.accelerate() as report:
        np.testing.assert_array_equal(a @ np.ones(600), expected, strict=True)
    assert report.taken == {"csr @ vector": 1}


def test_a_replaced_method_is_pickled_and_takes_a_sibling():
    with sprat.scipy.accelerate():
        method = pickle.loads(pickle.dumps(scipy.sparse.csr_matrix.sum))
        assert method(scipy.sparse.csc_matrix([[1, 2]]), axis=1).tolist() == [[3]]


@pytest.mark.both_sides
def test_a_long_line_is_summed_with_scipys_digits():
    a = scipy.sparse.csr_array(np.full((1, 2**22), 0.1, np.float32))
    with sprat.scipy.accelerate():
        np.testing.assert_allclose(a.sum(1), 2**22 / 10, rtol=1e-6)


def test_a_result_may_be_locked_and_unlocked():
    sprat.set_num_threads(2)
    with sprat.scipy.accelerate():
        found = large().tocsc()
    found.indptr.setflags(write=False)
    found.indptr.setflags(write=True)
    assert found.indptr.flags.writeable


def test_restore_leaves_nothing_behind():
    def members():
        return [dict(vars(getattr(scipy.sparse, name))) for name in (*CLASSES, "coo_array")]

    before = members()
    sprat.scipy.accelerate()
    try:
        with sprat.scipy.accelerate():
            pass
        assert members() != before
    finally:
        sprat.scipy.restore()
    assert members() == before
    large() @ np.ones(600)
    assert str(sprat.scipy.report()) == "no calls yet"


def test_a_method_that_scipy_has_changed_is_left_alone(monkeypatch):
    monkeypatch.setattr(scipy.sparse.csr_array, "tocsc", lambda self, how=0: "its own")
    with sprat.scipy.accelerate() as report:
        assert large().tocsc() == "its own"
    assert str(report).split(None, 1) == ["0", "csr tocsc: as before (not known in this SciPy)"]
