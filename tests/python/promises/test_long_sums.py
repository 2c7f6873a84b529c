"""The error of a long sum is that of one piece: it does not grow with the number of pieces."""

import numpy as np
import pytest

import sprat

TERMS = 1 << 22
TERM = np.float32(0.1)


def by_product(x):
    return sprat.sparse(np.ones((1, len(x)), np.float32)) @ x


def by_groups(x):
    return sprat.aggregate(x, sprat.Groups(np.zeros(len(x), np.int32)))


def by_edge_program(x):
    edges = sprat.Edges(np.arange(len(x)), np.zeros(len(x), int), len(x), 1)
    return sprat.aggregate(abs(sprat.at_source(x, edges)), edges)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("total", [by_product, by_groups, by_edge_program])
def test_millions_of_terms_keep_their_digits(total, width):
    found = total(np.full((TERMS, width), TERM))
    np.testing.assert_allclose(found, np.full((1, width), TERMS * float(TERM)), rtol=1.5e-5)
