import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import sprat
from reference import data_files

DENSE = np.arange(24.0).reshape(4, 6) % 5
CSR = {"format": b"csr", "shape": [2, 3], "indptr": [0, 2, 2], "indices": [0, 2], "data": [1, 2]}


def stored(layout, dtype="float32", batch=(), dense=()):
    values = np.broadcast_to(DENSE.reshape(4, 6, *[1] * len(dense)), (*batch, 4, 6, *dense))
    blocksize = (2, 3) if layout in ("bsr", "bsc") else None
    return sprat.sparse(values, layout, blocksize=blocksize, dense_dim=len(dense), dtype=dtype)


def facts(a):
    parts = [a.indices, a.values, *([] if a.layout == "coo" else [a.indptr])]
    return a.layout, a.shape, [(part.dtype, part.shape, part.tobytes()) for part in parts]


def archive(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "bfloat16", "float64", "complex64"])
@pytest.mark.parametrize("batch", [(), (2,), (0,)])
@pytest.mark.parametrize("dense", [(), (2,)])
@pytest.mark.parametrize("layout", ["csr", "csc", "bsr", "bsc", "coo"])
def test_any_tensor_comes_back_as_it_was(tmp_path, layout, dtype, batch, dense):
    a, path = stored(layout, dtype, batch, dense), tmp_path / "a.npz"
    sprat.save(path, a, compress=dtype == "int8")
    assert facts(sprat.load(path, layout=None)) == facts(a)
    assert facts(sprat.load(path)) == facts(a.to("csr"))
    if layout == "bsc" or "16" in dtype or dense or (batch and layout != "coo"):
        with pytest.raises(ValueError, match="Unknown format"):
            scipy.sparse.load_npz(path)
    else:
        np.testing.assert_array_equal(
            scipy.sparse.load_npz(path).toarray(), a.to_dense(), strict=True
        )


@pytest.mark.parametrize(
    "a",
    [
        sprat.coo([[1, 0, 1]], [1, 2, 3]),
        sprat.coo([[0], [2**40]], [1.0]),
        sprat.coo(np.zeros((0, 1), int), [1.0]),
        sprat.stack([sprat.eye(2), sprat.zeros((2, 2))]),
    ],
    ids=repr,
)
def test_odd_tensors_come_back_too(tmp_path, a):
    sprat.save(tmp_path / "a.npz", a)
    assert facts(sprat.load(tmp_path / "a.npz", layout=None)) == facts(a)


def test_format_1_still_loads():
    a = sprat.load(Path(__file__).with_name("tensor_v1.npz"), layout=None)
    assert facts(a) == facts(stored("bsc", "bfloat16", (2,), (2,)))


@pytest.mark.parametrize("dtype", ["uint16", "float32", ">f8"])
@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "bsr_array", "coo_array", "dia_array"])
def test_what_scipy_writes(tmp_path, kind, dtype):
    theirs = getattr(scipy.sparse, kind)(DENSE)
    theirs.data = theirs.data.astype(dtype)
    scipy.sparse.save_npz(tmp_path / "a.npz", theirs)
    assert sprat.load(tmp_path / "a.npz").to_dense().tolist() == DENSE.tolist()


def test_unsorted_indices_spare_room_and_vectors(load, tmp_path):
    loose = CSR | {"indptr": [0, 3, 3], "indices": [2, 0, 2, 9], "data": [1, 2, 3, 4]}
    assert load(archive(**loose), dtype="float32").to_dense().tolist() == [[2, 0, 4], [0, 0, 0]]
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.csr_array(DENSE[0]))
    assert sprat.load(tmp_path / "a.npz").to_dense().tolist() == DENSE[0].tolist()


def parts(prefix, matrix):
    return {prefix + key: getattr(matrix, key) for key in ("data", "indices", "indptr", "shape")}


@pytest.mark.parametrize("prefix", ["adj_", "adj_matrix.", ""])
@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_arrays_that_were_saved_one_by_one(load, prefix, kind):
    contents = archive(**parts(prefix, kind(DENSE)), labels=np.array([None, "pickled"]))
    assert load(contents).to_dense().tolist() == DENSE.tolist()


def test_a_square_matrix_whose_arrays_are_named_csc_is_not_transposed(load):
    contents = archive(**parts("csc_", scipy.sparse.csc_array(DENSE[:, :4])))
    assert load(contents).to_dense().tolist() == DENSE[:, :4].tolist()


def test_one_of_several_matrices_must_be_chosen(load):
    adjacency, features = (scipy.sparse.csr_array(x) for x in (DENSE[:, :4], DENSE))
    contents = archive(**parts("adj_", adjacency), **parts("attr_", features))
    for member in (None, "labels"):
        with pytest.raises(ValueError, match=r"\['adj', 'attr'\]; set member"):
            load(contents, member=member)
    assert load(contents, member="adj").to_dense().tolist() == DENSE[:, :4].tolist()
    assert load(contents, member="attr").to_dense().tolist() == DENSE.tolist()


def with_claim(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + bytes(8)


def with_member(name, contents):
    file = io.BytesIO(archive(**{key: value for key, value in CSR.items() if key != name}))
    with zipfile.ZipFile(file, "a") as zipped:
        zipped.writestr(f"{name}.npy", contents)
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (archive(x=[1]), r"no 'format', only \['x'\]"),
        (archive(**CSR | {"data": np.array([1, None])}), "pickled objects"),
        (archive(**CSR | {"indices": [0, 3]}), "out of range"),
        (archive(**CSR | {"indptr": [0, 3, 2]}), "indptr"),
        (archive(**CSR | {"indices": [0.0, 2]}), "must hold integers"),
        (archive(**CSR | {"format": "lil"}), "lil"),
        (archive(**CSR | {"format": "sprat", "version": 2}), "format 2.*upgrade"),
        (archive(format="coo", shape=[10**9, 1], row=[0], col=[0], data=[1]), "set layout to coo"),
        (archive(**CSR)[:-30], "zip"),
        (with_member("data", with_claim((10**12,))), "truncated"),
        (with_claim((10**12,)), "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(load, contents, message):
    with pytest.raises(ValueError, match=f"^load: .*file.*{message}"):
        load(contents)


@pytest.mark.parametrize("compress", [False, True])
def test_damage_to_any_byte_is_refused_or_harmless(load, tmp_path, compress):
    sprat.save(tmp_path / "a.npz", a := stored("csr"), compress=compress)
    whole, refused = (tmp_path / "a.npz").read_bytes(), 0
    for i in range(len(whole)):
        try:
            loaded = load(whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :], format="npz")
        except ValueError:
            refused += 1
        else:
            assert facts(loaded) == facts(a)
    assert refused > len(whole) / 2


def test_a_dense_array(tmp_path):
    sprat.save(tmp_path / "x.npy", DENSE.T)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), DENSE.T, strict=True)
    np.testing.assert_array_equal(
        sprat.load(tmp_path / "x.npy", dtype="int8"), np.int8(DENSE.T), strict=True
    )


@pytest.mark.parametrize("path", data_files("formats/scipy_npz/*"))
def test_files_of_old_scipy_versions(path):
    np.testing.assert_array_equal(
        sprat.load(path).to_dense(), scipy.sparse.load_npz(path).toarray()
    )
