"""Products, and their gradients."""

import numpy as np

import sprat
from grid.cell import operation
from grid.samples import LAYOUTS, check, read, rounded
from reference import averaged, widened


def right_shapes(c, dim=None):
    """A matrix, a vector, a batch that broadcasts, and a batch that the cell's broadcasts to."""
    batch, inner = c.shape[: c.rows], c.shape[c.cols if dim is None else dim]
    return [(inner, 9), (inner,), (*[1] * c.rows, inner, 18), (2, *batch, inner, 1)]


def left_shapes(c):
    return [(*shape[:-2], *shape[:-3:-1]) for shape in right_shapes(c, c.rows)]


def sparse_factor(c, shape):
    return c.sample(c.rng.choice(LAYOUTS) if len(shape) > 1 else "coo", shape, dense_dim=0)


def terms_of(c, y):
    """Each `a[i, j] * y[j, k]` at `[..., i, j, k]`, and whether it is stored."""
    terms = c.wide[..., None] * widened(y[:, None] if y.ndim == 1 else y)[..., None, :, :]
    return terms, np.broadcast_to(c.stored[..., None], terms.shape)


def add_reducing(reduce, dtypes):
    @operation(f"matmul(sparse, dense, {reduce})", dtypes=dtypes, hybrid=False)
    def run(c):
        for shape in right_shapes(c):
            y = c.dense(shape)
            result = sprat.matmul(c.a, y, reduce)
            terms, stored = terms_of(c, y)
            counts = stored.sum(-2)
            start = {"max": {"initial": -99}, "min": {"initial": 99}}.get(reduce, {})
            values = getattr(terms, reduce.replace("mean", "sum"))(-2, where=stored, **start)
            values = np.where(counts, values, reduce == "prod")
            values = values / np.maximum(counts, 1) if reduce == "mean" else values
            dtype = averaged(y, reduce).dtype
            check(result, rounded(values[..., 0] if y.ndim == 1 else values, dtype), ulps=2)

    @operation(f"matmul_backward({reduce})", dtypes=dtypes.strip("bi"), hybrid=False)
    def backward(c):
        for shape in right_shapes(c):
            y = c.dense(shape)
            product_shape = (np.zeros(c.shape[: c.cols + 1]) @ np.zeros(shape)).shape
            grad = c.dense(product_shape)
            of_a, of_y = sprat.matmul_backward(grad, c.a, y, reduce)

            terms, stored = terms_of(c, y)
            if reduce in ("sum", "mean"):
                slopes = stored / (
                    np.maximum(stored.sum(-2, keepdims=True), 1) if reduce == "mean" else 1
                )
            elif reduce == "prod":
                others = ~np.eye(terms.shape[-2], dtype=bool)[..., None] & stored[..., None, :, :]
                slopes = stored * np.where(others, terms[..., None, :, :], 1).prod(-2).conj()
            else:
                scores = np.where(stored, terms if reduce == "max" else -terms, -99)
                best = stored & (scores == scores.max(-2, keepdims=True, initial=-99))
                slopes = best & (best.cumsum(-2) == 1)
            pulls = slopes * widened(grad[..., None] if y.ndim == 1 else grad)[..., None, :]
            full_y = widened(y[:, None] if y.ndim == 1 else y)
            times = read(c.a.with_values(np.ones(c.a.values.shape, int))).dense
            for got, expected in [
                (
                    read(of_a).dense,
                    summed_to((pulls * full_y.conj()[..., None, :, :]).sum(-1), c.shape) * times,
                ),
                (
                    of_y,
                    summed_to((pulls * c.wide.conj()[..., None]).sum(-3), full_y.shape).reshape(
                        shape
                    ),
                ),
            ]:
                assert (got.dtype, got.shape) == (c.dtype, expected.shape)
                tolerance = 2.0 ** {2: -6}.get(c.dtype.itemsize, -18)
                np.testing.assert_allclose(
                    widened(got), expected, tolerance, 2.0**-18 * abs(pulls).max(initial=0) * 16
                )
            check(of_a.indices, c.a.indices)


def summed_to(x, shape):
    x = x.sum(tuple(range(x.ndim - len(shape))))
    return x.sum(tuple(d for d, size in enumerate(shape) if size == 1), keepdims=True)


for row in [("sum", "bifc"), ("mean", "bifc"), ("prod", "bifc"), ("max", "bif"), ("min", "bif")]:
    add_reducing(*row)


@operation("matmul(dense, sparse)", hybrid=False)
def dense_by_sparse(c):
    for shape in left_shapes(c):
        y = c.dense(shape)
        result = y @ c.a
        check(result, rounded(widened(y) @ c.wide, c.dtype))


@operation("matmul(sparse, sparse)", hybrid=False)
def sparse_by_sparse(c):
    for shape in right_shapes(c):
        other = sparse_factor(c, shape)
        result = c.a @ other.tensor
        stored = None if c.blocked else c.stored @ other.stored
        layout = "coo" if len(shape) == 1 else c.layout
        check(result, rounded(c.wide @ widened(other.dense), c.dtype), layout=layout, stored=stored)
        assert result.is_coalesced
    for shape in left_shapes(c):
        other = sparse_factor(c, shape)
        expected = rounded(widened(other.dense) @ c.wide, c.dtype)
        check(other.tensor @ c.a, expected, layout=other.tensor.layout)


@operation("addmm", hybrid=False)
def addmm(c):
    for shape in right_shapes(c)[:3:2]:
        right = sparse_factor(c, shape)
        left = sparse_factor(c, (4, c.shape[c.rows]))
        starts = [sparse_factor(c, (1, shape[-1])), sparse_factor(c, (4, c.shape[c.cols]))]
        for start, a, b, x, y in [
            (starts[0], c.a, right.tensor, c.x, right.dense),
            (starts[0], c.a, right.dense, c.x, right.dense),
            (starts[1], left.dense, c.a, left.dense, c.x),
        ]:
            beta = int(c.rng.integers(3))
            for given in (start.dense, start.tensor):
                result = sprat.addmm(given, a, b, beta=beta, alpha=3)
                expected = beta * widened(start.dense) + 3 * (widened(x) @ widened(y))
                all_sparse = not any(isinstance(each, np.ndarray) for each in (given, a, b))
                check(
                    result, rounded(expected, c.dtype), layout=given.layout if all_sparse else None
                )


@operation("sampled_addmm", hybrid=False)
def sampled_addmm(c):
    batch, rows, cols = c.shape[: c.rows], c.shape[c.rows], c.shape[c.cols]
    for left, right, inner, beta in [
        ((), batch, 5, 2),
        (batch, (), 17, 0),
        ((2, *batch), (), 0, 1),
    ]:
        x, y = c.dense((*left, rows, inner)), c.dense((*right, inner, cols))
        result = sprat.sampled_addmm(c.a, x, y, beta=beta, alpha=3)
        expected = rounded(c.stored * (beta * c.wide + 3 * (widened(x) @ widened(y))), c.dtype)
        check(result, expected, layout=c.layout, stored=np.broadcast_to(c.stored, expected.shape))
        x, y = sprat.sparse(x, "coo"), sprat.sparse(y, c.unblocked)
        check(sprat.sampled_addmm(c.a, x, y, beta=beta, alpha=3), expected, layout=c.layout)


def largest(product, top_k, threshold):
    """Which elements stay, by a stable sort of each row."""
    product = np.atleast_1d(product)
    is_wanted = (product != 0) & (threshold is None or product > threshold)
    order = np.argsort(np.where(is_wanted, -product, np.inf), -1, kind="stable")
    return is_wanted & (top_k is None or order.argsort(-1) < top_k)


@operation("matmul(top_k, threshold)", dtypes="bif", hybrid=False)
def largest_entries(c):
    for shape in right_shapes(c):
        other = sparse_factor(c, shape)
        for top_k, threshold in ((2, None), (None, 1), (3, -1.5), (0, None), (2**40, None)):
            found = sprat.matmul(c.a, other.tensor, top_k=top_k, threshold=threshold)
            product = c.wide @ widened(other.dense)
            kept = largest(product, top_k, threshold)
            layout = c.unblocked if len(shape) > 1 else "coo"
            check(found, rounded(product * kept, c.dtype), layout=layout, stored=kept)


@operation("matmul(mask)", hybrid=False)
def masked(c):
    other = sparse_factor(c, (c.shape[c.cols], 9))
    mask = c.sample(c.rng.choice(LAYOUTS), (c.shape[c.rows], 9), np.complex128, dense_dim=0)
    found = sprat.matmul(c.a, other.tensor, mask=mask.tensor)
    product = c.wide @ widened(other.dense)
    stored = np.broadcast_to(mask.stored, product.shape)
    check(found, rounded(product * stored, c.dtype), layout=mask.tensor.layout, stored=stored)
