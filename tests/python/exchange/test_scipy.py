"""SciPy's solvers on sprat's operators, and SciPy's matrices as sprat's operands."""

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse import linalg

import sprat


def random_matrix(shape, dtype):
    return scipy.sparse.random_array(shape, density=0.2, dtype=dtype, rng=np.random.default_rng(0))


@pytest.mark.parametrize("given", [lambda a: a, sprat.SparseTensor.as_operator])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_the_solvers_take_a_tensor_or_its_operator(layout, dtype, given):
    tall = random_matrix((40, 25), dtype).toarray()
    definite, b = tall.conj().T @ tall + np.eye(25), np.arange(40.0)
    square, oblong = (given(sprat.sparse(m, layout)) for m in (definite, tall))
    for found, expected in [
        (linalg.cg(square, b[:25], rtol=1e-12)[0], np.linalg.solve(definite, b[:25])),
        (np.sort(linalg.eigsh(square, 3)[0]), np.linalg.eigvalsh(definite)[-3:]),
        (np.sort(linalg.svds(oblong, 3)[1]), np.linalg.svd(tall)[1][2::-1]),
        (linalg.lsqr(oblong, b, atol=0, btol=0, iter_lim=500)[0], np.linalg.lstsq(tall, b)[0]),
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize(
    "name",
    ["bicg", "bicgstab", "cg", "cgs", "gcrotmk", "gmres", "lgmres", "minres", "qmr", "tfqmr"],
)
def test_each_iterative_solver_takes_a_tensor(name):
    dense, b = random_matrix((20, 20), "float64").toarray(), np.arange(20.0)
    dense += dense.T + 8 * np.eye(20)
    found, status = getattr(linalg, name)(sprat.sparse(dense), b, rtol=1e-12)
    assert status == 0
    np.testing.assert_allclose(found, np.linalg.solve(dense, b), atol=1e-8)


def test_a_function_that_needs_scipys_own_matrix_says_how_to_get_one():
    with pytest.raises(ValueError, match="unrecognized") as raised:
        linalg.spsolve(sprat.eye(3), np.ones(3))
    assert "pass .to_scipy()" in str(raised.value.__cause__)


X = np.arange(36.0).reshape(6, 6)
USES = {
    **{name: getattr(sprat, name) for name in ("sin", "softmax", "log_softmax", "zeros_like")},
    **{
        name: lambda a, name=name: getattr(sprat, name)(a, a)
        for name in (
            "add",
            "sub",
            "mul",
            "maximum",
            "minimum",
            "matmul",
            "mask_projection",
            "sparse_mask",
        )
    },
    "ones_like": sprat.ones_like,
    "scalars": lambda a: sprat.div(a, 2) + sprat.pow(a, 2),
    "by dense": lambda a: sprat.matmul(a, X, "max") + sprat.matmul(X, a),
    "addmm": lambda a: sprat.addmm(a, a, a) + sprat.sampled_addmm(a, X, X),
    "backward": lambda a: sprat.matmul_backward(X, a, X)[0],
    "threshold_backward": lambda a: sprat.threshold_backward(a, a, 0.5),
    "reduce_stored": lambda a: sprat.reduce_stored(a, "max", 0),
    "index_select": lambda a: sprat.index_select(a, 0, [2, 0]),
    "joins": lambda a: sprat.stack([sprat.cat([a, a], 1), sprat.block_diag([a, a])[:6]]),
    "operators": lambda a: sprat.eye(6) @ a + a - a,
    "on the left": lambda a: a @ sprat.eye(6) + (a + sprat.eye(6)) + (a - sprat.eye(6)),
}


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csc_array", "coo_matrix", "lil_array", "dok_array"]
)
@pytest.mark.parametrize("name", USES)
def test_a_scipy_matrix_is_taken_as_any_sparse_operand(name, kind):
    theirs = getattr(scipy.sparse, kind)(random_matrix((6, 6), "float64"))
    found, expected = (USES[name](a) for a in (theirs, sprat.sparse(theirs)))
    assert type(found) is type(expected)
    np.testing.assert_array_equal(
        *(x if isinstance(x, np.ndarray) else x.to_dense() for x in (found, expected))
    )
