import pytest

from grid import OPERATIONS, table
from grid.cell import KINDS, cells, kind_of
from grid.samples import LAYOUTS
from reference import DTYPES


def check(operation, layout, kind, dtype):
    seed = DTYPES.index(dtype) + 100 * OPERATIONS.index(operation)
    for cell in cells(layout, kind, dtype, seed):
        if cell.dense_dim and not operation.hybrid:
            with pytest.raises(ValueError, match="dense dimensions"):
                operation.run(cell)
        elif kind_of(dtype) not in operation.dtypes:
            with pytest.raises(TypeError, match=str(dtype)):
                operation.run(cell)
        else:
            operation.run(cell)


@pytest.mark.both_sides
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.name)
def test_a_cell_equals_its_dense_equivalent_or_has_no_meaning(operation, layout, kind, run_of_test):
    dtypes = DTYPES
    if run_of_test == "moved":  # an operation's cells share the dtypes out
        meant = [dtype for dtype in DTYPES if kind_of(dtype) in operation.dtypes]
        dtypes = [meant[(LAYOUTS.index(layout) * len(KINDS) + [*KINDS].index(kind)) % len(meant)]]
    for dtype in dtypes:  # a test for each would cost pytest as much as the checks do
        print(dtype)
        check(operation, layout, kind, dtype)


def test_the_support_table_in_the_docs_is_that_of_this_grid():
    assert table.table() in table.PAGE.read_text(), "run: make docs"
