"""The sinks of an edge program. Each takes the program as a function, `formula`, and its operands.

A thread has a *vector* of adjacent features, of one edge or group. So every tensor here has a row
for each thread, and Triton never has to pass one through shared memory into another layout.

In a reduction a thread takes a *piece* of one group, in order, so there are no atomics, and the
bits depend on the offsets alone. A group of `n` edges has `n // piece` pieces, or one. Where there
are more, each leaves a *partial* result, and those are joined.

None of this needs a schedule, so the host never reads the offsets. There is a *slot* for a partial
at every multiple of `piece` among the edges, and a group's pieces take the slots that lie in it.

A matrix is a tuple of its address, its rows and its two strides, and a vector of its address and
size.
"""

import triton
import triton.language as tl

from sprat.torch._backends.triton.formulas import addresses, bfloat16, div, elements, entries


@triton.jit
def _places(abreast: tl.tensor, threads: tl.constexpr) -> tl.tuple:
    """Each thread's row, and its place among those that are `abreast` there."""
    start = tl.program_id(0).to(tl.uint32).to(tl.uint64) * threads
    abreast = tl.cast(abreast, tl.uint32)
    own = tl.arange(0, threads)[:, None].to(tl.uint32) + (start % abreast).to(tl.uint32)
    return (start // abreast + own // abreast).to(tl.int64), (own % abreast).to(tl.int32)


@triton.jit
def _features(place: tl.tensor, vector: tl.constexpr) -> tl.tuple:
    """A thread's first, and all of them."""
    return place * vector, place * vector + tl.arange(0, vector)[None, :]


@triton.jit
def _write(out: tl.tuple, row: tl.tensor, f: tl.tensor, is_live: tl.tensor, x: tl.tensor) -> None:
    dtype: tl.constexpr = out[0].dtype.element_ty
    if dtype == tl.bfloat16:
        x = bfloat16(x)
    tl.store(addresses(out, row, f), x.to(dtype), is_live)


@triton.jit
def _group_at(offsets: tl.tuple, p: tl.tensor, count: tl.tensor) -> tl.tensor:
    """The last of the first `count` that starts at or before position `p`, or else the first."""
    group = tl.zeros(p.shape, count.dtype)
    while count > 1:
        half = count // 2
        group += tl.where(tl.load(offsets[0] + group + half) <= p, half, 0)
        count -= half
    return group


@triton.jit
def _range_of(offsets: tl.tuple, group: tl.tensor, edges: tl.tensor) -> tl.tuple:
    """Its first position and its length. It lies within the edges, whatever the offsets are."""
    is_group = (group >= 0) & (group + 1 < offsets[1])
    begin = tl.minimum(tl.maximum(entries(offsets, group, is_group), 0), edges)
    end = tl.minimum(tl.maximum(entries(offsets, group + 1, is_group), begin), edges)
    return begin.to(edges.dtype), (end - begin).to(edges.dtype)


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
    x: tl.tensor,
    place: tl.tensor,
    is_live: tl.tensor,
    how: tl.constexpr,
) -> tl.tuple:
    """NaN wins, and the first wins a tie."""
    if how == "max" or how == "min":
        beats = x > total if how == "max" else x < total
        wins = is_live & (beats | ((x != x) & (total == total)))
        return tl.where(wins, x, total), tl.where(wins, place, winner)
    else:
        return tl.where(is_live, total + x, total), winner


@triton.jit
def _finish(
    out: tl.tuple,
    arg: tl.tuple,
    initial: tl.tuple,
    ids: tl.tuple,
    group: tl.tensor,
    f: tl.tensor,
    is_live: tl.tensor,
    total: tl.tensor,
    winner: tl.tensor,
    count: tl.tensor,
    edges: tl.tensor,
    how: tl.constexpr,
) -> None:
    """An empty group gives 0, and for its `arg` the number of edges. `ids` name the positions."""
    if how == "mean":
        total = div(total, count.to(total.dtype))
    total = tl.where(count > 0, total, 0)
    if initial is not None:
        total += elements(initial, group, f, is_live).to(total.dtype)
    _write(out, group, f, is_live, total)
    if arg is not None:
        if ids is not None:
            winner = entries(ids, winner, is_live)
        _write(arg, group, f, is_live, tl.where(count > 0, winner, edges))


@triton.jit
def reduce_pieces(
    out: tl.tuple,
    arg: tl.tuple,
    initial: tl.tuple,
    ids: tl.tuple,
    partials: tl.tuple,
    winners: tl.tuple,
    owners: tl.tuple,
    offsets: tl.tuple,
    edges: tl.tensor,
    abreast: tl.tensor,
    operands: tl.tuple,
    formula: tl.constexpr,
    unrolled: tl.constexpr,
    how: tl.constexpr,
    piece: tl.constexpr,
    vector: tl.constexpr,
    threads: tl.constexpr,
) -> None:
    """The first rows are the slots, whose `owners` are their groups, or -1 where there is none.
    The other rows are the groups, and finish those of one piece."""
    slots, groups = partials[1], offsets[1] - 1
    row, place = _places(abreast, threads)
    first, f = _features(place, vector)
    row = row.to((edges + groups).dtype)
    is_slot = row < slots
    has_slots = tl.program_id(0).to(tl.int64) * threads < slots.to(tl.int64) * abreast
    group = _group_at(offsets, tl.minimum(row, slots) * piece, tl.where(has_slots, groups, 0))
    group = tl.where(is_slot, group, row - slots)
    begin, count = _range_of(offsets, group, edges)
    pieces = tl.maximum(count // piece, 1)
    own = tl.where(is_slot, row - tl.cdiv(begin, piece), 0).to(begin.dtype)
    count = tl.where((is_slot == (pieces > 1)) & (own >= 0) & (own < pieces), count, 0)
    p = begin + own * piece
    end = tl.where(count > 0, tl.where(own + 1 < pieces, p + piece, begin + count), p)

    total = _start(f.shape, partials[0].dtype.element_ty, how)
    winner = tl.broadcast_to(p, f.shape)
    steps = tl.max(end - p)
    while steps > 0:
        for _ in tl.static_range(unrolled):
            x = formula(operands, p, group, first, f, p < end, total.dtype)
            total, winner = _fold(total, winner, x, p, p < end, how)
            p += 1
        steps -= unrolled

    tl.store(owners[0] + row, tl.where(count > 0, group, -1), is_slot & (place == 0))
    _write(partials, row, f, is_slot, total)
    if winners is not None:
        _write(winners, row, f, is_slot, winner)
    is_live = ~is_slot & (group < out[1])
    _finish(out, arg, initial, ids, group, f, is_live, total, winner, count, edges, how)


@triton.jit
def join_partials(
    out: tl.tuple,
    arg: tl.tuple,
    initial: tl.tuple,
    ids: tl.tuple,
    partials: tl.tuple,
    winners: tl.tuple,
    owners: tl.tuple,
    offsets: tl.tuple,
    edges: tl.tensor,
    abreast: tl.tensor,
    stride: tl.tensor,
    span: tl.tensor,
    unrolled: tl.constexpr,
    how: tl.constexpr,
    piece: tl.constexpr,
    vector: tl.constexpr,
    threads: tl.constexpr,
) -> None:
    """A thread takes a group's partials in a `span` of slots, where by now they are `stride` apart.
    If those are all, it finishes the group. Or else it leaves their total in the first."""
    slot, place = _places(abreast, threads)
    slot, f = slot.to(edges.dtype), _features(place, vector)[1]
    group = entries(owners, slot, True)
    begin, count = _range_of(offsets, group, edges)
    own, pieces = slot - tl.cdiv(begin, piece), count // piece
    is_first = (pieces > stride) & (own & (span - 1) == 0)
    left = tl.where(is_first, tl.cdiv(tl.minimum(pieces - own, span), stride), 0)

    total = _start(f.shape, partials[0].dtype.element_ty, how)
    winner = tl.broadcast_to(begin + own * piece, f.shape)
    steps, done = tl.max(left), tl.zeros((), left.dtype)
    while done < steps:
        for _ in tl.static_range(unrolled):
            row, is_live = slot + done * stride, done < left
            found = winner if winners is None else elements(winners, row, f, is_live)
            x = elements(partials, row, f, is_live)
            total, winner = _fold(total, winner, x, found.to(winner.dtype), is_live, how)
            done += 1

    is_all = pieces <= span
    _write(partials, slot, f, is_first & ~is_all, total)
    if winners is not None:
        _write(winners, slot, f, is_first & ~is_all, winner)
    _finish(out, arg, initial, ids, group, f, is_first & is_all, total, winner, count, edges, how)


@triton.jit
def store_edges(
    out: tl.tuple,
    abreast: tl.tensor,
    operands: tl.tuple,
    formula: tl.constexpr,
    dtype: tl.constexpr,
    vector: tl.constexpr,
    threads: tl.constexpr,
) -> None:
    p, place = _places(abreast, threads)
    first, f = _features(place, vector)
    p = p.to(out[1].dtype)
    _write(out, p, f, p < out[1], formula(operands, p, p, first, f, p < out[1], dtype))


@triton.jit
def sum_features(
    out: tl.tuple,
    abreast: tl.tensor,
    operands: tl.tuple,
    run: tl.tensor,
    team: tl.constexpr,
    formula: tl.constexpr,
    dtype: tl.constexpr,
    vector: tl.constexpr,
    threads: tl.constexpr,
) -> None:
    """Each head has a `run` of vectors, and a `team` of threads."""
    p, place = _places(abreast, threads)
    p, head, own = p.to(out[1].dtype), place // team, place % team
    total, left = tl.zeros((threads, 1), dtype), tl.cast(run, tl.int32)
    while left > 0:
        first, f = _features(head * run + own, vector)
        is_live = (p < out[1]) & (own < run)
        x = tl.where(is_live, formula(operands, p, p, first, f, is_live, dtype), 0)
        total += tl.sum(tl.broadcast_to(x, f.shape), 1, keep_dims=True)
        own += team
        left -= team
    total = tl.sum(total.reshape(threads // team, team), 1, keep_dims=True)
    p, head = _places(abreast // team, threads // team)
    _write(out, p, head, p < out[1], total)


@triton.jit
def expand_indptr(out: tl.tuple, offsets: tl.tuple, threads: tl.constexpr) -> None:
    """The group of each position, or -1."""
    p, column = _places(1, threads)
    group = _group_at(offsets, p, offsets[1] - 1)
    begin, count = _range_of(offsets, group, out[1])
    is_member = (begin <= p) & (p < begin + count)
    _write(out, p, column, p < out[1], tl.where(is_member, group, -1))


@triton.jit(debug=True)
def assert_within(index: tl.tuple, size: tl.tensor, copy: tl.tuple, threads: tl.constexpr) -> None:
    """Of a matrix of one column, which is also written to any `copy`."""
    p, column = _places(1, threads)
    found = elements(index, p, column, p < index[1])
    tl.device_assert((p >= index[1]) | ((found >= 0) & (found < size)), "an index is out of range")
    if copy is not None:
        _write(copy, p, column, p < index[1], found)
