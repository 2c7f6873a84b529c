"""Each case breaks one rule of the constructors, and no other, in every compressed layout."""

import numpy as np
import pytest

import sprat

COMPRESSED = ["csr", "csc", "bsr", "bsc"]


def arguments(layout, indptr=None, indices=None):
    """A batch of two hybrid matrices, of 3 lines by 4. Its blocks, if any, are 2 x 3."""
    block = (2, 3) if layout[0] == "b" else ()
    grid = (3, 4) if layout[2] == "r" else (4, 3)
    return {
        "indptr": np.array([[0, 2, 2, 3], indptr or [0, 1, 3, 3]]),
        "indices": np.array([[0, 3, 1], indices or [2, 0, 1]]),
        "values": np.ones((2, 3, *block, 5)),
        "shape": (2, *np.multiply(grid, block or 1).tolist(), 5),
    }


def build(layout, given):
    return getattr(sprat, layout)(**given)


@pytest.mark.parametrize("layout", COMPRESSED)
def test_the_unbroken_arguments_pass_and_give_the_smallest_shape(layout):
    given = arguments(layout)
    assert build(layout, given | {"shape": None}).shape == build(layout, given).shape
    assert build(layout, given).shape == given["shape"]


@pytest.mark.parametrize("layout", COMPRESSED)
@pytest.mark.parametrize(
    ("argument", "change", "message"),
    [
        ("indptr", lambda x: x[:1], "differ only in their last size"),
        ("indices", lambda x: x[:1], "differ only in their last size"),
        ("indices", lambda x: x[0], "differ only in their last size"),
        ("indptr", lambda x: x[0, 0], "at least one entry"),
        ("indptr", lambda x: x[:, :0], "at least one entry"),
        ("indptr", lambda x: np.c_[x, [3, 3]], "indptr has 5 entries, but shape .* needs 4"),
        ("values", lambda x: x[:1], "must start with the shape of indices"),
        ("values", lambda x: x[:, :2], "must start with the shape of indices"),
        ("values", lambda x: x[..., :4], r"dense shape \(4,\)"),
        ("shape", lambda x: (3, *x[1:]), r"batch shape \(2,\)"),
        ("shape", lambda x: x[1:], r"is not \(\*batch, rows, cols, \*dense\)"),
        ("shape", lambda x: (1, *x), r"is not \(\*batch, rows, cols, \*dense\)"),
        ("shape", lambda x: (2, x[1], -x[2], 5), "negative size"),
    ],
)
def test_a_rule_of_dimensions(layout, argument, change, message):
    given = arguments(layout)
    for check in (True, False):
        with pytest.raises(ValueError, match=f"^{layout}: .*{message}"):
            build(layout, given | {argument: change(given[argument]), "check": check})


@pytest.mark.parametrize("layout", ["bsr", "bsc"])
def test_the_rules_of_blocks(layout):
    given = arguments(layout)
    for extra in ((0, 1, 0, 0), (0, 0, 1, 0)):
        with pytest.raises(ValueError, match=r"blocks of shape \(2, 3\) do not divide"):
            build(layout, given | {"shape": np.add(given["shape"], extra)})
    with pytest.raises(ValueError, match="and then that of a block"):
        build(layout, given | {"values": np.ones((2, 3, 2))})
    with pytest.raises(ValueError, match="are empty"):
        build(layout, given | {"values": np.ones((2, 3, 0, 3, 5))})


@pytest.mark.parametrize("layout", COMPRESSED)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indptr": [1, 1, 3, 3]}, r"indptr\[1, 0\] = 1, but it must start at 0"),
        ({"indptr": [0, 1, 2, 2]}, r"indptr\[1, 3\] = 2, but it must end at nnz = 3"),
        ({"indptr": [0, 1, 0, 3]}, r"indptr\[1, 2\] = 0 is less than indptr\[1, 1\] = 1"),
        ({"indices": [2, 0, 4]}, r"= 4, in {line} 1 of batch \(1,\), is out of range for 4 "),
        ({"indices": [2, -1, 1]}, r"= -1, in {line} 1 of batch \(1,\), is out of range"),
        ({"indices": [2, 1, 0]}, r"= 0, in {line} 1 of batch \(1,\), is less than the index"),
        ({"indices": [2, 1, 1]}, r"= 1, in {line} 1 of batch \(1,\), repeats the index"),
    ],
)
def test_a_rule_of_contents(layout, change, message):
    line = ("block " if layout[0] == "b" else "") + ("row" if layout[2] == "r" else "column")
    with pytest.raises(ValueError, match=f"^{layout}: .*{message.format(line=line)}"):
        build(layout, arguments(layout, **change))
    if "indices" in change:
        unchecked = build(layout, arguments(layout, **change) | {"check": False})
        with pytest.raises(ValueError, match=message.format(line=line)):
            unchecked.validate()


@pytest.mark.parametrize("layout", COMPRESSED)
@pytest.mark.parametrize("argument", ["indptr", "indices"])
def test_indices_are_integers(layout, argument):
    given = arguments(layout)
    with pytest.raises(TypeError, match=f"{argument} must hold integers"):
        build(layout, given | {argument: given[argument].astype(float)})
