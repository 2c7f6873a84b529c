"""SciPy's conversions, sorts and selection of lines."""

from __future__ import annotations

from typing import Any

import numpy as np

from sprat import _core
from sprat._thresholds import SCIPY_THREADS, SCIPY_WORK
from sprat.scipy._lines import (
    INDEX_DTYPES,
    NUMBERS,
    Lines,
    class_of,
    delivered,
    expect,
    expect_enough,
    plain,
)


def _to_move(a: Any, entries: int) -> Lines:
    expect_enough(entries, SCIPY_WORK)
    expect_enough(_core.get_num_threads(), SCIPY_THREADS, "one thread")
    return Lines.of(a).as_words()


def transposed(a: Any, copy: bool = False) -> Any:
    lines = _to_move(a, len(a.data))
    indptr, indices, words, _ = _core.transpose_lines(lines)
    make = class_of("csc" if a.format == "csr" else "csr", a)
    result = delivered(make, a.shape, (indptr, indices, words.view(a.dtype)), lines[:2])
    result.has_sorted_indices = True
    return result


def selected(a: Any, idx: Any) -> Any:
    chosen = np.ravel(idx)
    expect(chosen.dtype in INDEX_DTYPES and chosen.flags.aligned, "index dtype")
    lines = _to_move(a, len(a.data) * len(chosen) // len(a.indptr))
    indptr, indices, words, _ = _core.select_lines(lines, chosen)
    shape = (len(chosen), lines.extent)[:: 1 if a.format == "csr" else -1]
    return delivered(type(a), shape, (indptr, indices, words.view(a.dtype)), lines[:2])


def sort(a: Any) -> None:
    expect_enough(len(a.data), SCIPY_WORK)
    expect(not a.has_sorted_indices, "sorted already")
    lines = Lines.of(a).as_words()
    for given, part in zip((a.indices, a.data), lines[1:3], strict=True):
        expect(part.flags.writeable and np.may_share_memory(given, part), "unusual arrays")
    expect(not np.may_share_memory(lines.indices, lines.values), "unusual arrays")
    _core.sort_lines(lines)
    a.has_sorted_indices = True


def compressed(layout: str, a: Any, copy: bool = False) -> Any:
    """From COO, whose duplicates are added up."""
    expect(a.ndim == 2, "not a matrix")
    expect(not a.has_canonical_format, "sorted already")
    expect_enough(len(a.data), SCIPY_WORK)
    values, ends = plain(a.data), [np.asarray(x) for x in a.coords]
    expect(values.dtype in NUMBERS, "dtype")
    expect(all(x.dtype in INDEX_DTYPES and x.shape == values.shape for x in ends), "unusual arrays")
    found = _core.coo(np.stack(ends), values, tuple(map(int, a.shape)), None, True).to(layout, None)
    sums = found.values.copy() if np.may_share_memory(found.values, values) else found.values
    parts = found.indptr, found.indices, sums
    result = delivered(class_of(layout, a), a.shape, parts, ends, len(values))
    result.has_canonical_format = True
    return result
