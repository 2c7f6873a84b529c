"""What the grid leaves out of the everyday operations: constructors, corners and errors."""

import pytest
import scipy.sparse
import torch

import sprat
import sprat.torch as st

either = pytest.mark.parametrize("library", [sprat, st], ids=["numpy", "torch"])


@either
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_diags(library, layout):
    given = [[1.0, 2, 3], -2, [4, 5]], [1, 0, -1], (3, 5)
    found = library.diags(*given, layout=layout)
    expected = scipy.sparse.diags_array(given[0], offsets=given[1], shape=given[2], dtype=float)
    assert (found.layout, found.is_coalesced) == (layout, True)
    assert found.to_dense().tolist() == expected.toarray().tolist()


@either
@pytest.mark.parametrize("dtype", ["float32", "complex128", "bool"])
def test_random(library, dtype):
    a, b, other = (library.random((2, 50, 40), 0.25, dtype=dtype, seed=s) for s in (1, 1, 2))
    assert (a.shape, a.nnz, a.count_nonzero(), (a != b).nnz) == ((2, 50, 40), 1000, 1000, 0)
    assert (a != other).nnz > 1000
    assert 400 < a[0].nnz < 600
    assert library.random((2**30, 2**30), 2**-50, layout="coo").nnz == 1024
    assert library.random((0, 3), 0.5).nnz == 0


def test_pytorchs_seed_draws_a_random_tensor():
    def drawn():
        torch.manual_seed(0)
        return st.random((9, 9), 0.5).to_dense()

    assert torch.equal(drawn(), drawn())


@either
def test_rows_are_normalised_and_tensors_summed(library):
    a = library.sparse([[1.0, 3], [0, 0]])
    assert (a / a.sum(1, keepdim=True)).to_dense().tolist() == [[0.25, 0.75], [0, 0]]
    total = sum([a, a.T])
    assert total.to_dense().tolist() == [[2, 3], [3, 0]]
    alone = sum([a])
    alone *= 2
    assert a.sum() == 4
    assert a[a > 2].tolist() == [3]


@either
def test_a_missing_factor_makes_a_product_zero_before_it_overflows(library):
    a = library.sparse([[0, *[1e300] * 3], [2.0] * 4])
    assert a.prod(1).tolist() == [0, 16]


def test_the_cost_follows_the_entries():
    a = sprat.coo([[0, 1], [2**39, 1]], [-1.0, 2.0], (2, 2**40)).to("csr")
    assert (a.argmin(), a.argmax(1).tolist(), a.trace(), a.prod()) == (2**39, [0, 1], 2, 0)
    assert a.reshape(2**21, -1).nonzero()[0].tolist() == [2**19, 2**20]
    assert a.with_diagonal(5, 2**39).values.tolist() == [5, 2, 5]
    assert sprat.kron(sprat.eye(2), a).shape == (4, 2**41)


@either
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f, a: a / a, TypeError, "cannot be a divisor"),
        (lambda f, a: a.reshape(3, -1), ValueError, r"\(2, 2\) cannot become \(3, -1\)"),
        (lambda f, a: a.reshape(-1, -1, 4), ValueError, "cannot become"),
        (lambda f, a: a[a], TypeError, "must hold bools"),
        (lambda f, a: a[f.eye(3) != 0], IndexError, "the mask has shape"),
        (lambda f, a: a.argmax(2), IndexError, "argmax: dim 2"),
        (lambda f, a: a.prod(-3), IndexError, "prod: dim -3"),
        (lambda f, a: a[0].trace(), ValueError, "trace: needs a matrix"),
        (lambda f, a: f.tril(a[0]), ValueError, "tril: "),
        (lambda f, a: a.with_diagonal([[1], [2]]), ValueError, r"must broadcast to \(2,\)"),
        (lambda f, a: f.block([a, a]), TypeError, "list of lists"),
        (
            lambda f, a: f.block([[a, None]]),
            ValueError,
            "column 1 must have one size, but has none",
        ),
        (lambda f, a: f.block([[a, f.eye(3)]]), ValueError, r"row 0 .* has \[2, 3\]"),
        (lambda f, a: f.block([[a], [a, a]]), ValueError, "one length"),
        (lambda f, a: f.diags([[1, 2, 3]], [1], (3, 3)), ValueError, "offset 1 takes 2 values"),
        (lambda f, a: f.diags([1, 2], [0, 0], (3, 3)), ValueError, "distinct offsets"),
        (lambda f, a: f.random((2, 2), 1.5), ValueError, "density must be from 0 to 1"),
    ],
)
def test_errors(library, call, error, message):
    with pytest.raises(error, match=message):
        call(library, library.eye(2))
