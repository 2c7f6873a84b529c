"""The sinks of an edge program. Each takes the program as a function, `formula`, and its operands.

A tile has a lane for each of a few edges or groups, and a run of features. In a reduction each lane
takes its own group's edges in order, so there are no atomics, and the bits depend on the offsets
alone. To bound a lane's work, the edges are also cut at every multiple of `piece`. A group reduces
its edges up to the first cut, and each cut those of its group up to the next, into a *partial*
result. The partials are cut in the same way, level upon level. None of this needs a schedule, so
the host never reads the offsets.

A matrix is a tuple of its address, its rows and its two strides, and a vector of its address and
size. No tuple holds another, in which Triton 3.6 would lose a stride of 1.
"""

import triton
import triton.language as tl

from sprat.torch._backends.triton.formulas import bfloat16, div, elements, entries, size_of


@triton.jit
def _tile(tiles: tl.tensor, lanes: tl.constexpr, features: tl.constexpr) -> tl.tuple:
    """This program's lanes and features, where that many tiles lie side by side."""
    program = tl.program_id(0).to(tl.int64)
    lane = program // tiles * lanes + tl.arange(0, lanes)
    feature = program % tiles * features + tl.arange(0, features)
    return lane[:, None], feature[None, :]


@triton.jit
def _write(out: tl.tuple, row: tl.tensor, f: tl.tensor, is_live: tl.tensor, x: tl.tensor) -> None:
    first, _, row_step, column_step = out
    if first.dtype.element_ty == tl.bfloat16:
        x = bfloat16(x)
    tl.store(first + row * row_step + f * column_step, x.to(first.dtype.element_ty), is_live)


@triton.jit
def _group_at(offsets: tl.tuple, p: tl.tensor) -> tl.tensor:
    """The last one that starts at or before position `p`, or else the first."""
    count = tl.zeros((), tl.int64) + size_of(offsets) - 1
    group = tl.zeros_like(p)
    while count > 1:
        half = count // 2
        group += tl.where(entries(offsets, group + half, p >= 0) <= p, half, 0)
        count -= half
    return group


@triton.jit
def _range_of(offsets: tl.tuple, group: tl.tensor, edges: tl.tensor) -> tl.tuple:
    """It lies within the edges, whatever the offsets are."""
    is_group = group + 1 < size_of(offsets)
    begin = tl.minimum(tl.maximum(entries(offsets, group, is_group), 0), edges)
    return begin, tl.minimum(tl.maximum(entries(offsets, group + 1, is_group), begin), edges)


@triton.jit
def _first_cut(begin: tl.tensor, end: tl.tensor, size: tl.tensor, piece: tl.constexpr) -> tl.tensor:
    """Or else the range's end. A level whose `size` is one piece has no cuts."""
    return tl.where(size > piece, tl.minimum(end, tl.cdiv(begin, piece) * piece), end)


@triton.jit
def _start(shape: tl.constexpr, dtype: tl.constexpr, how: tl.constexpr) -> tl.tensor:
    if how == "max":
        return tl.full(shape, float("-inf"), dtype)
    elif how == "min":
        return tl.full(shape, float("inf"), dtype)
    else:
        return tl.zeros(shape, dtype)


@triton.jit
def _fold(
    total: tl.tensor,
    winner: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    group: tl.tensor,
    f: tl.tensor,
    width: tl.tensor,
    operands: tl.tuple,
    winners: tl.tuple,
    formula: tl.constexpr,
    how: tl.constexpr,
) -> tl.tuple:
    """Takes in each lane's range of the edges. Without a formula those are partials, and the
    operands are the matrix of them, beside any `winners`. NaN wins, and the first wins a tie."""
    steps = tl.max(end - begin)
    p = begin
    while steps > 0:
        is_live = (p < end) & (f < width)
        place = p
        if formula is None:
            x = elements(operands, p, f, is_live)
            if winners is not None:
                place = elements(winners, p, f, is_live)
        else:
            x = formula(operands, p, group, f, p < end, f < width, total.dtype)
        if how == "max" or how == "min":
            beats = x > total if how == "max" else x < total
            wins = is_live & (beats | ((x != x) & (total == total)))
            total, winner = tl.where(wins, x, total), tl.where(wins, place, winner)
        else:
            total += tl.where(is_live, x, 0)
        p += 1
        steps -= 1
    return total, winner


@triton.jit(do_not_specialize=["edges"])
def reduce_pieces(
    partials: tl.tuple,
    winners: tl.tuple,
    offsets: tl.tuple,
    edges: tl.tensor,
    width: tl.tensor,
    unit: tl.tensor,
    operands: tl.tuple,
    winners_below: tl.tuple,
    formula: tl.constexpr,
    how: tl.constexpr,
    piece: tl.constexpr,
    lanes: tl.constexpr,
    features: tl.constexpr,
) -> None:
    """A level of partials, from the edges or from the level below, whose own span `unit` edges."""
    cut, f = _tile(tl.cdiv(width, features), lanes, features)
    begin = cut * piece
    group = _group_at(offsets, begin * unit)
    end = tl.minimum((_range_of(offsets, group, edges)[1] + unit - 1) // unit, begin + piece)
    total = _start((lanes, features), partials[0].dtype.element_ty, how)
    winner = tl.broadcast_to(begin * unit, (lanes, features))
    total, winner = _fold(
        total, winner, begin, end, group, f, width, operands, winners_below, formula, how
    )
    is_live = (cut < size_of(partials)) & (f < width)
    _write(partials, cut, f, is_live, total)
    if winners is not None:
        _write(winners, cut, f, is_live, winner)


@triton.jit(do_not_specialize=["edges"])
def reduce_groups(
    out: tl.tuple,
    arg: tl.tuple,
    initial: tl.tuple,
    ids: tl.tuple,
    partials: tl.tuple,
    winners: tl.tuple,
    offsets: tl.tuple,
    edges: tl.tensor,
    width: tl.tensor,
    operands: tl.tuple,
    formula: tl.constexpr,
    dtype: tl.constexpr,
    how: tl.constexpr,
    piece: tl.constexpr,
    lanes: tl.constexpr,
    features: tl.constexpr,
) -> None:
    """The levels of `partials` lie end to end. An empty group gives 0, and for its `arg` the
    number of edges. `ids` name the positions."""
    group, f = _tile(tl.cdiv(width, features), lanes, features)
    begin, end = _range_of(offsets, group, edges)
    count = end - begin
    total = _start((lanes, features), dtype, how)
    winner = tl.broadcast_to(begin, (lanes, features))
    size, level = tl.zeros((), tl.int64) + edges, tl.zeros((), tl.int64)
    stop = _first_cut(begin, end, size, piece)
    total, winner = _fold(total, winner, begin, stop, group, f, width, operands, None, formula, how)
    while size > piece:
        begin, end, size = tl.cdiv(begin, piece), tl.cdiv(end, piece), tl.cdiv(size, piece)
        first, last = level + begin, level + _first_cut(begin, end, size, piece)
        total, winner = _fold(
            total, winner, first, last, group, f, width, partials, winners, None, how
        )
        level += size

    is_live = (group < size_of(out)) & (f < width)
    if how == "mean":
        total = div(total, count.to(dtype))
    total = tl.where(count > 0, total, 0)
    if initial is not None:
        total += elements(initial, group, f, is_live).to(dtype)
    _write(out, group, f, is_live, total)
    if arg is not None:
        if ids is not None:
            winner = entries(ids, winner, is_live)
        _write(arg, group, f, is_live, tl.where(count > 0, winner, edges))


@triton.jit
def store_edges(
    out: tl.tuple,
    width: tl.tensor,
    operands: tl.tuple,
    formula: tl.constexpr,
    dtype: tl.constexpr,
    lanes: tl.constexpr,
    features: tl.constexpr,
) -> None:
    p, f = _tile(tl.cdiv(width, features), lanes, features)
    x = formula(operands, p, p, f, p < size_of(out), f < width, dtype)
    _write(out, p, f, (p < size_of(out)) & (f < width), x)


@triton.jit
def sum_features(
    out: tl.tuple,
    heads: tl.tensor,
    run: tl.tensor,
    operands: tl.tuple,
    formula: tl.constexpr,
    dtype: tl.constexpr,
    lanes: tl.constexpr,
    features: tl.constexpr,
) -> None:
    """Each head has a `run` of features."""
    p, head = _tile(heads, lanes, 1)
    total = tl.zeros((lanes, features), dtype)
    done = tl.zeros((), tl.int64)
    while done < run:
        f = done + tl.arange(0, features)[None, :]
        x = formula(operands, p, p, head * run + f, p < size_of(out), f < run, dtype)
        total += tl.where(f < run, x, 0)
        done += features
    _write(out, p, head, p < size_of(out), tl.sum(total, 1, keep_dims=True))


@triton.jit
def expand_indptr(out: tl.tuple, offsets: tl.tuple, lanes: tl.constexpr) -> None:
    """The group of each position, or -1."""
    p, column = _tile(1, lanes, 1)
    group = _group_at(offsets, p)
    begin, end = _range_of(offsets, group, size_of(out))
    _write(out, p, column, p < size_of(out), tl.where((begin <= p) & (p < end), group, -1))
