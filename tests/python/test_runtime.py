import os
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import sprat


def run(code, **environment):
    """What a fresh interpreter prints, errors included."""
    inherited = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
    return subprocess.run(
        [sys.executable, "-W", "ignore", "-c", textwrap.dedent(code)],
        env=inherited | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    ).stdout.strip()


def test_importing_sprat_imports_no_slow_package():
    code = "import sprat, sys; print({'torch', 'scipy', 'ml_dtypes'} & set(sys.modules))"
    assert run(code) == "set()"


@pytest.mark.parametrize(
    "made",
    [
        "sprat.eye(2, dtype='bfloat16')",
        "sprat.eye(2).astype('bfloat16')",
        "sprat.sparse(np.eye(2, dtype=__import__('ml_dtypes').bfloat16))",
        "sprat.sparse(__import__('torch').eye(2).bfloat16())",
        "sprat.load({folder!r} + '/a.npz')",
        "pickle.load(open({folder!r} + '/a.pickle', 'rb'))",
    ],
)
def test_bfloat16_is_there_when_it_is_first_met(made, tmp_path):
    a = sprat.eye(2, dtype="bfloat16")
    sprat.save(tmp_path / "a.npz", a)
    (tmp_path / "a.pickle").write_bytes(pickle.dumps(a))
    code = f"import pickle, numpy as np, sprat; a = {made}; print(a.dtype, a.values.sum())"
    assert run(code.format(folder=str(tmp_path))) == "bfloat16 2"


def test_the_thread_count():
    sprat.set_num_threads(3)
    assert sprat.get_num_threads() == sprat.config()["threads"] == 3
    with pytest.raises(ValueError, match="from 1 to"):
        sprat.set_num_threads(0)
    assert run("import sprat; print(sprat.get_num_threads())", OMP_NUM_THREADS="5") == "5"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_thread_count_follows_affinity():
    code = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import sprat
        print(sprat.get_num_threads())
    """
    assert run(code) == "1"


@pytest.mark.parametrize("setup", ["", "sprat.set_num_threads(3)"])
def test_threadpoolctl_limits_the_threads_that_run(setup):
    code = f"""
        import os, numpy as np, sprat, threadpoolctl
        {setup}
        def started():
            before = len(os.listdir("/proc/self/task"))
            sprat.aggregate(np.ones((50_000, 16)), np.arange(50_000) % 5000)
            return sprat.get_num_threads(), len(os.listdir("/proc/self/task")) - before
        with threadpoolctl.threadpool_limits(1):
            print(*started())
        print(*started())
    """
    assert run(code, OMP_NUM_THREADS="3").split() == ["1", "0", "3", "2"]


@pytest.mark.parametrize(
    "imports", ["import torch, sprat", "import sprat, torch", "import sprat; work(); import torch"]
)
def test_no_thread_is_started_beside_pytorchs(imports):
    code = f"""
        import os, time, numpy as np
        work = lambda: sprat.aggregate(np.ones((50_000, 16)), np.arange(50_000) % 5000)
        threads = lambda: len(os.listdir("/proc/self/task"))
        {imports}
        torch.ones(10**6).sum()
        work()
        import sprat.torch
        sprat.torch.aggregate(torch.ones(50_000, 16), torch.arange(50_000) % 5000)
        for _ in range(500):
            time.sleep(0.01 * (threads() > 2))
        print(threads(), sprat.config()["openmp"])
    """
    assert run(code, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1") == "2 True"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="OpenMP spins only with CPUs to spare")
def test_numpy_calls_leave_a_team_that_is_always_late():
    # On one CPU, each member spins through a time slice before the other can start.
    code = """
        import os, numpy as np, torch, sprat
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        src, index = np.ones((50_000, 16)), np.arange(50_000) % 5000
        threads = lambda: len(os.listdir("/proc/self/task"))
        for _ in range(200):
            assert (sprat.aggregate(src, index) == 10).all()
            if threads() > 2:
                break
        print(threads())
    """
    settings = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "active", "OPENBLAS_NUM_THREADS": "1"}
    assert run(code, **settings) == "3"


def test_a_chosen_thread_count_outlasts_the_import_of_torch():
    code = "import sprat; sprat.set_num_threads(3); import torch; print(sprat.get_num_threads())"
    assert run(code, OMP_NUM_THREADS="1") == "3"


def test_a_forked_child_may_be_the_first_to_import_sprat():
    code = """
        import os, signal, numpy as np, torch
        torch.ones(10**6).sum()
        if (child := os.fork()) == 0:
            signal.alarm(20)
            import sprat
            sums = sprat.aggregate(np.ones((50_000, 16)), np.arange(50_000) % 5000)
            os._exit(0 if (sums == 10).all() else 1)
        print(os.waitpid(child, 0)[1])
    """
    assert run(code, OMP_NUM_THREADS="2") == "0"


OTHER_RUNTIMES = [
    *Path(sys.prefix).glob("lib/libiomp5.so"),
    *Path("/usr/lib").glob("*/libomp.so.5"),
]


@pytest.mark.skipif(not OTHER_RUNTIMES, reason="needs Intel's or LLVM's OpenMP")
def test_a_fork_leaves_the_thread_count_of_a_preloaded_runtime_alone():
    code = """
        import ctypes, os, sprat
        runtime = ctypes.CDLL(None)
        runtime.omp_set_num_threads(1)
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        print(runtime.omp_get_max_threads(), sprat.get_num_threads())
    """
    for runtime in OTHER_RUNTIMES:
        assert run(code, LD_PRELOAD=str(runtime), OMP_NUM_THREADS="2") == "1 1"


def test_sprat_isa_caps_the_instruction_set():
    code = "import sprat; print(sprat.config()['isa'])"
    assert run(code, SPRAT_ISA="baseline") in ("baseline", "neon")
    assert run(code, SPRAT_ISA="avx2") in ("baseline", "neon", "avx2")
    assert run(code, SPRAT_ISA="avx3").endswith("'avx2' or 'avx512', not 'avx3'")


def test_freed_results_are_reused_within_the_limit_and_can_be_released():
    code = """
        import numpy as np, sprat
        make = lambda: sprat.aggregate(np.ones((1, 2**19)), [0])
        address = make().ctypes.data
        print(make().ctypes.data == address)
        results = [make() for _ in range(5)]
        del results
        print(sprat.config()["cached_bytes"] >> 20)
        sprat.release_memory()
        print(sprat.config()["cached_bytes"])
    """
    assert run(code, SPRAT_CACHE_MB="10").split() == ["True", "8", "0"]


@pytest.mark.parametrize(("threads", "blocks"), [("2", "64"), ("20", "80")])
def test_the_cache_keeps_neither_a_block_over_its_limit_nor_too_many(threads, blocks):
    code = """
        import numpy as np, sprat
        make = lambda kib: sprat.index_select(np.ones((1, kib << 10), np.int8), 0, [0])
        make(40 << 10)
        print(sprat.config()["cached_bytes"])
        results = [make(256) for _ in range(100)]
        del results
        print(sprat.config()["cached_bytes"] >> 18)
    """
    assert run(code, SPRAT_CACHE_MB="32", OMP_NUM_THREADS=threads).split() == ["0", blocks]


@pytest.mark.parametrize("first", ["", "import torch; torch.ones(10**6).sum()"])
def test_a_forked_child_works_while_its_parent_is_busy(first):
    code = f"""
        {first}
        import os, signal, threading, numpy as np, sprat
        sprat.set_num_threads(2)
        src, index = np.ones((50_000, 16)), np.arange(50_000) % 5000
        works = lambda: (sprat.aggregate(src, index) == 10).all()
        done = threading.Event()
        busy = threading.Thread(target=lambda: [works() for _ in iter(done.is_set, True)])
        busy.start()
        statuses = set()
        for _ in range(10):
            works()
            if (child := os.fork()) == 0:
                signal.alarm(10)
                os._exit(0 if works() else 1)
            statuses.add(os.waitpid(child, 0)[1])
        done.set()
        print(statuses, works())
    """
    assert run(code) == "{0} True"


def test_a_fork_finds_no_idle_threads_and_work_goes_on_after_it():
    code = """
        import os, time, numpy as np, sprat
        sprat.set_num_threads(4)
        src, index = np.ones((50_000, 16)), np.arange(50_000) % 5000
        works = lambda: (sprat.aggregate(src, index) == 10).all()
        threads = lambda: len(os.listdir("/proc/self/task"))
        print(works(), threads())
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        for _ in range(500):
            time.sleep(0.01 * (threads() > 1))
        print(threads(), works(), threads())
    """
    assert run(code, OPENBLAS_NUM_THREADS="1").split() == ["True", "4", "1", "True", "4"]


def test_the_process_exits_cleanly_while_a_daemon_thread_is_working():
    code = """
        import itertools, threading, time, numpy as np, sprat
        src, index = np.ones((1000, 16)), np.arange(1000) % 50
        work = lambda: all(sprat.aggregate(src, index).any() for _ in itertools.count())
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
    """
    assert run(code) == ""
