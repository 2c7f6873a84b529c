"""The promises, on the paths that large inputs take."""

import numpy as np
import pytest

import sprat
import thresholds
from promises.operands import Operands, arrays_of, bits_of
from promises.table import TABLE


@pytest.mark.both_sides
@pytest.mark.parametrize("layout", ["csr", "bsc", "coo"])
@pytest.mark.parametrize("name", TABLE)
def test_the_bits_do_not_depend_on_the_threads_nor_the_values_on_the_path(name, layout, tmp_path):
    def results():
        operands = Operands(layout, "float64", nodes=40, folder=tmp_path)
        return [call() for call in TABLE[name](operands)]

    found = results()
    sprat.set_num_threads(1)
    assert bits_of(results()) == bits_of(found)
    thresholds.move([])
    for got, expected in zip(arrays_of(found), arrays_of(results()), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-12)
