"""Sparse @ sparse at given positions, whose derivatives are two more of the same."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from sprat.torch._bridge import in_one_dtype
from sprat.torch._ops._declare import Rules, operator
from sprat.torch._ops._spmm import Needs, Tangents
from sprat.torch._shapes import bilinear


class Spgemm(Rules):
    """`a` and `b` are values at (row, column) indices without duplicates, as the result is.

    `sizes` are the rows of `a`, its columns, and those of `b`.
    """

    @staticmethod
    def shape(
        a: Tensor,
        b: Tensor,
        a_indices: Tensor,
        b_indices: Tensor,
        indices: Tensor,
        sizes: Sequence[int],
    ) -> Tensor:
        return a.new_empty(indices.shape[1])

    @staticmethod
    def vjp(needs: Needs, grad: Tensor, _: None, a: Tensor, b: Tensor, *where: Any) -> Tangents:
        of_a, of_b, of_grad, (rows, inner, columns) = where
        return (
            spgemm(grad, b.conj(), of_grad, of_b.flip(0), of_a, (rows, columns, inner))
            if needs[0]
            else None,
            spgemm(a.conj(), grad, of_a.flip(0), of_grad, of_b, (inner, rows, columns))
            if needs[1]
            else None,
        )

    @staticmethod
    def jvp(tangents: Tangents, _: None, a: Tensor, b: Tensor, *where: Any) -> Tensor:
        return bilinear(lambda left, right: spgemm(left, right, *where), tangents, a, b)


_spgemm = operator(Spgemm)


def spgemm(a: Tensor, b: Tensor, *where: Any) -> Tensor:
    return _spgemm(*in_one_dtype(a, b), *where)
