"""A plugin with which SciPy's own tests run accelerated at every size. See `make check-scipy`."""

import sprat.scipy
from sprat import _thresholds


def pytest_configure():
    for name, threshold in vars(_thresholds).items():
        if name.startswith("SCIPY_"):
            threshold.move(True)
    sprat.scipy.accelerate()
