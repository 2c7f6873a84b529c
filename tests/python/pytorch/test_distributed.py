"""Gloo ranks on the loopback interface, against one process."""

import datetime
import itertools
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

import sprat
import sprat.torch as st
from bench.shards import count
from reference import ROOT
from sprat.torch.distributed import ShardedSparse, balanced_bounds, matmul

ENVIRONMENT = os.environ | {
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "PYTHONPATH": os.pathsep.join(str(ROOT / each) for each in ("", "python", "tests/python")),
}
CUTS = {1: [[0, 40]], 2: [[0, 17, 40], [0, 0, 40]], 3: [[0, 9, 30, 40], [0, 25, 25, 40]]}
WATCHED_EXAMPLE = """
import gc, pathlib, runpy
gc.disable()
runpy.run_path("examples/sharded_sage.py", run_name="__main__")
print("threads:", [name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm")])
"""


def launch(ranks, folder, *checks):
    """Each rank's output and exit status, from running this file."""
    command = [sys.executable, __file__, folder, str(ranks), *(check.__name__ for check in checks)]
    statuses = subprocess.check_output(command, env=ENVIRONMENT).split()
    return [((folder / f"{rank}.log").read_text(), int(statuses[rank])) for rank in range(ranks)]


def whole(columns=40, dtype=torch.float64):
    """The same on every rank, with empty rows and many ties."""
    torch.manual_seed(0)
    return (
        torch.randint(-2, 3, (40, columns)) * (torch.rand(40, columns) < torch.rand(40, 1) ** 2)
    ).to(dtype)


def own(bounds):
    return slice(*bounds[dist.get_rank() :][:2])


def products_match():
    ranks = dist.get_world_size()
    for bounds, columns, reduce, width in itertools.product(
        CUTS[ranks], (40, 80), ("sum", "mean", "max", "min"), ((), (5,), (0,))
    ):
        dense, rows = whole(columns), own(bounds)
        owned = rows if columns == 40 else own([80 - 2 * cut for cut in bounds[::-1]])
        single, x = st.sparse(dense), torch.randint(-2, 3, (columns, *width)).double()
        pulls, entries = (
            torch.randn(40, *width).double(),
            slice(*single.indptr[[rows.start, rows.stop]].tolist()),
        )
        expected = st.matmul(
            single.with_values(single.values.requires_grad_()), x.requires_grad_(), reduce
        )
        of_x, of_values = torch.autograd.grad(expected, (x, single.values), pulls)

        a = ShardedSparse(st.sparse(dense[rows], "csc"), owned.stop - owned.start)
        assert (a.shape, a.nnz, a.rows, a.columns) == (dense.shape, single.nnz, rows, owned)
        torch.testing.assert_close(matmul(a, x[owned].detach(), reduce), expected[rows])
        leaves = x[owned].detach().requires_grad_(), a.values.clone().requires_grad_()
        result = matmul(a.with_values(leaves[1]), leaves[0], reduce)
        found = result, *torch.autograd.grad(result, leaves, pulls[rows])
        torch.testing.assert_close(found, (expected[rows], of_x[owned], of_values[entries]))


def dtypes_and_special_values_match():
    rows = own(CUTS[dist.get_world_size()][0])
    for dtype, reduce in itertools.product(
        (torch.int8, torch.bfloat16, torch.float32), ("sum", "mean", "max", "min")
    ):
        dense, x = whole(dtype=dtype), torch.randint(-99, 99, (40, 3)).to(dtype)
        if dtype.is_floating_point:
            x[3, 0], x[35, 1], x[20, 2] = torch.nan, torch.nan, torch.inf
        found = matmul(ShardedSparse(st.sparse(dense[rows])), x[rows], reduce)
        torch.testing.assert_close(
            found, st.matmul(st.sparse(dense), x, reduce)[rows], rtol=0, atol=0, equal_nan=True
        )


def edges_find_their_ranks():
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    for nodes, bounds in [(40, None), (40, CUTS[ranks][-1]), (9000, None), (1, None)]:
        source, target = (nodes * torch.rand(2, 3000) ** 2).long()
        weight, x = torch.rand(3000).double(), torch.rand(nodes, 2).double()
        share = slice(rank - 1, None, ranks - 1) if rank else slice(0 if ranks > 1 else None)
        a = ShardedSparse.from_edges(
            source[share], target[share], nodes, weight=weight[share], bounds=bounds
        )
        expected = torch.zeros_like(x).index_add(0, target, weight[:, None] * x[source])
        torch.testing.assert_close(a @ x[a.columns], expected[a.rows])
        best = bounds or balanced_bounds(target.bincount(minlength=nodes), ranks)
        assert (
            max(abs(cut - ideal) for cut, ideal in zip(a.row_bounds, best, strict=True))
            <= nodes // 1000
        )


def only_the_rows_that_are_needed_travel():
    dense, rank, ranks = whole(), dist.get_rank(), dist.get_world_size()
    rows = own(balanced_bounds(dense.count_nonzero(1), ranks))
    a, counted = ShardedSparse(st.sparse(dense[rows])), count(sprat.sparse(dense), ranks)
    is_read = dense[rows].any(0)
    assert a.rows_exchanged == (counted.sent[rank], counted.received[rank])
    assert a.rows_exchanged[1] == is_read.sum() - is_read[rows].sum()


def disagreement_raises_everywhere():
    is_odd, rows = dist.get_rank() == 1, own(CUTS[dist.get_world_size()][0])
    block, x = whole()[rows], torch.ones(40, 2)[rows]
    a, b = ShardedSparse(st.sparse(block)), ShardedSparse(st.sparse(block.tril()))
    for call, message in [
        (lambda: ShardedSparse(st.sparse(block[:, is_odd:])), "columns 40; rank 1 .* columns 39"),
        (lambda: ShardedSparse(st.sparse(block[is_odd:])), "own 39 rows"),
        (lambda: ShardedSparse(block if is_odd else st.sparse(block)), "must be a sparse tensor"),
        (lambda: ShardedSparse.from_edges([0], [0], 5 + is_odd), "num_nodes 6"),
        (lambda: ShardedSparse.from_edges([0], [5 * is_odd], 5), "out of range"),
        (lambda: a @ x[:, is_odd:], r"columns of x \(1,\)"),
        (lambda: a @ x[is_odd:], "x must be this rank's"),
        (lambda: a @ (x.double() if is_odd else x), "disagree"),
        (lambda: a @ x.clone().requires_grad_(is_odd), "a gradient for x True"),
        (lambda: matmul(a, x, "max" if is_odd else "sum"), "reduce max"),
        (lambda: (b if is_odd else a) @ x, "disagree"),
        (lambda: a @ x if is_odd else ShardedSparse(st.sparse(block)), "the call matmul"),
    ]:
        with pytest.raises((ValueError, TypeError, IndexError), match=message):
            call()
    torch.testing.assert_close(a @ x, block @ torch.ones(40, 2).double())


def lose_a_rank(fate):
    rows = own(CUTS[3][0])
    a = ShardedSparse(
        st.sparse(whole()[rows]), group=dist.new_group(timeout=datetime.timedelta(seconds=3))
    )
    result = a @ torch.ones(40, 2)[rows].requires_grad_()
    dist.barrier()
    if dist.get_rank() == 1:
        fate()
        os._exit(7)
    with pytest.raises(RuntimeError):
        result.sum().backward()
    print("raised", flush=True)
    os._exit(0)


def a_rank_dies():
    lose_a_rank(lambda: None)


def a_rank_stalls():
    lose_a_rank(lambda: time.sleep(5))


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_ranks_match_one_process(ranks, tmp_path):
    checks = [products_match, dtypes_and_special_values_match, edges_find_their_ranks]
    checks += [
        only_the_rows_that_are_needed_travel,
        *[disagreement_raises_everywhere] * (ranks > 1),
    ]
    for output, status in launch(ranks, tmp_path, *checks):
        assert status == 0, output
        assert output.count("passed") == len(checks)


@pytest.mark.parametrize("check", [a_rank_dies, a_rank_stalls])
def test_a_lost_rank_makes_the_others_raise(check, tmp_path):
    outcomes = launch(3, tmp_path, check)
    assert [(status, "raised" in output) for output, status in outcomes] == [
        (0, True),
        (7, False),
        (0, True),
    ], outcomes


def test_the_example_learns_under_torchrun_and_leaves_no_thread_of_gloo(tmp_path):
    """One that is left aborts the exit, but too seldom for the exit status to show it."""
    script = tmp_path / "watched.py"
    script.write_text(WATCHED_EXAMPLE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    command += [f"--master-port={port}", script, "--nodes=8000"]
    printed = subprocess.check_output(command, cwd=ROOT, env=ENVIRONMENT, text=True, timeout=120)
    assert float(re.findall(r"accuracy ([\d.]+)%", printed)[-1]) > 80
    assert printed.count("threads:") == 2
    assert "gloo" not in printed


def test_bounds_share_out_the_work():
    assert balanced_bounds([97, 22, 22, 22, 22], 2) == [0, 1, 5]
    assert balanced_bounds([0] * 9, 3) == [0, 3, 6, 9]
    assert balanced_bounds([], 2) == [0, 0, 0]
    with pytest.raises(ValueError, match="counts"):
        balanced_bounds([1, -1], 2)


def run_rank(folder, ranks, rank, names):
    with (folder / f"{rank}.log").open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    signal.alarm(120)
    store = (folder / "store").as_uri()
    dist.init_process_group("gloo", store, datetime.timedelta(seconds=60), ranks, rank)
    for name in names:
        globals()[name]()
        print("passed")
    dist.destroy_process_group()


def fork_ranks(folder, ranks, *names):
    """They share one import of PyTorch, which takes longer than their checks."""
    fork = multiprocessing.get_context("fork")
    processes = [
        fork.Process(target=run_rank, args=(Path(folder), int(ranks), rank, names))
        for rank in range(int(ranks))
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    print(*(process.exitcode for process in processes))


if __name__ == "__main__":
    fork_ranks(*sys.argv[1:])
