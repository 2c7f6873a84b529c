"""A plugin with which SciPy's own tests run accelerated at every size. See `make check-scipy`."""

import pytest

import sprat.scipy
from sprat import _thresholds


@pytest.fixture(scope="session", autouse=True)
def accelerated():
    for name, threshold in vars(_thresholds).items():
        if name.startswith("SCIPY_"):
            threshold.move(True)
    with sprat.scipy.accelerate() as report:
        yield
    assert report.taken.total() > 1000, report
    assert "not known" not in str(report)
