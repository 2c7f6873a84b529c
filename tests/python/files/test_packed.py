"""Compressed files and archives: whole, damaged, or made to exhaust memory."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile
import zlib

import numpy as np
import pytest

import sprat

EDGES = b"source,target\n0,1\n1,1\n"
MTX = b"%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n2 2\n"
MATRIX = [[0, 1], [0, 1]]


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


def tarred(members, compression="gz"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, contents in members.items():
            (member := tarfile.TarInfo(name)).size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return file.getvalue()


def saved_npz():
    np.savez(file := io.BytesIO(), format="coo", shape=[2, 2], row=[0, 1], col=[1, 1], data=[1, 1])
    return file.getvalue()


PACKED = {
    "gzip members": gzip.compress(EDGES[:5]) + gzip.compress(b"") + gzip.compress(EDGES[5:]),
    "gzip with padding": gzip.compress(EDGES) + bytes(100),
    "bzip2": bz2.compress(EDGES),
    "xz": lzma.compress(MTX),
    "bzip2 streams": bz2.compress(EDGES[:18]) + bz2.compress(EDGES[18:]),
    "xz streams with padding": (bytes(4)).join(map(lzma.compress, (EDGES[:18], EDGES[18:], b""))),
    "bzip2 in a zip": zipped({"a.csv.bz2": bz2.compress(EDGES)}),
    "tar.gz in a zip": zipped({"a.tar.gz": tarred({"a.csv": EDGES})}),
    "gzipped npz": gzip.compress(saved_npz()),
    "data named like clutter": zipped({"license_edges.csv": EDGES, "LICENSE.txt": b""}),
    "zip": zipped({"edges.csv": EDGES}),
    "zip from a Mac": zipped(
        {"d/": b"", "d/a.csv": EDGES, "__MACOSX/d/._a.csv": b"", "README": b""}
    ),
    "gzip in a zip": zipped({"a.mtx.gz": gzip.compress(MTX)}),
    "npz in a tar": tarred({"a.npz": saved_npz()}, ""),
    "SuiteSparse": tarred({"lp/lp_b.mtx": b"", "lp/lp.mtx": MTX, "lp/lp_coord.mtx": b""}),
    "KONECT": tarred({"k/meta.k": b"", "k/out.k": b"% asym unweighted\n1 2\n2 2"}, "bz2"),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_loads(load, name):
    assert load(PACKED[name]).to_dense().tolist() == MATRIX


@pytest.mark.parametrize("name", ["bzip2", "xz", "zip", "SuiteSparse", "KONECT"])
def test_damage_to_any_byte_is_refused_or_harmless(load, name):
    whole, refused = PACKED[name], 0
    for i in range(len(whole)):
        for damaged in (whole[:i], whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :]):
            try:
                assert load(damaged).to_dense().tolist() == MATRIX
            except ValueError:
                refused += 1
    assert refused > 1.4 * len(whole)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_one_of_several_members_must_be_chosen(load, pack):
    archive = pack({"ml/movies.csv": b"1,Toy Story", "ml/ratings.csv": EDGES})
    for member in (None, "tags.csv"):
        with pytest.raises(ValueError, match=r"'ml/movies.csv', 'ml/ratings.csv'; set member"):
            load(archive, member=member)
    for member in ("ratings.csv", "ml/ratings.csv"):
        assert load(archive, member=member).to_dense().tolist() == MATRIX
    with pytest.raises(ValueError, match=r"file/ml/movies.csv, line 1: "):
        load(archive, member="movies.csv")


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_damage_to_a_later_stream_never_gives_the_first_alone(load, compress):
    first, second = compress(EDGES[:18]), compress(EDGES[18:])
    for i in range(len(second)):
        flipped = second[:i] + bytes([second[i] ^ 0x41]) + second[i + 1 :]
        for damaged in (second[: max(i, 1)], flipped):
            with pytest.raises(ValueError, match="truncated or corrupt"):
                load(first + damaged)


def test_only_konects_own_file_is_chosen_by_its_name(load):
    with pytest.raises(ValueError, match=r"'in.csv', 'out.csv'; set member"):
        load(zipped({"in.csv": EDGES, "out.csv": EDGES}))


@pytest.mark.parametrize("other", ["old/edges.csv", "features.npy"])
def test_a_member_is_found_by_its_whole_name(load, other):
    archive = zipped({other: b"0,0", "edges.csv": EDGES})
    assert load(archive, member="edges.csv").to_dense().tolist() == MATRIX


def test_a_member_may_be_a_matrix_of_a_packed_npz(load):
    parts = {"shape": [2, 2], "indptr": [0, 1, 2], "indices": [1, 1], "data": [1, 1]}
    arrays = {f"{name}_{part}": parts[part] for name in ("adj", "attr") for part in parts}
    np.savez(file := io.BytesIO(), **arrays)
    for packed in (zipped({"cora.npz": file.getvalue()}), gzip.compress(file.getvalue())):
        assert load(packed, member="adj").to_dense().tolist() == MATRIX


def test_a_gzipped_array_loads(load):
    np.save(file := io.BytesIO(), MATRIX)
    assert load(gzip.compress(file.getvalue())).tolist() == MATRIX


def test_layers_of_packing_have_an_end(load):
    packed = EDGES
    for _ in range(9):
        packed = bz2.compress(packed)
    with pytest.raises(ValueError, match="times over; unpack it"):
        load(packed)


def test_a_workbook_is_named_as_one(load):
    with pytest.raises(ValueError, match="save it as CSV"):
        load(zipped({"[Content_Types].xml": b"", "xl/workbook.xml": b""}))


def member_starts(data):
    starts = [0]
    while starts[-1] < len(data):
        (inflater := zlib.decompressobj(31)).decompress(data[starts[-1] :])
        starts.append(len(data) - len(inflater.unused_data))
    return starts[:-1]


def test_a_saved_gzip_file_that_is_damaged_between_its_members_is_refused(load, tmp_path):
    sprat.save(tmp_path / "a.csv.gz", sprat.eye(80_000))
    whole = (tmp_path / "a.csv.gz").read_bytes()
    assert load(whole).nnz == gzip.decompress(whole).count(b"\n") - 1 == 80_000
    starts = member_starts(whole)
    assert len(starts) > 3
    for at in starts[1:]:
        for damaged in (
            *(whole[:at] + byte + whole[at + 1 :] for byte in (b"x", b"\0")),
            *(whole[: at + kept] for kept in (0, 1, 2)),
        ):
            with pytest.raises(ValueError, match=r"gzip data is (corrupt|truncated)"):
                load(damaged)


@pytest.mark.parametrize("tail", [b"x", b"\x1f", b"0,0\n"])
def test_nothing_after_another_programs_gzip_data_is_dropped(load, tail):
    with pytest.raises(ValueError, match="gzip data is"):
        load(gzip.compress(EDGES) + tail)


@pytest.mark.parametrize("name", [*PACKED, "npz"])
def test_max_bytes_limits_what_any_file_unpacks_to(load, name):
    contents = PACKED.get(name) or saved_npz()
    with pytest.raises(ValueError, match=r"more than the limit of 20; .*set max_bytes"):
        load(contents, max_bytes=20)
    assert load(contents, max_bytes=20_000).nnz == 2


def test_a_file_that_compresses_very_well_loads_within_the_limit_or_with_a_higher_one(load):
    comments = gzip.compress((b"#" * (2**16 - 1) + b"\n") * 2**6)
    assert load(gzip.compress(EDGES) + comments * 30).nnz == 2
    with pytest.raises(ValueError, match="set max_bytes"):
        load(gzip.compress(EDGES) + comments * 50)
    assert load(gzip.compress(EDGES) + comments * 50, max_bytes=2**28).nnz == 2


def claiming(size):
    """An .npz whose directory says that its data is that large."""
    with zipfile.ZipFile(file := io.BytesIO(saved_npz()), "a") as archive:
        archive.writestr("more.npy", b"")
        archive.getinfo("more.npy").file_size = size
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"0 1\n" * 2**22) * 1000,
        lambda: lzma.compress(b"0 1\n" * 2**20, preset=0) * 4000,
        lambda: zipped({"a.gz": gzip.compress((b"0 1".ljust(63) + b"\n") * 2**18) * 1000}),
        lambda: claiming(2**34),
    ],
    ids=["gzip", "xz", "gzip in a zip", "npz"],
)
def test_16_gigabytes_in_a_small_file_are_refused_under_a_cap_on_memory(tmp_path, make):
    (tmp_path / "bomb").write_bytes(make())
    code = """if True:
        import resource, sprat
        sprat.set_num_threads(2)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
        sprat.load("bomb")
    """
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "ValueError: load: bomb" in done.stderr
    assert "set max_bytes" in done.stderr
