"""`sprat` has NumPy's dtypes, and `sprat.torch` has PyTorch's. Each library is the reference."""

import itertools
import operator

import numpy as np
import pytest
import torch

import sprat
import sprat.torch as st
from reference import BFLOAT16, DTYPES

NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BFLOAT16]
DENSE = np.array([[3, 0], [1, 2]])
INDEX = np.array([[1, 0], [1, 1]])
NUMBERS = [True, 3, 0.5, 2j]


def dense(result):
    return result.to_dense() if hasattr(result, "to_dense") else result


def assert_as_numpy(result, expected):
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(dense(result), expected, rtol=2e-3)


def assert_as_torch(result, expected):
    torch.testing.assert_close(dense(result), expected)


def test_integers_keep_their_digits():
    a = sprat.sparse([[123456789, 0]])
    assert (a / 1).values.tolist() == (a * np.float64(1)).values.tolist() == [123456789]
    assert (a * 0.1).values.tolist() == [123456789 * 0.1]
    assert np.sqrt(a).values.tolist() == [np.sqrt(123456789)]
    assert (a @ np.ones(2, np.float32)).tolist() == [123456789]
    assert (a.astype(np.int32) * np.int64(1000)).values.tolist() == [123456789000]


@pytest.mark.parametrize(
    "operation",
    [operator.mul, operator.pow, sprat.maximum, lambda a, n: sprat.add(a, a, alpha=n)],
)
@pytest.mark.parametrize(("dtype", "number"), [("int32", 2**40), ("int8", 128), ("uint8", 256)])
def test_a_number_that_would_wrap_is_an_error(operation, dtype, number):
    a = sprat.sparse(DENSE, dtype=dtype)
    with pytest.raises(OverflowError, match=f"is {number}, which does not fit in {dtype}"):
        operation(a, number)
    assert operation(a, int(np.iinfo(dtype).max)).dtype == dtype


@pytest.mark.parametrize("first", NUMPY_DTYPES, ids=str)
def test_two_arrays_promote_as_in_numpy(first):
    edges = sprat.Edges([0, 1], [0, 1])
    for second in NUMPY_DTYPES:
        x, y = DENSE.astype(first), DENSE.T.astype(second)
        a, b = sprat.sparse(x), sprat.sparse(y)
        for operation in (operator.add, operator.mul, operator.matmul, operator.ne):
            for operands in ((a, b), (a, y), (x, b)):
                assert_as_numpy(operation(*operands), operation(x, y))
        assert_as_numpy(sprat.cat([a, b]), np.concatenate([x, y]))
        assert_as_numpy(sprat.addmm(y, a, y), y + x @ y)
        assert_as_numpy(sprat.propagate(x, edges, weight=y[0]), x * y[0, :, None])
        assert sprat.edge_dot(x, y, edges).dtype == np.result_type(x, y)
        assert sprat.scatter_add(x, 0, INDEX, y).dtype == np.result_type(x, y)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
def test_numbers_and_scalars_promote_as_in_numpy(dtype):
    x = DENSE.astype(dtype)
    a = sprat.sparse(x)
    scalars = [each.type(3) for each in NUMPY_DTYPES]
    for number in [*NUMBERS, *scalars, *map(np.array, scalars)]:
        assert_as_numpy(a * number, x * number)
        assert_as_numpy(number * a, number * x)
        assert_as_numpy(a / number, x / number)
        if not np.iscomplexobj(x * number):
            assert_as_numpy(np.maximum(number, a), np.maximum(number, x))
        if number != 2j and (x * number).dtype != bool:
            assert_as_numpy(a**number, np.power(x, number))
    for function in (np.sqrt, np.log1p, np.sin, np.abs):
        assert_as_numpy(function(a), function(x))


def test_a_comparison_with_a_number_is_as_exact_as_numpys():
    tenths = np.array([[0.1, 0, np.nan]], np.float16)
    large = np.array([[2**53 + 1, 0, 2**53]])
    for x, number in itertools.product(
        (tenths, large, DENSE.astype(np.int8)), (0.1, np.float64(0.1), 2**53, 259)
    ):
        with np.errstate(over="ignore"):
            for operation in (operator.eq, operator.gt, operator.ge):
                assert_as_numpy(operation(sprat.sparse(x), number), operation(x, number))
            assert_as_numpy(number < sprat.sparse(x), number < x)


def test_sums_and_means_of_integers_neither_wrap_nor_round():
    x, index = np.array([[200], [101]], np.uint8), [0, 0]
    assert sprat.aggregate(x, index).tolist() == [[301]]
    assert sprat.aggregate(x, index, "prod").tolist() == [[20200]]
    for mean in (
        sprat.aggregate(x, index, "mean"),
        sprat.matmul(sprat.sparse([[True, True]]), x, "mean"),
        sprat.propagate(x, sprat.Edges([0, 1], index, num_targets=1), "mean"),
        sprat.coo([index], x).coalesce("mean").values,
    ):
        assert_as_numpy(mean, np.array([[150.5]]))


TORCH_DTYPES = [getattr(torch, dtype.name) for dtype in DTYPES]


@pytest.mark.parametrize("first", TORCH_DTYPES, ids=str)
def test_two_tensors_promote_as_in_pytorch(first):
    edges, index = st.Edges([0, 1], [0, 1]), torch.tensor(INDEX)
    for second in TORCH_DTYPES:
        x, y = torch.tensor(DENSE).to(first), torch.tensor(DENSE.T).to(second)
        a, b, dtype = st.sparse(x), st.sparse(y), torch.promote_types(first, second)
        for operands in ((a, b), (a, y), (x, b)):
            for operation in (operator.add, operator.mul, operator.ne):
                assert_as_torch(operation(*operands), operation(x, y))
            assert st.matmul(*operands).dtype == st.addmm(a, *operands).dtype == dtype
        results = [
            st.cat([a, b]),
            st.sampled_addmm(a, y, y),
            st.propagate(x, edges, weight=y[0]),
            st.edge_dot(x, y, edges),
            st.scatter_add(x, 0, index, y),
        ]
        assert {result.dtype for result in results} == {dtype}


@pytest.mark.parametrize("dtype", TORCH_DTYPES, ids=str)
def test_numbers_promote_as_in_pytorch(dtype):
    x = torch.tensor(DENSE).to(dtype)
    a = st.sparse(x)
    for number in NUMBERS[: -1 if dtype is torch.float16 else None]:  # that would be complex32
        assert_as_torch(a * number, x * number)
        assert_as_torch(a / number, x / number)
    for name in ("sqrt", "log1p", "sin"):
        assert_as_torch(getattr(st, name)(a), getattr(torch, name)(x))
