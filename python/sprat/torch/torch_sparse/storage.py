"""A matrix's entries in row-major order, with what is derived from them.

PyG's layers name this class in their signatures, so its own methods keep to what TorchScript can
compile. Its attributes have torch_sparse's names, since PyG reads them and pickles hold them.
"""

from __future__ import annotations

import torch
from torch import Tensor

from sprat.torch.torch_scatter import segment_coo
from sprat.torch.torch_sparse import _steps
from sprat.torch.torch_sparse._moves import Moves

_CACHES = "rowcount", "colptr", "colcount", "csr2csc", "csc2csr"


def get_layout(layout: str | None = None) -> str:
    """The order of some values: "coo" and "csr" are the storage's own."""
    if layout is None:
        return "coo"
    if layout not in ["coo", "csr", "csc"]:
        raise ValueError(f"layout must be 'coo', 'csr' or 'csc', not '{layout}'")
    return layout


class _Caches(Moves):
    def cached_keys(self) -> list[str]:
        return [name for name in _CACHES if getattr(self, f"_{name}") is not None]

    def num_cached_keys(self) -> int:
        return len(self.cached_keys())

    def fill_cache_(self) -> _Caches:
        for name in ("row", "rowptr", *_CACHES):
            getattr(self, name)()
        return self

    def clear_cache_(self) -> _Caches:
        vars(self).update({f"_{name}": None for name in _CACHES})
        return self


for _name in ("row", "rowptr", *_CACHES):
    setattr(_Caches, f"has_{_name}", lambda self, key=f"_{_name}": getattr(self, key) is not None)


class SparseStorage(_Caches):
    """Duplicates stay, and the values may be absent or have more dimensions."""

    def __init__(
        self,
        row: Tensor | None = None,
        rowptr: Tensor | None = None,
        col: Tensor | None = None,
        value: Tensor | None = None,
        sparse_sizes: tuple[int | None, int | None] | None = None,
        rowcount: Tensor | None = None,
        colptr: Tensor | None = None,
        colcount: Tensor | None = None,
        csr2csc: Tensor | None = None,
        csc2csr: Tensor | None = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> None:
        if col is None:
            raise ValueError("a sparse tensor needs col")
        rows = None if sparse_sizes is None else sparse_sizes[0]
        columns = None if sparse_sizes is None else sparse_sizes[1]
        if rowptr is not None:
            if rows is not None and rows != rowptr.numel() - 1:
                raise ValueError(f"rowptr has {rowptr.numel()} elements, but there are {rows} rows")
            if not trust_data:
                _steps.check_indptr(rowptr, col.numel())
            rows, rowptr = rowptr.numel() - 1, rowptr.long().contiguous()
        if row is not None:
            if row.shape != col.shape:
                raise ValueError(f"row has {row.numel()} elements, but col has {col.numel()}")
            rows, row = _steps.checked_size("row", row, rows, trust_data), row.contiguous()
        if rows is None or (row is None and rowptr is None):
            raise ValueError("a sparse tensor needs row or rowptr")

        self._sparse_sizes = rows, _steps.checked_size("col", col, columns, trust_data)
        self._row = row
        self._rowptr = rowptr
        self._col = col.contiguous()
        self._value = value
        self._rowcount = rowcount
        self._colptr = colptr
        self._colcount = colcount
        self._csr2csc = csr2csc
        self._csc2csr = csc2csr
        self.set_value_(value, "coo")
        if not is_sorted and bool((self._steps_between() < 0).any()):
            self._sort()

    @staticmethod
    def empty() -> SparseStorage:
        none = torch.empty([0], dtype=torch.int64)
        return SparseStorage(none, None, none)

    def _steps_between(self) -> Tensor:
        """From each entry to the next: positive onwards, and 0 at a duplicate."""
        down = self.row().diff()
        return torch.where(down == 0, self._col.diff(), down)

    def _sort(self) -> None:
        rows, columns = self._sparse_sizes
        order, value = _steps.row_major_order(self.row(), self._col, rows, columns), self._value
        self._row, self._col = self.row().index_select(0, order), self._col.index_select(0, order)
        self._value = None if value is None else value.index_select(0, order)
        self._csr2csc = None
        self._csc2csr = None

    def sparse_sizes(self) -> tuple[int, int]:
        return self._sparse_sizes

    def sparse_size(self, dim: int) -> int:
        return self._sparse_sizes[dim]

    def col(self) -> Tensor:
        return self._col

    def value(self) -> Tensor | None:
        return self._value

    def has_value(self) -> bool:
        return self._value is not None

    def row(self) -> Tensor:
        if self._row is None:
            self._row = _steps.index_of(_present(self._rowptr), self._col.numel())
        return _present(self._row)

    def rowptr(self) -> Tensor:
        if self._rowptr is None:
            self._rowptr = _steps.indptr_of(_present(self._row), self._sparse_sizes[0])
        return _present(self._rowptr)

    def rowcount(self) -> Tensor:
        if self._rowcount is None:
            self._rowcount = self.rowptr().diff()
        return _present(self._rowcount)

    def colcount(self) -> Tensor:
        if self._colcount is None:
            self._colcount = self.colptr().diff()
        return _present(self._colcount)

    def colptr(self) -> Tensor:
        if self._colptr is None:
            self._colptr, self._csr2csc = _steps.sorted_by(self._col, self._sparse_sizes[1])
        return _present(self._colptr)

    def csr2csc(self) -> Tensor:
        """The entries, in column-major order."""
        if self._csr2csc is None:
            self._colptr, self._csr2csc = _steps.sorted_by(self._col, self._sparse_sizes[1])
        return _present(self._csr2csc)

    def csc2csr(self) -> Tensor:
        """Each entry's place in that order."""
        if self._csc2csr is None:
            self._csc2csr = _steps.inverse_of(self.csr2csc())
        return _present(self._csc2csr)

    def set_value_(self, value: Tensor | None, layout: str | None = None) -> SparseStorage:
        if value is not None:
            if value.dim() == 0 or value.shape[0] != self._col.numel():
                entries = self._col.numel()
                raise ValueError(f"value has shape {value.shape}, but there are {entries} entries")
            value = (value[self.csc2csr()] if get_layout(layout) == "csc" else value).contiguous()
        self._value = value
        return self

    def set_value(self, value: Tensor | None, layout: str | None = None) -> SparseStorage:
        shared = SparseStorage(
            self._row,
            self._rowptr,
            self._col,
            None,
            self._sparse_sizes,
            self._rowcount,
            self._colptr,
            self._colcount,
            self._csr2csc,
            self._csc2csr,
            is_sorted=True,
            trust_data=True,
        )
        return shared.set_value_(value, layout)

    def _of(
        self, row: Tensor, col: Tensor, value: Tensor | None, sizes: tuple[int, int]
    ) -> SparseStorage:
        """Another, checked and sorted. TorchScript lets a class use none of its own defaults."""
        return SparseStorage(
            row, None, col, value, sizes, None, None, None, None, None, False, False
        )

    def sparse_resize(self, sparse_sizes: tuple[int, int]) -> SparseStorage:
        """The entries must fit."""
        return self._of(self.row(), self._col, self._value, sparse_sizes)

    def sparse_reshape(self, num_rows: int, num_cols: int) -> SparseStorage:
        """One of the sizes may be -1."""
        rows, columns = self._sparse_sizes
        height = num_rows if num_rows >= 0 else rows * columns // max(num_cols, 1)
        width = num_cols if num_cols >= 0 else rows * columns // max(num_rows, 1)
        if height * width != rows * columns:
            raise ValueError(f"{rows} x {columns} cannot be reshaped to {num_rows} x {num_cols}")
        places = self.row() * columns + self._col
        return self._of(places // width, places % width, self._value, (height, width))

    def is_coalesced(self) -> bool:
        return bool((self._steps_between() > 0).all())

    def coalesce(self, reduce: str = "add") -> SparseStorage:
        steps = self._steps_between()
        if bool((steps > 0).all()):
            return self
        if bool((steps < 0).any()):  # it was only said to be sorted
            own = self._of(self.row(), self._col, self._value, self._sparse_sizes)
            steps = own._steps_between()
        else:
            own = self
        is_first = torch.cat([steps.new_ones([1]), steps]) > 0
        firsts, value = is_first.nonzero()[:, 0], own._value
        if value is not None:
            value = segment_coo(value, is_first.cumsum(0) - 1, None, firsts.numel(), reduce)
        return self._of(own.row()[firsts], own._col[firsts], value, self._sparse_sizes)


def _present(x: Tensor | None) -> Tensor:
    assert x is not None
    return x
