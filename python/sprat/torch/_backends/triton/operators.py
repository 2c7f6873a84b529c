"""The kernels on a GPU. Each is a small edge program, and what none serves takes the reference.

Nothing here waits for the device. An index is checked by an assertion there, as in PyTorch's own
kernels, and whatever it holds, no kernel reads out of bounds.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sprat.torch._backends import reference
from sprat.torch._backends.triton.program import Program, assert_within, groups_of_positions
from sprat.torch._bridge import FLOATS, wide_dtype
from sprat.torch._graph import Graph
from sprat.torch._shapes import whole_rows

_FOLDS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "sum": torch.add,
    "mean": torch.add,
    "max": torch.maximum,
    "min": torch.minimum,
}


_CHECKED: dict[int, int] = {}
"""The least size that each living index is known to be within, by its id."""


def _assert_once(index: Tensor | None, size: int) -> None:
    """Of a structure's own index, which never changes, but may meet too short an operand."""
    if index is None or _CHECKED.get(id(index), size + 1) <= size:
        return
    assert_within(index, size)
    if id(index) not in _CHECKED:
        weakref.finalize(index, _CHECKED.pop, id(index), None)
    _CHECKED[id(index)] = size


def sorted_index(index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    keys, permutation = index.sort(stable=True)
    dtype = index.dtype if size < 2**31 else torch.int64
    groups = torch.arange(size + 1, dtype=dtype, device=index.device)
    return torch.searchsorted(keys, groups), permutation


def sort_index(out: Sequence[Tensor], index: Tensor, extent: Tensor) -> None:
    assert_within(index, len(extent))
    for result, found in zip(out, sorted_index(index, len(extent)), strict=True):
        result.copy_(found)


def expand_indptr(out: Tensor, indptr: Tensor, extent: Tensor) -> None:
    groups_of_positions(indptr, out)


def spmm(
    out: Sequence[Tensor],
    x: Tensor,
    weight: Tensor | None,
    dim: int,
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
    graph: Graph,
) -> None:
    if x.dtype not in FLOATS or reduce not in _FOLDS or (weight is not None and weight.dim() > 2):
        return reference.spmm(out, x, weight, dim, reduce, arg_dtype, share, graph)
    assert graph.indptr is not None
    _assert_once(graph.indices, x.shape[dim])
    program, _ = _messages(_rows(x, dim), weight, graph)
    rows, arg = _rows(out[0], dim), _rows(out[1], dim) if arg_dtype else None
    program.reduce(graph.indptr, reduce, rows, None, arg, graph.permutation if arg_dtype else None)
    _put_back(rows, out[0], dim)
    if arg is not None:
        _put_back(arg, out[1], dim)
    return None


def sddmm(out: Tensor, a: Tensor, b: Tensor, graph: Graph) -> None:
    if a.dtype not in FLOATS:
        return reference.sddmm(out, a, b, graph)
    a, b = _rows(a), _rows(b)
    _assert_once(graph.source, a.shape[0])
    _assert_once(graph.target, b.shape[0])
    program = Program(wide_dtype(a.dtype), out.shape[0], a.shape[1])
    program.apply("mul", (_at(program, a, graph.source), _at(program, b, graph.target)))
    program.sum_features(out)
    return None


def spmm_vjp(
    out: Sequence[Tensor],
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    arg: Tensor | None,
    reduce: str,
    needs_x: bool,
    needs_weight: bool,
    graph: Graph,
) -> None:
    assert graph.source is not None and graph.source_indptr is not None  # noqa: PT018
    edges, rows, grads = len(graph.source), _rows(x), _rows(grad)
    if arg is None and reduce != "sum":
        best, grads = _shared(grads, rows, weight, reduce, graph)

    def derivative(targets: Any, ids: Tensor | None, by_source: bool) -> Program:
        """Of each message, times its weight for a source's gradient, and else times its row."""
        program = Program(x.dtype, edges, rows.shape[1])
        sent = program.load(rows, "group") if by_source else _at(program, rows, graph.source)
        factor = program.constant(1) if weight is None else _weights(program, weight, ids, rows)
        term = program.apply("mul", (_at(program, grads, targets), factor if by_source else sent))
        if arg is not None:
            has_won = program.is_named(_rows(arg), targets, ids)
        elif reduce != "sum":
            has_won = _ties(
                program, program.apply("mul", (sent, factor)), _at(program, best, targets)
            )
        else:
            return program
        program.apply("where", (has_won, term, program.constant(0)))
        return program

    if needs_x:
        program = derivative(graph.source_indices, graph.source_permutation, True)
        program.reduce(graph.source_indptr, "sum", _rows(out[0]))
    if needs_weight:
        derivative(graph.target, None, False).sum_features(out[1])


def index_select(out: Tensor, x: Tensor, dim: int, pads: bool, graph: Graph) -> None:
    assert graph.target is not None
    if x.dtype not in FLOATS or graph.target.dim() != 1:
        return reference.index_select(out, x, dim, pads, graph)
    if not pads:  # or else it is a grouping's, and was checked when that was sorted
        assert_within(graph.target, x.shape[dim])
    rows = _rows(x, dim)
    program = Program(wide_dtype(x.dtype), len(graph.target), rows.shape[1])
    _at(program, rows, graph.target)
    program.store(selected := _rows(out, dim))
    return _put_back(selected, out, dim)


def gather(out: Tensor, x: Tensor, index: Tensor, dim: int) -> None:
    if (line := whole_rows(x, index, dim)) is None:
        return reference.gather(out, x, index, dim)
    return index_select(out, x, dim, False, Graph(None, line))


def scatter(
    out: Tensor, x: Tensor, src: Tensor, index: Tensor, dim: int, reduce: str, include_self: bool
) -> None:
    line = whole_rows(x, index, dim)
    is_of_rows = x.dtype in FLOATS and (src.shape, src.dtype) == (index.shape, x.dtype)
    # A backward pass scatters a number, to count what each row was sent, or to clear those rows.
    is_of_number = src.dim() == 0 and reduce in ("sum", "assign")
    if line is None or not (is_of_number or (is_of_rows and reduce in _FOLDS)):
        return reference.scatter(out, x, src, index, dim, reduce, include_self)
    assert_within(line, x.shape[dim])
    (indptr, order), before = sorted_index(line, x.shape[dim]), _rows(x, dim)
    counts = indptr.diff()[:, None]
    if is_of_number:
        number = reference.summable(src.detach().to(x.dtype))
        found = number * counts if reduce == "sum" else number
    else:
        found = before.new_empty(before.shape, dtype=wide_dtype(x.dtype))
        program, _ = _messages(_rows(src, dim), None, Graph(None, None, indptr, None, order))
        program.reduce(indptr, reduce.replace("mean", "sum"), found)
    found = _FOLDS[reduce](found, before) if include_self and reduce in _FOLDS else found
    found = found / (counts + include_self) if reduce == "mean" else found
    return _put_back(torch.where(counts > 0, found, before), out, dim)


def segment_softmax(out: Tensor, x: Tensor, dim: int, is_log: bool, graph: Graph) -> None:
    if x.dtype not in FLOATS:
        return reference.segment_softmax(out, x, dim, is_log, graph)
    assert graph.indptr is not None
    rows, dtype = _rows(x, dim), wide_dtype(x.dtype)
    peaks, sums = rows.new_empty(2, graph.num_targets(), rows.shape[1], dtype=dtype)
    program, value = _messages(rows, None, graph.grouping())
    program.reduce(graph.indptr, "max", peaks)
    program.apply("exp", [program.apply("sub", (value, program.load(peaks, "group")))])
    program.reduce(graph.indptr, "sum", sums)

    groups = graph.indptr.new_empty(len(rows))
    groups_of_positions(graph.indptr, groups)
    if graph.permutation is not None:
        groups = torch.empty_like(groups).scatter_(0, graph.permutation.long(), groups)
    program = Program(dtype, *rows.shape)
    centred = program.apply("sub", (_at(program, rows, None), _at(program, peaks, groups)))
    total = _at(program, sums, groups)  # which is 0 for an entry in no group
    if is_log:
        share = program.apply("sub", (centred, program.apply("log", [total])))
    else:
        share = program.apply("div", (program.apply("exp", [centred]), total))
    program.apply("where", (total, share, program.constant(-np.inf if is_log else 0)))
    program.store(shares := _rows(out, dim))
    return _put_back(shares, out, dim)


def _rows(x: Tensor, dim: int = 0) -> Tensor:
    """As a matrix, with a row for each position along `dim`."""
    x = x.movedim(dim, 0) if dim else x
    rank = x.dim()
    return x if rank == 2 else x.flatten(1) if rank > 2 else x.unsqueeze(1)


def _put_back(rows: Tensor, out: Tensor, dim: int) -> None:
    """Into a contiguous result, unless they are a view of it."""
    if rows is not out and rows.data_ptr() != out.data_ptr():
        moved = out.movedim(dim, 0)
        moved.copy_(rows.reshape(moved.shape))


def _at(program: Program, rows: Tensor, index: Tensor | None, run: int = 1) -> int:
    return program.load_runs(rows, "position" if index is None else "index", index, run)


def _weights(program: Program, weight: Tensor, ids: Tensor | None, rows: Tensor) -> int:
    """Each head's, at each of its features."""
    heads = weight.shape[1] if weight.dim() > 1 else 1
    return _at(program, weight, ids, max(rows.shape[1] // max(heads, 1), 1))


def _messages(rows: Tensor, weight: Tensor | None, graph: Graph) -> tuple[Program, int]:
    """In the order of their targets."""
    edges, sources = (rows, graph.permutation) if graph.indices is None else (graph.indices,) * 2
    program = Program(wide_dtype(rows.dtype), edges.shape[0], rows.shape[1])
    value = _at(program, rows, sources)
    if weight is not None:
        value = program.apply("mul", (value, _weights(program, weight, graph.permutation, rows)))
    return program, value


def _ties(program: Program, value: int, best: int) -> int:
    is_number = program.apply("equal", (value, value))
    is_best = program.apply("equal", (value, best))
    return program.apply("where", (is_number, is_best, program.constant(1)))


def _shared(
    grads: Tensor, rows: Tensor, weight: Tensor | None, reduce: str, graph: Graph
) -> tuple[Tensor, Tensor]:
    """Each target's extreme, and the share of its gradient that each message which ties gets."""
    assert graph.indptr is not None
    best, counts = grads.new_empty(2, *grads.shape)
    program, value = _messages(rows, weight, graph)
    program.reduce(graph.indptr, reduce, best)
    _ties(program, value, program.load(best, "group"))
    program.reduce(graph.indptr, "sum", counts)
    return best, grads / counts.clamp(min=1)
