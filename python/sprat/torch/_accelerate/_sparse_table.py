"""PyTorch's operators on its sparse tensors: where its own kernels are sound, and where slow.

sprat takes a call that is not sound, whatever its size, and a sound one that is large. The function
that does so is the one of the operator's name in `SPELLINGS`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

import torch

from sprat._thresholds import MULTIPLIED, REARRANGED, Threshold
from sprat.torch._accelerate._sparse_call import Call
from sprat.torch._bridge import is_inexact, needs_gradient
from sprat.torch._compat import stored_entries
from sprat.torch._functional._arguments import padded
from sprat.torch._functional._exchange import LAYOUTS

BENEATH = ("SparseCPU", "SparseCsrCPU")
"""Beneath autograd, whose own formulas give the gradients, and call these operators in turn."""
ABOVE = ("AutogradCPU",)
"""Where sprat gives them. A dense call would pay for this, so it is for operators without one."""


Test = Callable[[Call], bool]


def _entries(call: Call) -> int:
    return sum(map(stored_entries, call.sparse))


class Row(NamedTuple):
    operators: str
    keys: Sequence[str]
    sound: Sequence[Test] = ()
    """A call is sound if it passes any."""
    least: Threshold | None = None
    work: Callable[[Call], int] = _entries


_FULL = {torch.float32, torch.float64}
_WIDE = _FULL | {torch.complex64, torch.complex128}
_ALL = {dtype for dtype in vars(torch).values() if isinstance(dtype, torch.dtype)}
_NUMBERS = _ALL - {torch.bool}
_INTEGERS = {dtype for dtype in _NUMBERS if not is_inexact(dtype)}


def _on(layouts: str, dtypes: Collection[torch.dtype] = _WIDE, any_shape: bool = False) -> Test:
    """Operands of those layouts, and by default only matrices. `*` is any one sparse layout."""
    forms = {form.replace("*", name) for form in layouts.split(", ") for name in LAYOUTS.values()}
    return lambda call: (
        call.layouts in forms
        and all(
            x.dtype in dtypes and (any_shape or (x.dim() == 2 and not x.dense_dim()))
            for x in call.sparse
        )
    )


def _on_any(layouts: str, dtypes: Collection[torch.dtype] = _ALL) -> Test:
    return _on(layouts, dtypes, any_shape=True)


def _all(*tests: Test) -> Test:
    return lambda call: all(test(call) for test in tests)


def _is_constant(call: Call) -> bool:
    return not needs_gradient(*call.tensors)


def _is_coalesced(call: Call) -> bool:
    return all(x.is_coalesced() for x in call.sparse)


def _has_one_shape(call: Call) -> bool:
    return len({x.shape for x in call.tensors}) == 1


def _is_largest_sparse(call: Call) -> bool:
    """Whether the dense operand broadcasts to it."""
    shape = call.sparse[0].shape
    return all(
        x.dim() <= len(shape)
        and all(m in (1, n) for m, n in zip(padded(x.shape, len(shape)), shape, strict=True))
        for x in call.tensors
    )


def _is_not_batched(call: Call) -> bool:
    return all(x.dim() == x.sparse_dim() + x.dense_dim() for x in call.sparse)


def _has_no_dense_dims(call: Call) -> bool:
    return not any(x.dense_dim() for x in call.sparse)


def _wanted(call: Call, layout: str | None) -> str:
    return layout or LAYOUTS.get(call.options.get("layout") or torch.sparse_coo, "coo")


def _converts(layout: str | None, call: Call) -> bool:
    x, given, wanted = call.tensors[0], call.layouts, _wanted(call, layout)
    if x.is_complex() and not _is_constant(call):
        return False
    if wanted in ("coo", given):
        return True
    if given == "coo":
        return x.sparse_dim() == 2
    return given[0] == wanted[0] or (given[0] == "c" and _is_not_batched(call))


def _terms(call: Call) -> int:
    """Of a product, weighed by what each costs PyTorch, which has MKL for CSR on the left."""
    *_, a, b = call.tensors
    x, entries = call.sparse[-1], stored_entries(call.sparse[-1])
    if len(call.sparse) > 1:
        return 128 * entries * x.is_sparse
    if x is not a and x is not b:  # it samples the product
        return entries * a.shape[-1] // 8
    width = a.shape[0] if x is b else b.shape[-1] if b.dim() > 1 else 1
    if x.is_sparse:  # whose gradient is worked out for every row and column
        return max(2 * entries * (width + 64), x.numel() * width * needs_gradient(x))
    if x is a and x.layout is torch.sparse_csr:
        return entries * width * (width > 1)
    return entries * width * (32 if x is a else 8)


def _entries_if(**tests: Test) -> Callable[[Call], int]:
    """sprat gains `much` on some calls, and `little` on some, and does not take others by size."""
    shares = [(test, {"much": 1, "little": 4}[gain]) for gain, test in tests.items()]
    return lambda call: sum(_entries(call) // share for test, share in shares if test(call))


def _changes_axis(layout: str | None, call: Call) -> bool:
    pair = call.layouts, _wanted(call, layout)
    return pair in (("coo", "csc"), ("csr", "csc"), ("csc", "csr")) and _is_not_batched(call)


def _conversions(name: str, layout: str | None) -> list[Row]:
    sorts = _entries_if(much=partial(_changes_axis, layout))
    return [
        Row(name, _BOTH, [partial(_converts, layout)]),
        Row(f"_{name}", BENEATH, [_on_any("*")], REARRANGED, sorts),
    ]


def _product(operators: str, keys: Sequence[str], *sound: Test) -> Row:
    return Row(operators, keys, sound, MULTIPLIED, _terms)


_BOTH = ABOVE + BENEATH
_COO_SUMS = [
    _on_any("*"),
    _all(_on_any("dense coo"), _has_one_shape),
    _all(_on_any("coo coo", _NUMBERS - {torch.float16}), _has_one_shape),
]

# No row is for an operator that promises a view: a write to sprat's copy would be lost.
TABLE = [
    _product(
        "mm mm.out",
        BENEATH,
        _on("coo dense, dense coo", _NUMBERS),
        _on("csr dense, csc dense, bsr dense, dense csr, dense csc, dense bsc"),
        _on("coo coo, csr csr, csc csc, csr csc, csc csr"),
    ),
    _product(
        "addmm addmm_ addmm.out",
        BENEATH,
        _on("dense coo dense", _NUMBERS),
        _on("dense csr dense, dense csc dense, dense bsr dense, csr csr csr, dense csr csr"),
        _on("dense dense csr, dense dense csc, dense dense bsc"),
    ),
    _product("mv", BENEATH, _on("coo dense", _NUMBERS), _on("csr dense, csc dense, bsr dense")),
    _product("addmv addmv_ addmv.out", BENEATH, _on("dense csr dense, dense bsr dense")),
    _product("bmm bmm.out", BENEATH, _on_any("coo dense", _WIDE)),
    _product("baddbmm", BENEATH),
    _product("_sparse_mm", _BOTH, _on("coo dense", _NUMBERS), _on("csr dense, coo coo, csr csr")),
    _product("_sparse_addmm", ABOVE, _on("dense coo dense", _NUMBERS), _on("dense csr dense")),
    _product(
        "_sparse_mm.reduce",
        _BOTH,
        _all(_on("csr dense", _FULL), lambda call: call.given(2, "reduce") != "prod"),
    ),
    _product("sparse_sampled_addmm", _BOTH, _on("csr dense dense")),
    Row(
        "add.Tensor add_.Tensor add.out",
        BENEATH,
        [
            *_COO_SUMS,
            _all(_on("csr csr"), _has_one_shape),
            _all(
                _on_any("csr dense, csc dense, dense csr, dense csc"),
                _has_one_shape,
                _has_no_dense_dims,
            ),
        ],
        REARRANGED,
        _entries_if(much=_on("coo coo"), little=_on("csr csr")),
    ),
    Row(
        "sub.Tensor sub_.Tensor sub.out",
        BENEATH,
        _COO_SUMS,
        REARRANGED,
        _entries_if(much=_on("coo coo")),
    ),
    Row("mul.Scalar", BENEATH, [_on_any("coo, csr")]),
    Row(
        "mul.Tensor mul_.Tensor mul.out",
        BENEATH,
        [
            _on_any("*"),
            _all(_on_any("coo dense, dense coo"), _is_largest_sparse),
            _all(_on_any("coo coo", _NUMBERS), _has_one_shape, _is_coalesced),
            _all(_on("csr csr, csr dense, dense csr"), _has_one_shape),
        ],
        REARRANGED,
        _entries_if(much=_on("csr csr, csr dense, dense csr")),
    ),
    Row(
        "sparse_mask",
        BENEATH,
        [_on_any("dense *, coo coo"), _all(_on_any("csr csr", _NUMBERS), _is_not_batched)],
        REARRANGED,
        _entries_if(much=_on("dense csr, dense csc, dense bsr, dense bsc"), little=_on("coo coo")),
    ),
    Row("sparse_mask", ABOVE, [_is_constant, _on_any("dense coo, coo coo")]),
    Row("angle", BENEATH, [_on_any("csr, csc, bsr, bsc")]),
    Row("eq.Tensor eq.Scalar ne.Tensor ne.Scalar lt.Tensor lt.Scalar gt.Tensor gt.Scalar", BENEATH),
    Row("mean mean.dim amax amin prod prod.dim_int select_copy.int", BENEATH),
    Row(
        "sum.dim_IntList",
        BENEATH,
        [_on_any("coo"), _all(_on("csr", _NUMBERS), lambda call: call.given(2, "keepdim"))],
    ),
    Row(
        "_sparse_sum.dim",
        _BOTH,
        [_on_any("coo", _FULL | _INTEGERS)],
        REARRANGED,
        _entries_if(much=_on_any("coo", _FULL)),
    ),
    Row("_sparse_softmax.int _sparse_log_softmax.int", _BOTH, [_on_any("coo", _FULL)], REARRANGED),
    Row("narrow_copy cat", BENEATH, [lambda call: all(x.is_sparse for x in call.tensors)]),
    Row("index_select", BENEATH, [_on_any("coo dense")]),
    Row("_coalesce", BENEATH, [_on_any("coo")], REARRANGED),
    *_conversions("to_sparse", None),
    *(row for to in ("csr", "csc", "bsr", "bsc") for row in _conversions(f"to_sparse_{to}", to)),
]
