import gc

import hypothesis
import pytest

import sprat
from sprat import _core

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests, which each full collection would walk again


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def isa(request):
    """Runs the test on each instruction set that this CPU has."""
    before = sprat.config()["isa"]
    _core.cap_isa(request.param)
    try:
        if request.param not in ("baseline", sprat.config()["isa"]):
            pytest.skip(f"this CPU has no {request.param}")
        yield request.param
    finally:
        _core.cap_isa(before)
