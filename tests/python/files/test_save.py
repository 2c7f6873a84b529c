import gzip
import os
import resource
import signal
import threading

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import sprat

TEXT = ["a.mtx", "a.MTX.gz", "a.csv", "a.tsv.gz", "a.txt"]
DTYPES = "bool uint8 int64 float16 bfloat16 float32 float64 complex64 complex128"


def any_bits(count, dtype):
    dtype, rng = np.dtype(dtype), np.random.default_rng(0)
    values = rng.integers(
        2 if dtype.kind == "b" else 256, size=count * dtype.itemsize, dtype=np.uint8
    )
    values = values.view(dtype)
    with np.errstate(invalid="ignore"):
        values[np.isnan(values)] = 1
    if dtype.kind not in "biu":
        values[:4] = [-0.0, np.inf, -np.inf, np.nan]
    return values


def scattered(values, shape=(900, 700)):
    places = np.random.default_rng(0).choice(np.prod(shape) - 9000, len(values), replace=False)
    return sprat.coo(np.int32(np.unravel_index(places, shape)), values, shape).to("csr")


def assert_same(a, b):
    assert (a.shape, a.dtype) == (b.shape, b.dtype)
    for part in ("indptr", "indices", "values"):
        assert getattr(a, part).tobytes() == getattr(b, part).tobytes()


@pytest.mark.parametrize("dtype", DTYPES.split())
@pytest.mark.parametrize("name", TEXT)
def test_values_read_back_to_the_same_bits(tmp_path, name, dtype):
    a = scattered(any_bits(40_000, dtype))
    if a.dtype.kind == "c" and "mtx" not in name.lower():
        with pytest.raises(TypeError, match="an edge list cannot hold"):
            sprat.save(tmp_path / name, a)
        return
    sprat.save(tmp_path / name, a)
    assert_same(sprat.load(tmp_path / name, dtype=dtype), a)
    wide = sprat.load(tmp_path / name)
    assert_same(wide, a.astype(wide.dtype))


@pytest.mark.parametrize("name", TEXT)
@pytest.mark.parametrize(
    "dense", [np.zeros((0, 3)), np.zeros((2, 2)), np.diag([0.0, 2]), np.eye(3), np.eye(2, 5, 1)]
)
def test_a_shape_is_kept_whatever_is_empty(tmp_path, name, dense):
    for a in (
        sprat.sparse(dense),
        sprat.sparse(dense, "bsc", blocksize=1),
        scipy.sparse.coo_array(dense),
    ):
        sprat.save(tmp_path / name, a)
        np.testing.assert_array_equal(
            sprat.load(tmp_path / name).to_dense(), dense, strict=dense.any()
        )


def test_the_bytes_do_not_depend_on_the_threads(tmp_path):
    a, files, shares = scattered(any_bits(200_000, "float32")), set(), []
    for threads in (1, 3):
        sprat.set_num_threads(threads)
        sprat.save(tmp_path / "a.mtx.gz", a, progress=shares.append)
        files.add((tmp_path / "a.mtx.gz").read_bytes())
    (only,) = files
    assert gzip.decompress(only).count(b"\n") == a.nnz + 2
    assert 0 < shares[0] < shares[-1] == 1


@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_each_kind_of_matrix_market_is_read_by_scipy(tmp_path, symmetry, dtype, is_dense):
    parts = np.random.default_rng(0).integers(-1, 2, (2, 6, 6))
    m = (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)
    m += {"general": 0, "symmetric": m.T, "skew-symmetric": -m.T, "hermitian": m.conj().T}[symmetry]
    path = tmp_path / "a.mtx"
    sprat.save(path, m if is_dense else sprat.sparse(m), symmetry=symmetry)
    for loaded in (sprat.load(path), scipy.io.mmread(path, spmatrix=False)):
        np.testing.assert_array_equal(loaded if is_dense else loaded.toarray(), m, strict=True)

    for wrong in () if symmetry == "general" else (0, 9):
        m[1, 4], m[4, 1] = 7, wrong
        with pytest.raises(ValueError, match=r"the matrix is not .*\(1, 4\)"):
            sprat.save(path, m if is_dense else sprat.sparse(m), symmetry=symmetry)


def test_patterns_and_vectors(tmp_path):
    path, a = tmp_path / "a.mtx", sprat.sparse([[0, 2], [3, 4]])
    sprat.save(path, a, pattern=True, symmetry="symmetric")
    assert (
        path.read_text() == "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n"
    )
    sprat.save(tmp_path / "a.csv", a, pattern=True)
    assert (tmp_path / "a.csv").read_text() == "source,target\n0,1\n1,0\n1,1\n"
    sprat.save(path, sprat.coo([[2, 0, 2]], [1, 5, 1], (4,)))
    assert sprat.load(path).to_dense().tolist() == [5, 0, 2, 0]
    sprat.save(path, np.arange(6.0)[::-2])
    assert sprat.load(path).tolist() == [5, 3, 1]


@pytest.mark.parametrize(
    ("name", "contents", "options", "message"),
    [
        ("a.dat", sprat.eye(2), {}, "names no format"),
        ("a.mtx", sprat.stack([sprat.eye(2)]), {}, "use .npz"),
        ("a.csv", np.eye(2), {}, "use .mtx or .npy"),
        ("a.npz", np.eye(2), {}, ".npz is for sparse"),
        ("a.mtx", sprat.zeros((2, 3)), {"symmetry": "symmetric"}, "only a square"),
        ("a.mtx", sprat.eye(2), {"symmetry": "lower"}, "symmetry must be"),
        ("a.mtx", np.eye(2), {"pattern": True}, "cannot be saved as a pattern"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, contents, options, message):
    with pytest.raises(ValueError, match=f"^save: .*{message}"):
        sprat.save(tmp_path / name, contents, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", [*TEXT, "a.npz"])
def test_a_save_that_fails_leaves_the_old_file_whole(tmp_path, name):
    path, a = tmp_path / name, scattered(any_bits(40_000, "float64"))
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    before = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            sprat.save(path, a)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, before)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_progress_can_stop_the_work(tmp_path):
    path = tmp_path / "a.mtx"
    sprat.save(path, sprat.eye(2))
    for run in (sprat.load, lambda path, **options: sprat.save(path, sprat.eye(3), **options)):
        with pytest.raises(ZeroDivisionError):
            run(path, progress=lambda done: done / 0)
    assert sprat.load(path).shape == (2, 2)


def test_a_save_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link.mtx"
    real.touch(0o640)
    link.symlink_to("real")
    sprat.save(link, sprat.eye(2))
    assert (link.is_symlink(), real.stat().st_mode & 0o777, sprat.load(real).nnz) == (
        True,
        0o640,
        2,
    )
    with pytest.raises(FileNotFoundError, match=r"missing.a\.npz"):
        sprat.save(tmp_path / "missing/a.npz", sprat.eye(2))


def test_a_pipe_is_written_and_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.mtx.gz")
    writer = threading.Thread(target=sprat.save, args=(pipe, sprat.eye(50_000)), daemon=True)
    writer.start()
    assert_same(sprat.load(pipe, dtype="float32"), sprat.eye(50_000))
    writer.join()
