"""Reading Matrix Market into canonical CSR, from a file that the system has in its cache."""

import gzip
import io
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

import sprat
from bench.inputs import Input
from bench.race import Case, Family, SparseReference

MOST_GZIP_ENTRIES = 5_000_000


def _by_scipy(path: Path) -> Any:
    return scipy.io.mmread(path, spmatrix=False).tocsr()


def reads(source: Input) -> Iterator[Case]:
    """SciPy writes the files, by columns as most are. Real values have 16 or 17 digits."""
    for field, dtype in [("real", np.float64), ("pattern", np.float32)]:
        matrix = source.matrix.astype(dtype)
        if field == "pattern":
            matrix.data[:] = 1
        scipy.io.mmwrite(text := io.BytesIO(), matrix.tocsc(), field=field, symmetry="general")
        files = {"a.mtx": text.getvalue()}
        if field == "real" and matrix.nnz <= MOST_GZIP_ENTRIES:
            files["a.mtx.gz"] = gzip.compress(files["a.mtx"], 1)
        for name, contents in files.items():
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, name)).write_bytes(contents)
                yield Case(
                    label=field + (", gzip" if name.endswith(".gz") else ""),
                    sprat=partial(sprat.load, path),
                    peers={"scipy": partial(_by_scipy, path)},
                    reference=SparseReference(matrix),
                    least_bytes=len(contents) + matrix.data.nbytes + matrix.indices.nbytes,
                )


FAMILIES = [Family("Matrix Market read", reads, floor=1, goal=2)]
