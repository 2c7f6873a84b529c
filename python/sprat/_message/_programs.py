"""From an elementwise expression to an edge program."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from sprat import _core
from sprat._arguments import Array
from sprat._message._ends import End
from sprat._message._expressions import Apply, Constant, Expr, Load, Mapped, Rows


def written(program: _core.EdgeProgram, x: Expr, order: End | None) -> _core.EdgeProgram:
    """With the steps of `x`, for the edges as they are listed, or sorted by an end."""
    _Writer(program, order).place_of(x)
    return program


class _Writer:
    def __init__(self, program: _core.EdgeProgram, order: End | None) -> None:
        self.program, self._order = program, order
        self._places: dict[Expr, int] = {}
        self._steps: dict[Hashable, int] = {}

    def place_of(self, x: Expr) -> int:
        place = self._places.get(x)
        if place is None:
            place = self._places[x] = self._write(x)
        return place

    def _write(self, x: Expr) -> int:
        if isinstance(x, Load):
            columns = None if x.columns is None else x.columns.tobytes()
            return self._once((id(x.array), x.rows, columns, id(x.matrix)), self._load, x)
        if isinstance(x, Constant):
            return self._once(x.number.hex(), self.program.constant, x.number)
        if x.stored is not None:
            return self.place_of(Load(x.stored, "edge"))
        if isinstance(x, Mapped):
            return self.place_of(x.resolved())
        assert isinstance(x, Apply)
        inputs = tuple(map(self.place_of, x.operands))
        return self._once((x.name, inputs), self.program.apply, x.name, inputs)

    def _once(self, key: Hashable, write: Callable[..., int], *arguments: object) -> int:
        """A derivative often repeats steps of the value's own formula."""
        place = self._steps.get(key)
        if place is None:
            place = self._steps[key] = write(*arguments)
        return place

    def _load(self, x: Load) -> int:
        matrix = () if x.matrix is None else (x.matrix,)
        return self.program.load(x.array, *self._row_of(x.rows), x.columns, *matrix)

    def _row_of(self, rows: Rows) -> tuple[str, Array | None]:
        order = self._order
        if rows == "all" or rows is order:
            return "group" if rows is order else "all", None
        if isinstance(rows, End):
            return "index", rows.index if order is None else order.in_order(rows)
        permutation = None if order is None else order.sorted()[1]
        return "position" if permutation is None else "index", permutation
