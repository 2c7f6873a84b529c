"""Each test runs one of the functions before it, in a process of its own."""

import contextlib
import ctypes
import gc
import itertools
import multiprocessing
import platform
import re
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import sprat
import sprat.torch as st
from promises.operands import Operands, bits_of
from promises.table import TABLE

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc and /proc")


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result(timeout=300)


def mapped_bytes():
    return 1024 * int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1])


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def holdings():
    """Python's objects, the bytes in use on the heap, all mapped bytes, and open files."""
    sprat.release_memory()
    gc.collect()
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    info = ctypes.CDLL(None).mallinfo2
    info.restype = MallocInfo
    files = len(list(Path("/proc/self/fd").iterdir()))
    return np.array([sys.getallocatedblocks(), info().counts[7], mapped_bytes(), files])


def train(o):
    x, values = (torch.tensor(array, requires_grad=True) for array in (o.x, o.a.values))
    edges = st.Edges(torch.tensor(o.source), torch.tensor(o.target))
    a = st.sparse(o.a.coalesce()) + st.sparse(o.a, values).T
    st.matmul(a, st.propagate(x, edges, "max")).sum().backward()


def mixed_calls(folder):
    """Good and failing ones, on new operands in each layout in turn, with some large results."""
    for layout in itertools.cycle(["csr", "bsc", "coo"]):
        operands = Operands(layout, nodes=80, folder=folder)
        yield partial(train, operands)
        yield partial(sprat.aggregate, np.ones((1, 2**20)), [0])
        for calls in TABLE.values():
            for call in calls(operands):
                yield call
                yield partial(call.func, *call.args[:1], np.array([-1]), *call.args[2:])


def growth(folder, leak):
    def run(count):
        for call in itertools.islice(mixed_calls(folder), count):
            with contextlib.suppress(IndexError, TypeError, ValueError):
                call()
            kept.extend([sprat.eye(1)] if leak and call.func is sprat.matmul else [])

    kept = []
    run(3000)
    before = holdings()
    run(10_000)
    return holdings() - before


def test_ten_thousand_mixed_calls_leak_nothing(tmp_path):
    # The allocators' own caches move a little, however many calls there are.
    allowed = [100, 32 << 10, 2 << 20, 1]
    np.testing.assert_array_less(in_a_new_process(growth, tmp_path, False), allowed)
    assert (in_a_new_process(growth, tmp_path, True) > allowed).any()


@contextlib.contextmanager
def room_for(spare_bytes):
    sprat.release_memory()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes() + spare_bytes, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def ask_for_too_much():
    n = 30_000
    column = sprat.sparse(np.ones((n, 1), np.float32))
    wide, zeros = np.ones((1, n), np.float32), np.zeros(n, np.int64)
    calls = [
        lambda: column @ column.T,
        lambda: column @ wide,
        lambda: column * column.T,
        lambda: column + wide,
        lambda: sprat.eye(n).to_dense(),
        lambda: sprat.eye(n).to("bsr", (n, n)),
        lambda: sprat.index_select(wide, 0, zeros),
        lambda: sprat.aggregate(wide, [0], size=n),
        lambda: column.T[zeros],
        lambda: sprat.zeros((n * n, 1)),
    ]
    assert column.sum() == n  # the threads are there before the cap
    with room_for(256 << 20):
        for call in calls:
            with pytest.raises(MemoryError):
                call()
            assert column.sum() == n


def test_under_a_cap_a_result_that_cannot_fit_raises_and_the_process_goes_on():
    in_a_new_process(ask_for_too_much)


def scatter_few_rows(shape, dtype, order):
    """The pages of `x` are only promised, so those that are never written cost nothing."""
    x, rng = np.zeros(shape, dtype, order), np.random.default_rng(0)
    rows, width = rng.choice(len(x) - 200, 100, replace=False).repeat(2) + 200, shape[1]
    x[:200] = 3
    sprat.scatter_add(np.zeros((1 << 16, 4)), 0, np.zeros((1 << 16, 4), int), 1)  # starts threads
    expanded = np.broadcast_to(rows[:, None], (200, width))
    wider = np.full((200, width), 3, np.int64 if dtype == "int8" else np.float64)
    # Each row is 2, and meets two that are 3.
    answers = {"sum": (6, 8), "mean": (3, 8 / 3), "prod": (9, 18), "max": (3, 3), "min": (3, 2)}
    for index, src in itertools.product([expanded, expanded.copy()], [3, x[:200], wider]):
        for reduce, include_self in [(None, False), *itertools.product(answers, [False, True])]:
            x[rows] = 2
            with room_for(16 << 20):
                if reduce is None:
                    sprat.scatter(x, 0, index, src, out=x)
                else:
                    sprat.scatter_reduce(x, 0, index, src, reduce, include_self=include_self, out=x)
            expected = np.array(answers[reduce][include_self] if reduce else 3).astype(dtype)
            assert (x[rows] == expected).all(), (shape, dtype, reduce, include_self)


def scatter_few_rows_into_gigabytes():
    scatter_few_rows((5 << 26, 16), "int8", "C")
    scatter_few_rows((1 << 29, 1), "float16", "C")
    for order in "CF":  # rows so wide that they repay grouping
        scatter_few_rows((1 << 15, 256), "float32", order)


def test_a_scatter_in_place_needs_memory_only_for_what_it_writes(monkeypatch):
    monkeypatch.setenv("NUMPY_MADVISE_HUGEPAGE", "0")
    in_a_new_process(scatter_few_rows_into_gigabytes)


def squeeze(folder):
    """The names of the operations that ran out of memory, as the cap rose until each one fitted."""
    refused, operands = set(), Operands("coo", folder=folder)
    for name, calls in TABLE.items():
        if name.endswith("_") or name in (".to_torch", ".to_scipy", ".as_operator"):
            continue
        for call in calls(operands):
            expected = bits_of(call())
            for spare_bytes in itertools.count(0, 256 << 10):
                with contextlib.suppress(MemoryError):
                    with room_for(spare_bytes):
                        result = call()
                    break
                refused.add(name)
            assert bits_of(result) == expected, name
    return refused


def test_any_operation_may_run_out_of_memory_at_any_point(tmp_path):
    assert {"matmul", "add", "gather", ".to", "load"} <= in_a_new_process(squeeze, tmp_path)


# A script, since this module's torch would lend its own threads.
START_A_THREAD_IN_THE_LAST_PAGES = """
import pathlib, resource, numpy as np, sprat

x, index, out = np.ones((9, 64)), np.zeros(40_000, int), np.zeros((40_000, 64))
sprat.set_num_threads(1)
sprat.index_select(x, 0, index, out=out)
sprat.set_num_threads(2)
limits, page = resource.getrlimit(resource.RLIMIT_AS), resource.getpagesize()
for spare_pages in range(-2, 8):
    mapped = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) + spare_pages
    resource.setrlimit(resource.RLIMIT_AS, (mapped * page + (8 << 20), limits[1]))
    for _ in range(10):
        out.fill(0)
        sprat.index_select(x, 0, index, out=out)
    resource.setrlimit(resource.RLIMIT_AS, limits)
    print(out.all())
"""


def test_a_thread_whose_stack_takes_the_last_memory_does_its_work():
    with_8_mib_stacks = ["sh", "-c", 'ulimit -S -s 8192 && exec "$@"', "sh"]
    command = [*with_8_mib_stacks, sys.executable, "-c", START_A_THREAD_IN_THE_LAST_PAGES]
    assert subprocess.check_output(command, text=True).split() == ["True"] * 10
