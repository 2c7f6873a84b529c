"""Runs tests of small inputs a second time, down the paths that large inputs take.

That is done for each property test, and each that is marked `both_sides`. The second run has the
mark `moved`. It moves some of the thresholds, since the far side of one may hide another's, and
cuts the work for several threads.
"""

import functools
import random

import pytest

import sprat
from sprat import _core, _thresholds

MOVED_SHARE = 0.7
THREADS = 5


class CoreThreshold:
    def __init__(self, row):
        self.move = functools.partial(_core.move_threshold, row)
        self.collect_sides = functools.partial(_core.collect_sides, row)


CORE = {name: CoreThreshold(row) for row, name in enumerate(_core.threshold_names())}
PYTHON = {k: v for k, v in vars(_thresholds).items() if isinstance(v, _thresholds.Threshold)}
ALL = CORE | PYTHON
ON_THE_CPU = [name for name in ALL if not name.startswith("GPU_")]

_moved = set()
_sides_taken = set()


def move(names):
    """Moves these thresholds, and puts the others back."""
    _moved.clear()
    _moved.update(names)
    for name, threshold in ALL.items():
        threshold.move(name in _moved)


def move_some(seed):
    """Each is drawn by itself, so a new threshold does not change what else a test moves."""
    names = [name for name in ALL if random.Random(f"{name} {seed}").random() < MOVED_SHARE]
    move(names)
    return names


def also_move(name):
    move([*_moved, name])


def has_index_dtype(tensor, dtype):
    """Or int64, if small indices are being taken for ones that need it."""
    return tensor.index_dtype == dtype or ("wide_index" in _moved and tensor.index_dtype == "int64")


def collect_sides():
    return {
        (name, side)
        for name, threshold in ALL.items()
        for side, taken in zip(("below", "above"), threshold.collect_sides(), strict=True)
        if taken
    }


def sides_missed(names, taken):
    return [
        f"{side} {name}"
        for name in names
        for side in ("below", "above")
        if (name, side) not in taken
    ]


def pytest_addoption(parser):
    parser.addoption(
        "--both-sides",
        choices=["core", "all"],
        help="fail unless the tests that run twice take both sides of these thresholds",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "both_sides: runs again, with thresholds moved")
    config.addinivalue_line("markers", "moved: that second run")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_sides") or _is_property(metafunc.function):
        runs = ["usual", pytest.param("moved", marks=pytest.mark.moved)]
        metafunc.parametrize("run_of_test", runs, indirect=True)


def _is_property(function):
    return hasattr(function, "hypothesis")


@pytest.fixture(autouse=True)
def run_of_test(request, monkeypatch):
    """Is "usual" or "moved" in a test that runs twice. It restores the thread count after any."""
    run, threads = getattr(request, "param", None), sprat.get_num_threads()
    if run == "moved":
        _move_for(request, monkeypatch)
        sprat.set_num_threads(THREADS)
        _core.reverse_tasks(True)
    collect_sides()
    yield run
    if run:
        _sides_taken.update(collect_sides())
    move([])
    _core.reverse_tasks(False)
    sprat.set_num_threads(threads)


def _move_for(request, monkeypatch):
    """The test's name chooses what is moved, or for a property test, each example does."""
    if not _is_property(request.function):
        print("moved:", *move_some(request.node.nodeid))
        return
    test = request.function.hypothesis.inner_test

    @functools.wraps(test)
    def with_some_moved(**example):
        move_some(repr(example))
        test(**example)

    monkeypatch.setattr(request.function.hypothesis, "inner_test", with_some_moved)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    _sides_taken.update(getattr(node, "workeroutput", {}).get("sides", ()))


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["sides"] = sorted(_sides_taken)
    elif which := config.getoption("both_sides"):
        missed = sides_missed(CORE if which == "core" else ON_THE_CPU, _sides_taken)
        if missed and session.exitstatus == pytest.ExitCode.OK:
            config.get_terminal_writer().line(f"\nNo test went {', '.join(missed)}.", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
