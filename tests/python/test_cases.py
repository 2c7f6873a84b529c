"""Small inputs on which other libraries go wrong. Each answer is that of the dense equivalent.

Those for scatters, groups, gradients and files are with the other tests of each.
"""

import numpy as np
import pytest
import scipy.sparse

import sprat
from grid.samples import BLOCKED, LAYOUTS, check
from reference import BFLOAT16

HUGE = 2**40


def in_layout(x, layout):
    return sprat.sparse(x, layout, blocksize=1 if layout in BLOCKED else None)


def test_a_product_is_sorted_so_what_follows_is_right():
    product = sprat.sparse([[1, 2]]) @ sprat.sparse([[0, 0, 3], [4, 5, 0]])
    check(product * sprat.sparse([[1, 1, 1]]), [[8, 10, 3]], layout="csr")


def test_duplicates_from_scipy_are_added_up_before_a_root():
    x = scipy.sparse.csr_array(([1.0, 2, 3], [1, 1, 0], [0, 2, 3]))
    assert sprat.sqrt(sprat.sparse(x))[0, 1] == sprat.sqrt(x)[0, 1] == np.sqrt(3)


def test_a_sparse_column_broadcasts_over_a_dense_matrix():
    product = sprat.sparse([[2], [5]], "coo") * np.array([[1, 10, 100], [3, 30, 300]])
    check(product, [[2, 20, 200], [15, 150, 1500]], layout="coo")


def test_hybrid_tensors_add():
    a = sprat.csr([0, 1, 2], [1, 0], [[1, 2], [3, 4]])
    b = sprat.csr([0, 1, 2], [0, 0], [[10, 20], [30, 40]], a.shape)
    check(a + b, [[[10, 20], [1, 2]], [[33, 44], [0, 0]]], layout="csr")
    dense, hybrid = np.arange(12).reshape(2, 2, 3), sprat.csr([0, 1, 1], [1], [[1, 2, 3]])
    check(dense + hybrid, [[[0, 1, 2], [4, 6, 8]], [[6, 7, 8], [9, 10, 11]]])


def test_alpha_scales_the_second_operand():
    check(sprat.add(sprat.sparse([[1, 0]]), [[10, 20]], alpha=2), [[21, 40]])


def test_addmm_of_three_csc_matrices():
    c, a, b = np.array([[[1, 0], [0, 2]], [[0, 3], [4, 0]], [[5, 6], [0, 7]]])
    check(sprat.addmm(*(sprat.sparse(x, "csc") for x in (c, a, b))), c + a @ b, layout="csc")


def test_the_sum_of_nothing_has_no_entries():
    total = sprat.reduce_stored(sprat.zeros((2, 5)), "sum", keepdim=True)
    check(total, np.float32([[0]]), layout="csr", stored=[[False]])


def test_beta_of_0_does_not_read_c():
    c, a, b = sprat.sparse([[np.nan]]), sprat.sparse([[2.0]]), sprat.sparse([[3.0]])
    check(sprat.sampled_addmm(c, [[2]], [[3]], beta=0), [[6.0]], layout="csr")
    check(sprat.addmm(c, a, b, beta=0), [[6.0]], layout="csr")
    for start in (c, [[np.nan]]):
        check(sprat.addmm(start, a, [[3]], beta=0), [[6.0]])
        check(sprat.addmm(start, [[2]], b, beta=0), [[6.0]])
    check(sprat.addmm([[np.nan]], a, b, beta=0), [[6.0]])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_thousand_bfloat16_ones_make_a_thousand_by_any_operation(layout):
    ones = np.ones((1, 1000), BFLOAT16)
    a, nothing = in_layout(ones, layout), in_layout(np.ones((1, 1), BFLOAT16), layout)
    for total in [
        a.sum(),
        a.sum(1),
        a.T.sum(0),
        sprat.reduce_stored(a, "sum"),
        sprat.reduce_stored(a.T, "sum", 0),
        sprat.sparse(ones[None], "csr", dense_dim=1).sum(),
        a @ ones[0],
        ones @ a.T,
        a @ a.T,
        sprat.addmm(nothing, a, a.T, beta=0),
        sprat.sampled_addmm(nothing, ones, ones.T, beta=0),
        sprat.matmul_backward(ones, nothing, ones)[0],
        sprat.matmul_backward(ones.T, a.T, ones[:, :1])[1],
        sprat.coo(np.zeros((1, 1000), int), ones[0]),
    ]:
        dense = total.to_dense() if isinstance(total, sprat.SparseTensor) else total
        assert (dense.item(), dense.dtype) == (1000, BFLOAT16)


def test_addmm_rounds_once():
    # 257 + 1 is a bfloat16, but 257 is not, and would round to 256.
    ones = np.ones((1, 257), BFLOAT16)
    a, c = sprat.sparse(ones), sprat.sparse(ones[:, :1])
    for start in (c, c.to_dense()):
        for left, right in [(a, a.T), (a, ones.T), (ones, a.T), (a.to("bsr", 1), ones.T)]:
            assert sprat.addmm(start, left, right)[0, 0] == 258
    assert sprat.sampled_addmm(c, ones, ones.T)[0, 0] == 258


@pytest.mark.parametrize(
    ("values", "mean"), [(np.full(70_000, 0.5, "f2"), 0.5), (np.int8([100] * 2), 100)]
)
def test_a_mean_is_summed_in_a_wide_type(values, mean):
    a = sprat.sparse(values[None])
    by_product = sprat.matmul(a, np.ones_like(values), "mean")
    assert a.mean() == a.T.mean(0) == sprat.reduce_stored(a, "mean") == by_product == mean


def test_infinities_in_a_sparse_maximum():
    a = sprat.csr([0, 1, 3], [0, 0, 1], [-np.inf, np.nan, 2])
    check(sprat.reduce_stored(a, "max", 1).values, [-np.inf, np.nan])
    check(a.max(1), [0, np.nan])


def test_the_gradient_of_a_product_with_a_zero():
    of_a, of_x = sprat.matmul_backward([1.0], sprat.sparse([[1.0, 1, 1]]), [0.0, 3, 4], "prod")
    assert (of_a.values.tolist(), of_x.tolist()) == ([0, 0, 0], [12, 0, 0])


@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
@pytest.mark.parametrize("n", [60_000, 100_000])
def test_a_gradient_is_never_rows_by_columns(n, index_dtype):
    a = sprat.coo(np.array([[0, n - 1], [1, 0]], index_dtype), [2.0, 3.0], (n, n)).to("csr")
    of_a, of_x = sprat.matmul_backward(np.ones(n), a, np.arange(1.0, n + 1))
    assert (of_a.values.tolist(), of_x[:2].tolist(), of_x.sum()) == ([2, 1], [3, 2], 5)


@pytest.mark.parametrize("layout", ["csr", "bsr", "coo"])
def test_arithmetic_on_a_huge_shape_follows_the_entries(layout):
    a = sprat.coo([[0, 1], [5, HUGE - 1]], [2.0, 3.0], (2, HUGE))
    a = a.to(layout, (1, 2) if layout == "bsr" else None)
    check(a @ a.T, [[4.0, 0], [0, 9]], layout=layout)
    outer = (a.T.to("coo") @ a).drop_zeros()
    assert (outer.indices.tolist(), outer.values.tolist()) == ([[5, HUGE - 1]] * 2, [4, 9])
    assert (outer @ outer).values.tolist() == (outer * outer.copy().T).values.tolist() == [16, 81]
    assert (outer + outer[::-1]).nnz == 4
    assert (a * a[:1]).sum(1).tolist() == (a * [[2], [0]]).max(1).tolist() == [4, 0]
    assert sprat.reduce_stored(a, "sum", 0).drop_zeros().indices.tolist() == [[5, HUGE - 1]]
    assert sprat.softmax(a, 0).sum() == (4 if layout == "bsr" else 2)
    assert outer.mean() == 13 / HUGE**2


def test_a_broadcast_product_does_not_broadcast_first():
    n = 1_000_000
    check((sprat.eye(n) * sprat.sparse(np.full((1, n), 2, "f4"))).diagonal(), np.full(n, 2, "f4"))


@pytest.mark.parametrize("inner", [1, 2])
def test_a_product_that_cannot_fit_is_refused(inner):
    tall = sprat.sparse(np.ones((2_000_000, inner), np.float32))
    with pytest.raises(MemoryError, match="cannot allocate"):
        tall @ tall.T


def test_an_out_that_is_the_dense_operand():
    swap, x = sprat.sparse([[0, 1], [1, 0]]), np.array([[1, 2], [3, 4]])
    assert sprat.matmul(swap, x, out=x).tolist() == [[3, 4], [1, 2]]
    assert sprat.matmul(x, swap, out=x).tolist() == [[4, 3], [2, 1]]
    assert sprat.addmm(x, swap, x, out=x).tolist() == [[6, 4], [6, 4]]
    assert sprat.addmm(x[::-1, ::-1], swap, swap, out=x).tolist() == [[5, 6], [4, 7]]


@pytest.mark.parametrize("layout", ["csr", "csc", "bsr"])
def test_more_lines_than_64_bits_can_count_cannot_be_compressed(layout):
    a = sprat.coo([[HUGE - 1, 3], [0, 2], [HUGE - 1, 0], [1, 1]], [1, 2], (HUGE,) * 4)
    with pytest.raises(MemoryError):
        a.to(layout, (1, 1) if layout == "bsr" else None)


def test_a_block_may_have_more_elements_than_64_bits_can_count_if_none_is_stored():
    a = sprat.zeros((HUGE, HUGE), "bsr", blocksize=(HUGE, HUGE))
    assert a.to("coo").nnz == 0
