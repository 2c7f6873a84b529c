import gzip
import re

import numpy as np
import pytest

import sprat
from reference import DATA

CSV = "source,target,weight/0,1,1.5/2,0,-2/0,2,400/"
ROWS = CSV.partition("/")[2]
MATRIX = [[0, 1.5, 400], [0, 0, 0], [-2, 0, 0]]


def encoded(text, encoding="utf-8"):
    return text.replace("/", "\n").encode(encoding)


@pytest.mark.parametrize(
    "contents",
    [
        *(
            text.replace(",", mark)
            for text in (CSV, ROWS)
            for mark in (",", ";", "\t", " ", " , ", "|")
        ),
        "# A graph/% of three/# FromNodeId\tToNodeId/0\t1 1.5/  2   0\t-2 # a note/0 2 4e2",
        "Links in 2024,,/Made by hand/,,/" + CSV + ",,//",
        "Edges from A to B/a b w/" + ROWS.replace(",", " "),
        "# A graph/# Weight ToNodeId FromNodeId/1.5 1 0/-2 0 2/400 2 0",
        "sep=;/" + CSV.replace(",", ";"),
        "Some links/head,tail,cost/" + ROWS,
        'Weight,Type,Target,Source/1.5,"a, ""b""",1,0/-2,,0,2/400,c,2,0',
        ",src,dst,value/0,0,1,1.5/1,2,0,-2/2,0,2,400/",
        "Source\tTarget\tLabel\tWeight/0\t1\ta b\t1.5/2\t0\t\t-2/0\t2\tc\t400",
        re.sub(r"([^,/]+)", r'"\1"', CSV),
        CSV.replace("/", ",/"),
        "0.0 1.0 1.5/2.000000000000000000e+00 0.00 -2/0 +2 400",
        *(CSV.replace("/", end) for end in ("\r/", "\r", "// /")),
        *(encoded("\ufeff" + CSV, name) for name in ("utf-8", "utf-16-le", "utf-16-be")),
        gzip.compress(encoded(CSV, "utf-16"), mtime=0),
    ],
    ids=lambda contents: repr(contents)[:40],
)
def test_a_list_as_people_save_it(load, contents):
    a = load(contents)
    assert (a.layout, a.dtype, a.index_dtype) == ("csr", np.float64, np.int32)
    assert a.to_dense().tolist() == MATRIX


@pytest.mark.parametrize(
    ("contents", "options", "expected"),
    [
        ("0 1/0 1/1 1", {}, np.float32([[0, 2], [0, 1]])),
        (f"0 1 {2**63 - 1}", {}, np.array([[0, 2**63 - 1], [0, 0]])),
        ("1 2/2 2", {"one_based": True}, np.float32([[0, 1], [0, 1]])),
        ("1 1", {"one_based": False}, np.float32([[0, 0], [0, 1]])),
        ("0 0", {"num_nodes": 2}, np.float32([[1, 0], [0, 0]])),
        ("from,to", {"num_nodes": 1}, np.float32([[0]])),
        ("0 1/1 0/1 1/2 0", {"undirected": True}, np.float32([[0, 1, 1], [1, 1, 0], [1, 0, 0]])),
        ("0 1 -3/1 1 5/1 0 -3", {"undirected": True}, np.array([[0, -3], [-3, 5]])),
        ("0 1 {}/1 0 {'w': 3}", {"columns": (0, 1)}, np.float32([[0, 1], [1, 0]])),
        ("7 0 1 x", {"columns": (2, 1, 0)}, np.array([[0, 0], [7, 0]])),
        ("t,b,a/7,0,1", {"columns": ("a", "b", "t")}, np.array([[0, 0], [7, 0]])),
        ("0,1/1,0", {"header": True}, np.float32([[0, 0], [1, 0]])),
        ("2 nodes/1 0", {"skip_rows": 1}, np.float32([[0, 0], [1, 0]])),
        ("1:0", {"delimiter": ":"}, np.float32([[0, 0], [1, 0]])),
        ("1;0;2,5", {"decimal": ","}, np.array([[0, 0], [2.5, 0]])),
        ("! note/1 0", {"comments": "!"}, np.float32([[0, 0], [1, 0]])),
    ],
)
def test_each_option(load, contents, options, expected):
    np.testing.assert_array_equal(load(contents, **options).to_dense(), expected, strict=True)


def test_ids_that_may_start_at_1_get_a_warning(load):
    with pytest.warns(UserWarning, match="no node 0.*set one_based"):
        assert load("1 2/2 1").shape == (3, 3)


@pytest.mark.parametrize(
    ("contents", "ids", "edges"),
    [
        (f"{10**15} 7/7 30", [7, 30, 10**15], [(0, 1), (2, 0)]),
        ("bo,al/al,cy", ["bo", "al", "cy"], [(0, 1), (1, 2)]),
        ('Cities/From;To/New York;"Say ""hi"""', ["New York", 'Say "hi"'], [(0, 1)]),
        ("who whom w/bo al 2/cy dee 3", ["bo", "al", "cy", "dee"], [(0, 1), (2, 3)]),
        ("007 7/7 -1", ["007", "7", "-1"], [(0, 1), (1, 2)]),
        ("s,source/source,target/target,s", ["s", "source", "target"], [(0, 1), (1, 2), (2, 0)]),
        (encoded("é,日本/日本,🐟", "utf-16"), ["é", "日本", "🐟"], [(0, 1), (1, 2)]),
    ],
    ids=range(7),
)
def test_renumbering(load, contents, ids, edges):
    a, found = load(contents, renumber=True, layout="coo")
    assert (found.tolist(), a.shape) == (ids, (len(ids),) * 2)
    assert list(zip(*a.indices.tolist(), strict=True)) == edges


@pytest.mark.parametrize("seed", range(30))
def test_renumbering_ids_in_any_order_a_sorted_one_too(load, seed):
    rng = np.random.default_rng(seed)
    ends = rng.integers(100, 109, 2 * rng.integers(1, 4))
    ends = (np.sort(ends) if seed % 2 else ends).reshape(2, -1)
    a, ids = load("/".join(f"{i} {j}" for i, j in ends.T), renumber=True, layout="coo")
    assert ids.tolist() == np.unique(ends).tolist()
    assert ids[a.indices].tolist() == np.unique(ends, axis=1).tolist()


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("", {}, "line 1: the file is empty"),
        ("# nothing/", {}, "no edges; set num_nodes"),
        ("bo,al/al,cy", {}, "line 1: the source 'bo' is not a node's number.*set renumber"),
        ("bo,al/al,cy/0,1", {}, "line 1: .*set renumber"),
        ("0,x/0,1", {}, "line 1: the target 'x'"),
        ("x,0/0,1", {}, "line 1: the source 'x'"),
        ("0 1/-1 0", {}, "line 2: the source '-1'"),
        ("0 1/1.000 0", {}, "line 2: the source '1.000'"),
        ("1,0/1.23457E+11,0", {}, "line 2: the source '1.23457E.11' has been rounded"),
        ("0 1/1.5 0", {}, "line 2: the source '1.5'"),
        ("0 1/1 0 5", {}, "line 2: '1 0 5' has 3 fields"),
        ("0 1 5/1 0", {}, "line 2: '1 0' has 2 fields"),
        ("0,1,5/1,,5", {}, "line 2: the target is blank"),
        ("0 1 5 9", {}, "line 1: which of the columns.*Set columns"),
        ("a,b/0,1", {"columns": ("a", "c")}, "no header with the column 'c'"),
        ("0;1;2,5", {"decimal": "."}, "line 1: the weight '2,5'.*set decimal"),
        ("0;1;2.50,5", {"decimal": ","}, "line 1: the weight '2.50,5' is not a number"),
        ("0 1 x", {}, "line 1: the weight 'x' is not a number.*set columns"),
        ('1,1/"1,0', {}, "line 2: a quote is not closed"),
        (CSV + "Total,,399.5", {}, "line 5: the source 'Total'"),
        ("4 3/0 1/1 2/2 3", {}, "line 1: '4 3' may be an edge or the counts.*set header"),
        ("4 9 3/1 9 1/1 2 1/2 3 1", {}, "line 1: '4 9 3' may be an edge or the counts"),
        ("who,whom/bo,al", {"renumber": True}, "line 1: .*may be an edge or a header; set header"),
        ("#a,b/b,c/c,b", {"renumber": True}, "line 1: .*may be a comment or an edge; set comments"),
        ("b,c/" * 40 + "#a,b", {"renumber": True}, "line 41: .*may be a comment or an edge"),
        ("1 0", {"one_based": True}, "line 1: the target is 0, but the ids start at 1"),
        ("1 2", {"num_nodes": 2}, "line 1: the target 2 is not among 2 nodes.*set one_based"),
        ("0 1 2/1 0 3", {"undirected": True}, r"\(0, 1\) has another weight"),
        (f"0 {10**9}", {}, "1000000001 offsets; .*set renumber"),
        ("0 1/" + "1" * 2**21 + " 1", {}, "line 2: "),
        (encoded("0 1", "utf-16")[:-1], {}, "UTF-16 text is truncated"),
        (encoded("0 1", "utf-16-le"), {}, "UTF-16 without a byte-order mark"),
        (b"\x28\xb5\x2f\xfd", {}, "compressed with zstd"),
        ("%%MatrixMarket matrix coordinate real general/1 1 0", {"undirected": True}, "none of"),
        ("% a note/%%MatrixMarket matrix coordinate real general/2 2 1/1 1 1", {}, "starts with"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_wrong_or_in_doubt_is_refused(load, contents, options, message):
    with pytest.raises(ValueError, match=f"^load: .*file.*{message}"):
        load(contents, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"columns": [0]},
        {"columns": [0, -1]},
        {"columns": "ab"},
        {"num_nodes": -1},
        {"delimiter": ", "},
        {"decimal": "x"},
        {"header": 0},
        {"one_based": True, "renumber": True},
        {"onebased": True},
        {"format": "csv"},
        {"shape": (2,)},
        {"shape": (2, 2), "renumber": True},
        {"num_nodes": 2, "bipartite": True},
        {"adjacency": True, "columns": (0, 1)},
        {"delimiter": '"'},
        {"skip_rows": -1},
        {"encoding": "klingon"},
        {"encoding": 8},
        {"member": "a"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(load, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options)).rstrip("s")):
        load("0 1", **options)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_list_of_many_blocks(load, threads, encoding):
    """Names and real weights first come far into it."""
    sprat.set_num_threads(threads)
    rng = np.random.default_rng(0)
    ends, weights = rng.integers(500, size=(2, 250_000)), rng.integers(9, size=250_000)
    lines = "".join(
        f"{s},{t},{w}\r/" for s, t, w in zip(*ends.tolist(), weights.tolist(), strict=True)
    )
    expected = np.zeros((501, 501))
    np.add.at(expected, tuple(ends), weights)
    expected[500, 0] = 0.5
    np.testing.assert_array_equal(load(encoded(lines + "500,0,0.5", encoding)).to_dense(), expected)

    a, ids = load(encoded(lines + "🐟,0,0.5", encoding), renumber=True)
    order = [500 if name == "🐟" else int(name) for name in ids]
    np.testing.assert_array_equal(a.to_dense(), expected[np.ix_(order, order)])
    with pytest.raises(ValueError, match="line 250001: the target 'x'"):
        load(encoded(lines + "0,x,1/" + lines + "y", encoding))


@pytest.mark.skipif(not DATA.exists(), reason="no public data folder")
def test_a_snap_file_is_the_matrix_of_its_twin():
    expected = sprat.load(DATA / "graphs/email-Enron.mtx.gz")
    for undirected in (False, True):
        a = sprat.load(DATA / "formats/email-Enron.txt.gz", undirected=undirected)
        for part in ("shape", "indptr", "indices", "values"):
            np.testing.assert_array_equal(getattr(a, part), getattr(expected, part), strict=True)
