"""A tensor among Python's operators, and beside NumPy's and SciPy's objects."""

import operator

import numpy as np
import pytest
import scipy.sparse
import torch

import sprat
import sprat.torch as st

DENSE = np.array([[1.5, 0, 2], [2, 0, 0], [2, 0, 0]])


@pytest.fixture(params=["numpy", "torch"])
def a(request):
    return sprat.sparse(DENSE) if request.param == "numpy" else st.sparse(torch.tensor(DENSE))


def test_a_comparison_stores_what_is_true(a):
    assert ((a != 0).sum(), (a == 2).sum(), (a != a.T).sum()) == (4, 3, 2)
    assert ((a != a.T).nnz, (a + a.T != a.T + a).nnz) == (2, 0)
    assert (1.75 < a).to_dense().tolist() == (DENSE > 1.75).tolist()  # noqa: SIM300
    with pytest.raises(ValueError, match=r"eq: this == is true at 0.*compare with != instead"):
        _ = a == a.T


def test_numpy_sums_a_comparison_and_its_ufuncs_compare():
    a = sprat.sparse(DENSE)
    assert np.sum(a != 0) == 4
    assert np.greater(a, 1.75).nnz == np.less(np.float32(1.75), a).nnz == 3
    assert (scipy.sparse.csr_array(DENSE.T) != a).nnz == 2


def test_a_tensor_is_hashed_by_identity_and_equals_no_other_kind_of_object(a):
    assert len({a, a, a.copy()}) == 2
    assert a not in (None, "a", object())
    assert a != "a"


def test_only_a_tensor_of_one_element_is_true_or_false(a):
    with pytest.raises(ValueError, match=r"shape \(3, 3\) is neither true nor false"):
        bool(a)
    assert (bool(a[:1, :1]), bool(a[:1, 1:2])) == (True, False)


def test_astype_copies_unless_it_is_told_not_to(a):
    for options in ({"dtype": a.dtype}, {"index_dtype": "int64"}):
        b = a.astype(**options)
        b *= 2
        assert a.to_dense().tolist() == DENSE.tolist()
    b = a.astype(a.dtype, copy=False)
    b *= 2
    assert a.to_dense().tolist() == (2 * DENSE).tolist()


def test_values_can_be_changed_in_place_and_assigned(a):
    turned = a.T
    a.values *= 2
    assert a.to_dense().tolist() == turned.T.to_dense().tolist() == (2 * DENSE).tolist()
    a.values = -a.values
    assert a.to_dense().tolist() == (-2 * DENSE).tolist()
    assert turned.T.to_dense().tolist() == (2 * DENSE).tolist()


def test_assigned_values_must_fit_the_pattern():
    a = sprat.sparse(DENSE)
    with pytest.raises(ValueError, match=r"must have shape \(4,\), not \(4, 2\)"):
        a.values = np.ones((4, 2))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", [scipy.sparse.diags, lambda d: np.matrix(np.diag(d))])
def test_a_star_that_may_mean_the_matrix_product_is_refused(kind):
    a, scale = sprat.sparse(DENSE), kind([1.0, 2, 3])
    for operation, *operands in [
        (operator.mul, scale, a),
        (operator.mul, a, scale),
        (operator.imul, a, scale),
    ]:
        with pytest.raises(TypeError, match=r"a @ b .* sprat\.mul\(a, b\)"):
            operation(*operands)
    product = scale @ a
    assert sprat.sparse(product).to_dense().tolist() == (DENSE * [[1], [2], [3]]).tolist()
    assert sprat.mul(scale, a).sum() == 1.5


@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_scipys_methods_give_the_result_or_an_error(kind):
    a, theirs = sprat.sparse(DENSE), kind(DENSE)
    for method in (theirs.multiply, theirs.maximum, theirs.minimum, kind):
        with pytest.raises((TypeError, ValueError)):
            method(a)
    rows = scipy.sparse.csr_array(theirs)
    assert rows.dot(a).to_dense().tolist() == (theirs @ a).to_dense().tolist()
    assert rows.dot(a).to_dense().tolist() == (DENSE @ DENSE).tolist()
    assert (rows * a).to_dense().tolist() == (DENSE**2).tolist()


def test_a_result_without_dimensions_is_a_numpy_scalar():
    a = sprat.sparse(DENSE)
    assert round(a.sum(), 2) == 7.5
    row = a[0]
    results = [a.sum(), a.mean(), a.max(), a.min(), sprat.reduce_stored(a, "sum"), a[0, 0]]
    results += [row @ DENSE[0], DENSE[0] @ row, sprat.matmul(row, DENSE[0], "mean")]
    assert {type(result) for result in results} == {np.float64}
    out = np.zeros(())
    a.sum(out=out)
    assert out == 7.5
