import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import ml_dtypes
import numpy as np
import pytest

import sprat
import sprat.torch
from promises.operands import Operands, arrays_of, bits_of
from promises.table import TABLE, WITHOUT_WORK, function_of, public_names
from sprat import SparseTensor, _core

FORMS = [("csr", "float32"), ("csc", "float64"), ("bsr", "float32"), ("bsc", "float16")]
FORMS += [("coo", "float32")]
IN_PLACE = [name for name in TABLE if name.endswith("_") and not name.endswith("__")]
WITH_OUT = [name for name in TABLE if "out" in inspect.signature(function_of(name)).parameters]

every_operation = pytest.mark.parametrize("name", TABLE)


@pytest.fixture(params=FORMS, ids="-".join)
def operands(request, tmp_path):
    """Makes a new set each time, so that what a pattern keeps is built under each setting."""
    return partial(Operands, *request.param, folder=tmp_path)


def results_of(name, operands):
    return [call() for call in TABLE[name](operands)]


def test_the_table_has_every_public_operation_and_so_has_the_torch_layer():
    assert public_names() - WITHOUT_WORK == TABLE.keys() - {".__getitem__"}
    assert set(sprat.__all__) - {"Config"} <= set(sprat.torch.__all__)


@every_operation
def test_any_threads_and_any_order_of_tasks_give_the_same_bits(name, operands):
    def bits():
        return bits_of(results_of(name, operands()))

    sprat.set_num_threads(1)
    expected, shuffled = bits(), []
    sprat.set_num_threads(2)
    assert bits() == expected
    sprat.set_num_threads(37)
    _core.time_tasks(lambda: shuffled.extend(bits()), shuffle=True)
    assert shuffled == expected


def test_the_operands_are_large_enough_to_be_shared_out():
    sprat.set_num_threads(37)
    serial = set()
    for name in ("gather", "scatter", "aggregate", ".coalesce", "sin", "add", "matmul", "softmax"):
        for call in TABLE[name](Operands("coo")):
            serial |= set() if _core.time_tasks(call) else {name}
    assert not serial


@every_operation
def test_instruction_sets_agree_to_rounding(name, operands):
    best, found = sprat.config()["isa"], {}
    try:
        for isa in ("baseline", "avx2", "avx512"):
            _core.cap_isa(isa)
            found[sprat.config()["isa"]] = arrays_of(results_of(name, operands()))
    finally:
        _core.cap_isa(best)
    if len(found) == 1:
        pytest.skip("this CPU has one instruction set")
    # A sum of thousands of terms is out by some tens of roundings, in the wide type.
    dtype = np.dtype(operands().dtype)
    error = 2 * ml_dtypes.finfo(dtype).eps if dtype.itemsize == 2 else 32 * np.finfo(dtype).eps
    for arrays in found.values():
        for got, expected in zip(arrays, found[best], strict=True):
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
            if got.tobytes() != expected.tobytes():
                assert got.dtype.kind == "f"
                near_zero = np.finfo(dtype).smallest_normal
                np.testing.assert_allclose(got, expected, rtol=error, atol=near_zero)


def expect_valid(a):
    """By NumPy, and not by the checks that are under test."""
    sizes = np.array(a.shape) // (a.blocksize or 1) if a.layout != "coo" else np.array(a.shape)
    assert len(a.values) == a.nnz
    if a.layout == "coo":
        places = np.ravel_multi_index(a.indices, sizes)  # raises for an index out of range
        assert a.is_coalesced == (np.diff(places) > 0).all()
        return
    lines, across = sizes if a.layout in ("csr", "bsr") else sizes[::-1]
    assert (len(a.indptr), a.indptr[0], a.indptr[-1]) == (lines + 1, 0, a.nnz)
    line = np.arange(lines).repeat(np.diff(a.indptr))
    assert (np.diff(np.ravel_multi_index((line, a.indices), (lines, across))) > 0).all()


def sparse_parts(result):
    if isinstance(result, tuple):
        return [a for part in result for a in sparse_parts(part)]
    if not isinstance(result, SparseTensor):
        return []
    is_batch = result.layout != "coo" and result.ndim > 2
    return [result.select(0, i) for i in range(result.shape[0])] if is_batch else [result]


def inputs_of(call):
    given = [*call.args, *call.keywords.values()]
    return [x for x in given if isinstance(x, np.ndarray | SparseTensor)]


@every_operation
def test_results_are_valid_and_inputs_stay_as_they_were(name, operands):
    for call in TABLE[name](operands()):
        inputs = inputs_of(call)[name in IN_PLACE :]
        before = bits_of(inputs)
        for a in sparse_parts(call()):
            expect_valid(a)
            a.validate()
        assert bits_of(inputs) == before


def spoiled(argument):
    """Bad stand-ins. A bad index comes last, after a loop that checks as it goes has written."""
    if isinstance(argument, np.ndarray) and argument.dtype.kind == "i":
        for bad in (-1, np.iinfo(argument.dtype).max):
            index = argument.copy()
            index.flat[-1] = bad
            yield index
    if isinstance(argument, np.ndarray | SparseTensor):
        yield argument[2:]
        yield argument.astype("complex64")
    yield "nothing"


def bad_calls(call, first):
    """With each argument in turn spoiled, from the `first`, so that a method keeps its `self`."""
    for position, argument in list(enumerate(call.args))[first:]:
        for bad in spoiled(argument):
            arguments = *call.args[:position], bad, *call.args[position + 1 :]
            yield position, partial(call.func, *arguments, **call.keywords)


def fails_without_a_write(call, out):
    before = bits_of(out)
    try:
        call()
    except (IndexError, TypeError, ValueError):
        assert bits_of(out) == before
        return True
    return False


def marked(result):
    """An `out` for this result, on its very pattern if it is sparse, with values of its own."""
    if isinstance(result, SparseTensor):
        return result.with_values(marked(result.values))
    return np.full_like(result, 77)


@pytest.mark.parametrize("name", WITH_OUT)
def test_out_gets_the_result_or_else_stays_as_it_was(name, operands):
    for call in TABLE[name](operands(nodes=1500)):
        result = call()
        result = result[0] if isinstance(result, tuple) else result
        call(out=(out := marked(result)))
        assert bits_of(out) == bits_of(result)
        first = name.count(".")
        refused = {
            position
            for position, bad in bad_calls(call, first)
            if fails_without_a_write(partial(bad, out=(out := marked(result))), out)
        }
        assert refused == set(range(first, len(call.args)))


@pytest.mark.parametrize("name", [name for name in IN_PLACE if name != ".zero_"])
def test_a_tensor_stays_as_it_was_after_an_error_in_place(name, operands):
    (call,) = TABLE[name](operands(nodes=1500))
    bad = bad_calls(call, first=1)
    refused = {position for position, each in bad if fails_without_a_write(each, call.args[0])}
    assert refused == set(range(1, len(call.args)))


@pytest.mark.parametrize("layout", ["csc", "coo"])
@pytest.mark.parametrize("name", [name for name in TABLE if name not in IN_PLACE])
def test_many_threads_share_the_operands_from_their_first_use(name, layout, tmp_path):
    threads = 4
    start = threading.Barrier(threads)

    def together(call):
        start.wait()
        return bits_of(call())

    alone, shared = (TABLE[name](Operands(layout, folder=tmp_path)) for _ in range(2))
    with ThreadPoolExecutor(threads) as pool:
        for reference, call in zip(alone, shared, strict=True):
            assert list(pool.map(together, [call] * threads)) == [bits_of(reference())] * threads
