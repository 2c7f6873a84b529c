"""PyTorch's own operators, after `accelerate()`."""

import pytest
import torch

import sprat.torch as st
from pytorch.layers import compared


def operator_calls(entries, width):
    x, src = (
        torch.randn(n, width, dtype=torch.float64, requires_grad=True) for n in (500, entries)
    )
    index = torch.randint(490, (entries,))
    full, many = index[:, None].expand(-1, width), index.repeat(22)
    a = torch.sparse_coo_tensor(
        torch.randint(400, (2, 8 * entries)), torch.randn(8 * entries).double(), (400, 500)
    ).to_sparse_csr()
    calls = {
        "gather": lambda: x.gather(0, many[:, None].expand(-1, width)),
        "index_select": lambda: x.index_select(0, many.int()),
        "index.Tensor": lambda: x[index],
        "_index_put_impl_": lambda: x.index_put((index,), src, accumulate=True),
        "index_add": lambda: x.index_add(0, index, src),
        "index_add_": lambda: x.clone().index_add_(0, index, src),
        "scatter_add": lambda: x.scatter_add(0, full, src),
        "scatter_add_": lambda: x.clone().scatter_add_(-2, full, src),
        "scatter_reduce.two": lambda: x.scatter_reduce(0, full, src, "amax", include_self=False),
        "scatter_reduce_.two": lambda: x.clone().scatter_reduce_(0, full, src, "mean"),
        "mm": lambda: a @ x,
        "addmm": lambda: torch.addmm(src[0], a, x, beta=2, alpha=3),
        "_sparse_mm.reduce": lambda: torch.sparse.mm(a, x, "amin") + torch.sparse.mm(a, x, "mean"),
    }
    return calls, (x, src)


NAMES = list(operator_calls(1, 1)[0])


@pytest.mark.parametrize("name", NAMES)
def test_an_operator_is_taken_over(name):
    calls, leaves = operator_calls(3000, 128)
    report = compared(torch.nn.Identity(), calls[name], *leaves)
    assert report.taken[name] > 0
    taken = sum(report.taken.values())
    calls[name]()
    assert sum(report.taken.values()) == taken


@pytest.mark.parametrize("name", NAMES)
def test_a_small_call_is_left_to_pytorch(name):
    calls, leaves = operator_calls(100, 16)
    report = compared(torch.nn.Identity(), calls[name], *leaves)
    assert not report.taken
    assert report.fell_back[name, "small"] > 0


@pytest.mark.both_sides
@pytest.mark.parametrize("width", [3, 9, 16])
@pytest.mark.parametrize("name", NAMES)
def test_an_operator_gives_the_same_whether_or_not_it_is_taken_over(name, width):
    calls, leaves = operator_calls(30, width)
    report = compared(torch.nn.Identity(), calls[name], *leaves)
    assert name in {*report.taken, *(called for called, _ in report.fell_back)}


@pytest.mark.parametrize("name", ["index_add", "scatter_add_", "scatter_reduce.two"])
def test_one_column_is_taken_over(name):
    calls, leaves = operator_calls(1 << 18, 1)
    assert compared(torch.nn.Identity(), calls[name], *leaves).taken[name] > 0


def test_a_csc_product_is_taken_over_sooner():
    a, x = torch.randn(100, 100).relu(), torch.randn(100, 16)
    for convert, taken in [(a.to_sparse_csr, 0), (a.to_sparse_csc, 1)]:
        with st.accelerate() as report:
            torch.testing.assert_close(convert() @ x, a @ x)
        assert report.taken["mm"] == taken


def test_an_index_that_is_narrower_than_its_target():
    """PyTorch's own kernel is wrong here, so the reference is a product."""
    index, src = torch.randint(100, (5000,)), torch.randn(5000, 64).double()
    expected = torch.nn.functional.one_hot(index, 100).double().T @ src
    with st.accelerate():
        found = src.new_zeros(100, 69).scatter_add(0, index[:, None].expand(-1, 64), src)
    torch.testing.assert_close(found, torch.nn.functional.pad(expected, (0, 5)))


@pytest.mark.parametrize("name", ["index_add_", "scatter_add_"])
def test_a_source_that_overlaps_its_target_is_still_an_error(name):
    x, index = torch.ones(1 << 12, 64), torch.arange(1 << 12).flip(0)
    index = index if name == "index_add_" else index[:, None].expand_as(x)
    with st.accelerate(), pytest.raises(RuntimeError, match="single memory location"):
        getattr(x, name)(0, index, x)


def test_an_operator_keeps_pytorchs_errors_and_memory():
    x, index = torch.ones(500, 256), torch.arange(1 << 15) % 500
    with st.accelerate() as report:
        assert x.index_select(0, index).resize_(10**7).numel() == 10**7
        assert x.clone().index_add_(0, index, x[index]).resize_(10**6).numel() == 10**6
        assert x.int().index_select(0, index).sum() == 1 << 23
        assert x.index_select(0, index[:2]).shape == (2, 256)
        assert x[0, 0].index_select(0, index[:1]) == 1
        with pytest.raises((IndexError, RuntimeError), match="index out of range in self"):
            x.index_select(0, index + 1)
        with pytest.raises(IndexError, match="Dimension out of range"):
            x.index_select(2, index)
        with st.accelerate():
            pass
        x.index_select(0, index)
    assert report.taken == {"index_select": 2, "index_add_": 1, "index.Tensor": 1}
    assert {why for _, why in report.fell_back} == {
        "small",
        "not one floating-point dtype",
        "arguments that sprat does not take",
    }


def subscripts(size):
    """For a dimension of that size. Some are faulty, and many are left to PyTorch."""
    index, mask = torch.randint(size, (size + 3,)), torch.rand(size) < 0.7
    return {
        "int64": index,
        "int32": index.int(),
        "strided": index.repeat_interleave(2)[::2],
        "repeated": index[:1].expand(size),
        "from the end": index - size,
        "past the end": index + size - index.max(),
        "2-d": torch.stack([index, index]),
        "0-d": index[0],
        "empty": index[:0],
        "int16": (index % 100).short(),
        "float": index.float(),
        "mask": mask,
        "strided mask": mask.repeat_interleave(2)[::2],
        "false mask": mask & False,
        "short mask": mask[1:],
    }


def read_and_written(x, key):
    """The values and layouts that come of a subscript, or its errors."""

    def assigned(value):
        copy = x.clone()
        copy[key] = value
        return copy

    def gradient():
        leaf = x.clone().requires_grad_()
        return torch.autograd.grad(leaf[key].square().sum(), leaf)[0]

    for call in (lambda: x[key], lambda: assigned(2), lambda: assigned(x[key] + 1), gradient):
        try:
            result = call()
        except (IndexError, RuntimeError) as error:
            yield torch.empty(0), type(error)
        else:
            steps = zip(result.stride(), result.shape, strict=True)
            yield result, [step for step, size in steps if size > 1 and result.numel()]


def check_subscript(shape, dim, kind, dtype):
    """Small whole numbers have exact sums."""
    torch.manual_seed(0)
    x = torch.randint(-2, 3, shape).to(dtype)
    key = (*[slice(None)] * dim, subscripts(shape[dim])[kind])
    expected = list(read_and_written(x, key))
    with st.accelerate() as report:
        found = list(read_and_written(x, key))
    for (result, form), (right, right_form) in zip(found, expected, strict=True):
        assert form == right_form
        torch.testing.assert_close(result, right, atol=0, rtol=0)
    return report


@pytest.mark.both_sides
@pytest.mark.parametrize("kind", subscripts(1))
def test_a_subscript_gives_pytorchs_values_layout_and_errors(kind):
    for shape in [(9,), (2, 9), (9, 1), (3, 4, 5), (2, 1, 3, 4)]:
        for dim in range(len(shape)):
            for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.bool, torch.cfloat):
                check_subscript(shape, dim, kind, dtype)


@pytest.mark.parametrize("kind", ["int64", "int32", "strided", "mask", "strided mask"])
@pytest.mark.parametrize(
    ("shape", "dim"), [((300_000,), 0), ((2, 150_000), 1), ((5000, 64), 0), ((3, 9000, 2, 5), 1)]
)
def test_a_large_subscript_is_taken_over(shape, dim, kind):
    assert check_subscript(shape, dim, kind, torch.float64).taken["index.Tensor"] == 3


@pytest.mark.both_sides
def test_several_subscripts_and_other_layouts():
    x, index = torch.arange(60.0).view(3, 4, 5), torch.tensor([2, 0, 2])
    reads = [
        lambda: x[index, index],
        lambda: x[index, :, index],
        lambda: x[x > 7],
        lambda: x.mT[index],
        lambda: x[..., index],
        lambda: x[None, index, 1:],
        lambda: x[:, :0][index],
        lambda: x[[0, 1]],
        lambda: x[True],
    ]
    expected = [read() for read in reads]
    with st.accelerate():
        torch.testing.assert_close([read() for read in reads], expected, check_stride=True)
