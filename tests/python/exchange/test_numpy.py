"""NumPy's functions on a sparse tensor are right, or refuse."""

import inspect
import warnings

import numpy as np
import pytest
from numpy.testing import overrides

import sprat

X = np.array([[0, -2, 0, 1], [3, 0, 0, 3], [1, 2, 3, 4], [0, 0, 0, 0]]) / 4
FUNCTIONS = sorted(
    {*overrides.get_overridable_numpy_ufuncs(), *overrides.get_overridable_numpy_array_functions()}
    & {x for module in (np, np.linalg) for x in vars(module).values() if callable(x)},
    key=repr,
)
CALLS = [lambda a: (a,), lambda a: (a, a), lambda a: (a, 1), lambda a: ([a, a],)]
CALLS += [lambda a: (a, 0, 1), lambda a: (X, a)]


def plain(result):
    if isinstance(result, sprat.SparseTensor):
        return result.to_dense()
    return tuple(map(plain, result)) if isinstance(result, tuple) else result


def takes_a_dtype(function, count):
    """There NumPy reads the dtype of any object but an array."""
    return bool({"dtype", "to"} & {*list(inspect.signature(function).parameters)[:count]})


@pytest.mark.parametrize(("dense", "dense_dim"), [(X, 0), (np.stack([X, X.T]), 0), (X, 1)])
def test_each_is_right_or_refuses(dense, dense_dim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answered = set()
    for function in FUNCTIONS:
        for call in CALLS:
            a = sprat.sparse(dense, "coo", dense_dim=dense_dim)
            with warnings.catch_warnings(action="ignore"):
                try:
                    found = plain(function(*(x.copy() if x is X else x for x in call(a))))
                except (TypeError, ValueError, IndexError, AttributeError):
                    continue
                if takes_a_dtype(function, len(call(a))):
                    continue
                expected = function(*(x.copy() if x is X else x for x in call(dense.copy())))
            if isinstance(expected, np.ndarray | float) and np.asarray(expected).dtype.kind == "f":
                np.testing.assert_allclose(found, expected, 1e-14, err_msg=repr(function))
            else:
                np.testing.assert_equal(found, expected, repr(function))
            answered.add(function.__name__)
    assert answered >= {"sum", "argmax", "nanmin", "square", "kron", "stack", "shape", "nonzero"}


def test_one_that_would_answer_about_the_object_says_what_to_pass():
    a = sprat.sparse(X)
    with pytest.raises(TypeError, match=r"np\.array_equal .* pass \.to_scipy\(\)"):
        np.array_equal(a, a)


def test_a_reduction_takes_numpys_options():
    a, out = sprat.sparse(X), np.empty(4, np.float32)
    assert np.sum(a, 0, np.float32, out) is out
    assert np.argmax(a, axis=1, keepdims=True).tolist() == [[3], [0], [3], [0]]
    with pytest.raises(TypeError, match="where"):
        np.sum(a, where=X > 0)
