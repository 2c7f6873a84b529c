"""Edge lists as other programs write them. Each loads as what it means, or the error asks."""

import csv
import io

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*has no node 0")


def entries(a):
    a = a.to("coo")
    return dict(zip(zip(*a.indices.tolist(), strict=True), a.values.tolist(), strict=True))


def by_id(a, ids):
    rows, columns = (side.tolist() for side in (ids if isinstance(ids, tuple) else (ids, ids)))
    assert a.shape == (len(rows), len(columns))
    return {(rows[i], columns[j]): value for (i, j), value in entries(a).items()}


def short(value):
    return repr(value)[:48]


PLAIN = {(5, 7): 1, (7, 3): 1}
WEIGHTED = {(5, 7): 2.5, (7, 3): 4}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # R
        ('"from" "to"/"1" 5 7/"2" 7 3', PLAIN),
        ('"V1" "V2" "V3"/"1" 5 7 2.5/"2" 7 3 4', WEIGHTED),
        ('"foo"\t"bar"/"1"\t5\t7/"2"\t7\t3', PLAIN),
        ('"1" 5 7/"2" 7 3', PLAIN),
        ('"","V1","V2"/"1",5,7/"2",7,3', PLAIN),
        ('"";"from";"to";"w"/"1";5;7;2,5/"2";7;3;4', WEIGHTED),
        ("1e+05 1.2e+07", {(100_000, 12_000_000): 1}),
        # pandas
        (",u,v,w/0,5,7,2.5/1,7,3,4.0", WEIGHTED),
        (",0,1,2/0,5,7,2.5/1,7,3,4.0", WEIGHTED),
        (",0,1/0,5,7/1,7,3", PLAIN),
        (",foo,bar/0,5,7/1,7,3", PLAIN),
        (",Unnamed: 0,src,dst/0,0,5,7/1,1,7,3", PLAIN),
        ("0,1,2/5,7,2.5/7,3,4.0", WEIGHTED),
        ("0\t1/5.0\t7/7.0\t3", PLAIN),
        # Names of columns
        ("i,j,x/5,7,2.5/7,3,4", WEIGHTED),
        ("source,target,similarity/5,7,2.5/7,3,4", WEIGHTED),
        ("von;nach;km/5;7;2,5/7;3;4", WEIGHTED),
        ("kaynak,hedef,mesafe/5,7,2.5/7,3,4", WEIGHTED),
        ("id,node_1,node_2,colour/0,5,7,red/1,7,3,blue", PLAIN),
        ("node2,node1/7,5/3,7", PLAIN),
        ("to_stop_id,from_stop_id,travel_time/7,5,2.5/3,7,4", WEIGHTED),
        ("head,relation,tail/5,likes,7/7,knows,3", PLAIN),
        ("h r t/5 likes 7/7 knows 3", PLAIN),
        ("source,target,key,distance,weight/5,7,0,9,2.5/7,3,0,9,4", WEIGHTED),
        ("source,target,note,strength/5,7,old,2.5/7,3,,4", WEIGHTED),
        ("source,target/5,7/source,target/7,3", PLAIN),
        # Times
        ("# u v timestamp/5 7 1082040961/7 3 1082040962", PLAIN),
        ("#src,dst,time/# ------/5 7 1/7 3 2", PLAIN),
        ("source,target,Date/5,7,2020-01-01/7,3,2020-01-02", PLAIN),
        ("foo,bar,createdAt/5,7,1/7,3,2", PLAIN),
        ("a,b,rating,time/5,7,2.5,1/7,3,4,2", WEIGHTED),
        ("source,target,weight/5,7,1082040961", {(5, 7): 1082040961}),
        # NetworkX
        ("5 7 {}/7 3 {}", PLAIN),
        ("5 7 {'weight': 2.5}/7 3 {'weight': 4}", WEIGHTED),
        (
            "5,7,{'a': (1, 2), 'weight': np.float64(2.5)}/7,3,{'b': \"it's, 'weight': 9\"}",
            {(5, 7): 2.5, (7, 3): 1},
        ),
        ("5 7 {'note': 'a\\'b, c', 'weight': 2.5}/7 3 {'weight': 4, 'x': {'weight': 9}}", WEIGHTED),
        # Spreadsheets
        (",Links,,/,,,/,From,To,Weight/,5,7,2.5/,7,3,4", WEIGHTED),
        (",5,7/,7,3", PLAIN),
        ('"From","To",""/"5","7","2.5"/"7","3","4"', WEIGHTED),
        ("From,To,Weight,/5,7,2.5,check this/7,3,4,", WEIGHTED),
        ("Edge list export/source target weight/5 7 2.5/7 3 4", WEIGHTED),
        ('5,7,"2,5"/7,3,4', WEIGHTED),
        ("5 7 2,5/7 3 4,0", WEIGHTED),
        ("5;7;1.234/7;3;-1.234.567,5", {(5, 7): 1234, (7, 3): -1234567.5}),
        ('5,7,"1,234"/7,3,0.5', {(5, 7): 1234, (7, 3): 0.5}),
        ("5;7;1.125/7;3;0.125", {(5, 7): 1.125, (7, 3): 0.125}),
    ],
    ids=short,
)
def test_a_list_means_the_same_with_and_without_renumbering(load, text, expected):
    a = load(text, layout="coo")
    assert entries(a) == expected
    assert a.shape == (np.max([*expected]) + 1,) * 2
    assert by_id(*load(text, renumber=True, bipartite=False)) == expected


def test_a_list_without_weights_gives_float32_ones(load):
    for text in ("0 1 {}", "# u v timestamp/0 1 1082040961", "0 1 {'colour': 3}"):
        assert load(text).dtype == np.float32
    assert entries(load("0 1 {'colour': 3}", columns=(0, 1, "colour"))) == {(0, 1): 3}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("% sym unweighted/1 2/2 3", [[0, 1, 0], [1, 0, 1], [0, 1, 0]]),
        ("% sym unweighted/% 2 3 3/1\t2 1 99/2 2 1 99", [[0, 1, 0], [1, 1, 0], [0, 0, 0]]),
        ("% sym positive/1 2 3 99/2 1 4/2 2 5", [[0, 7], [7, 5]]),
        ("% asym signed/1 2 -1/2 1 1 99", [[0, -1], [1, 0]]),
        ("% bip unweighted/% 2 2 4/1 3/2 1", [[0, 0, 1, 0], [1, 0, 0, 0]]),
        ("# Undirected graph: a.txt/# FromNodeId\tToNodeId/0\t1", [[0, 1], [1, 0]]),
        ("Source,Target,Type/0,1,Undirected/1,1,Undirected", [[0, 1], [1, 1]]),
        (
            "Source,Target,Type,Id,Label,timeset,Weight/0,1,Directed,0,,,2/1,2,undirected,1,,,3",
            [[0, 2, 0], [0, 0, 3], [0, 3, 0]],
        ),
        ("userId,movieId,rating,timestamp/0,2,4.5,99/1,0,3,99", [[0, 0, 4.5], [3, 0, 0]]),
        ("# user item/0 2", [[0, 0, 1]]),
        ("1::2::5", [[0, 0, 0], [0, 0, 5]]),
        ("0::1::5::978300760", [[0, 5]]),
        ("col,row,value/1,0,5", [[0, 5], [0, 0]]),
        ("user_id,friend_id/0,1", [[0, 1], [0, 0]]),
    ],
    ids=short,
)
def test_the_graph_is_as_the_file_declares(load, text, expected):
    assert load(text).to_dense().tolist() == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("% sym unweighted/1 2", {"undirected": False}, [[0, 1], [0, 0]]),
        ("% asym unweighted/1 1", {"one_based": False}, [[0, 0], [0, 1]]),
        ("Source,Target,Type/0,1,Undirected", {"undirected": False}, [[0, 1], [0, 0]]),
        ("user,item/0,1", {"bipartite": False}, [[0, 1], [0, 0]]),
        ("user,item/0,1", {"num_nodes": 2}, [[0, 1], [0, 0]]),
        ("0 2", {"bipartite": True}, [[0, 0, 1]]),
        ("0 2", {"shape": (2, 3)}, [[0, 0, 1], [0, 0, 0]]),
        ("1 3", {"shape": (1, 3), "one_based": True}, [[0, 0, 1]]),
        (",0,1,2/0,1,0,7.0", {"columns": (1, 2, 3)}, [[0, 0], [7, 0]]),
        ("Notes/stars,foo,bar/3,0,1", {"columns": ("Foo", "bar", "stars")}, [[0, 3], [0, 0]]),
        ("# stars foo bar/3 0 1", {"columns": ("foo", "bar")}, [[0, 1], [0, 0]]),
        ("0 1 a note/1 1 another", {"columns": (0, 1)}, [[0, 1], [0, 1]]),
        ("0 1 2/2/1 0 0 # a note", {"adjacency": True}, [[0, 1, 1], [2, 0, 0], [0, 0, 0]]),
        ("Neighbours/0: 1/2:", {"adjacency": True}, [[0, 1, 0], [0, 0, 0], [0, 0, 0]]),
        ("0,1,2/1,,/", {"adjacency": True, "bipartite": True}, [[0, 1, 1], [0, 0, 0]]),
        ("1 2/2", {"adjacency": True, "one_based": True, "undirected": True}, [[0, 1], [1, 0]]),
    ],
    ids=short,
)
def test_an_option_overrules_the_file(load, text, options, expected):
    assert load(text, **options).to_dense().tolist() == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "userId,movieId,rating,timestamp/1,2,4.5,99/2,1,3,99/2,700,5,99",
            {},
            ([1, 2], [1, 2, 700], {(1, 2): 4.5, (2, 1): 3, (2, 700): 5}),
        ),
        ("% bip unweighted/2 1/1 1", {}, ([1, 2], [1], {(2, 1): 1, (1, 1): 1})),
        ("user,item/bo,7/al,5", {}, (["bo", "al"], [5, 7], {("bo", 7): 1, ("al", 5): 1})),
        ("# shape: 2 x 9/1 1", {}, ([1], [1], {(1, 1): 1})),
        (
            "5 1 3/4",
            {"adjacency": True, "bipartite": True},
            ([4, 5], [1, 3], {(5, 1): 1, (5, 3): 1}),
        ),
    ],
    ids=short,
)
def test_two_sides_have_ids_of_their_own(load, text, options, expected):
    a, (rows, columns) = load(text, renumber=True, **options)
    assert (rows.tolist(), columns.tolist(), by_id(a, (rows, columns))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,target/0,1.0/1,2.0", {(0, 1): 1, (1, 2): 1}),
        ("100000 1/1e+05 2", {(100_000, 1): 1, (100_000, 2): 1}),
        ("250 250.0/250.01 250", {("250", "250.0"): 1, ("250.01", "250"): 1}),
        ("2E3 2000/2000 2E3", {("2E3", "2000"): 1, ("2000", "2E3"): 1}),
        (
            "gene1,gene2,score/TP53,MDM2,0.9/MDM2,ATM,0.5/ATM,HLA-A;HLA-B,0.7",
            {("TP53", "MDM2"): 0.9, ("MDM2", "ATM"): 0.5, ("ATM", "HLA-A;HLA-B"): 0.7},
        ),
        ("a,b/b,c|d/a,e\tf", {("a", "b"): 1, ("b", "c|d"): 1, ("a", "e\tf"): 1}),
        ("gene1,gene2/TP53,MDM2/ATM,MYC", {("TP53", "MDM2"): 1, ("ATM", "MYC"): 1}),
        ("node1,node2/node2,node3", {("node1", "node2"): 1, ("node2", "node3"): 1}),
        ("source,target/source,a", {("source", "a"): 1}),
        ("#node1\tnode2/bo\tal", {("bo", "al"): 1}),
        ("0,1/bo,al", {("bo", "al"): 1}),
        ("drug,disease,p/aspirin,pain,0.5", {("aspirin", "pain"): 0.5}),
        ("bo al {}/cy dee {'weight': 2}", {("bo", "al"): 1, ("cy", "dee"): 2}),
        (
            "New York,Los Angeles/Los Angeles,San Jose",
            {("New York", "Los Angeles"): 1, ("Los Angeles", "San Jose"): 1},
        ),
    ],
    ids=short,
)
def test_renumbering_neither_merges_nor_splits_nodes_and_drops_no_row(load, text, expected):
    assert by_id(*load(text, renumber=True)) == expected


def test_an_adjacency_list_of_names_keeps_a_node_without_edges(load):
    a, ids = load("bo al cy/dee/al bo", adjacency=True, renumber=True)
    assert ids.tolist() == ["bo", "al", "cy", "dee"]
    assert by_id(a, ids) == {("bo", "al"): 1, ("bo", "cy"): 1, ("al", "bo"): 1}


ADJACENT = {(0, 4): 1, (0, 7): 1, (0, 9): 1, (1, 2): 1, (2, 5): 1, (2, 6): 1}
NUMBERED = "/".join(f"{i},{9 - i},7" for i in range(9))


@pytest.mark.parametrize(
    ("text", "given", "message", "advice", "expected"),
    [
        ("0,1/5,7", {}, "a header, as pandas.*set header", {"header": True}, {(5, 7): 1}),
        ("0,1/5,7", {}, "set header", {"header": False}, {(0, 1): 1, (5, 7): 1}),
        ("0;1;2/5;7;2", {}, "set header", {"header": True}, {(5, 7): 2}),
        (
            "Title/0,1/5,7",
            {},
            "set header.*skip_rows to 1",
            {"header": True, "skip_rows": 1},
            {(5, 7): 1},
        ),
        (
            "0 4 7 9/1 2/2 5 6",
            {},
            "line 1: the rows differ.*set adjacency$",
            {"adjacency": True},
            ADJACENT,
        ),
        (
            "0 4 7 9/1 2/2 5 6",
            {"columns": (0, 1)},
            "line 2: .*set adjacency",
            {"columns": None, "adjacency": True},
            ADJACENT,
        ),
        ("1 2/0 4 7 9/2 5 6", {}, "line 2: .*set adjacency", {"adjacency": True}, ADJACENT),
        ("5 7 1/7 3", {"columns": (0, 1)}, "set adjacency", {"adjacency": False}, PLAIN),
        ("5 7 4 99", {}, "set adjacency. Set columns", {"columns": (0, 1, 2)}, {(5, 7): 4}),
        (
            "5 7 1082040961",
            {},
            "weights or times; set columns to 0,1 ",
            {"columns": (0, 1)},
            {(5, 7): 1},
        ),
        (
            "src,dst,when/5,7,1.6e12",
            {},
            "weights or times",
            {"columns": (0, 1, 2)},
            {(5, 7): 1.6e12},
        ),
        ("# foo bar year/5 7 1999", {}, "weights or times", {"columns": (0, 1)}, {(5, 7): 1}),
        (
            "src,dst,type/5,7,0",
            {},
            "which of the columns",
            {"columns": ("src", "dst")},
            {(5, 7): 1},
        ),
        (
            "src,dst,cost,length/5,7,1,2",
            {},
            "which of the columns",
            {"columns": (0, 1, "length")},
            {(5, 7): 2},
        ),
        ("id,foo,bar/0,5,7", {}, "which of the columns", {"columns": ("foo", "bar")}, {(5, 7): 1}),
        ("foo,bar,baz/5,is,7", {}, "'is' is not a node's", {"columns": (0, 2)}, {(5, 7): 1}),
        (
            "foo,bar,baz,weight/9,5,7,2",
            {},
            "which of the columns",
            {"columns": (1, 2, 3)},
            {(5, 7): 2},
        ),
        ("from to/1 5 7/2 7 3", {}, "set columns", {"columns": (1, 2)}, PLAIN),
        (
            NUMBERED,
            {},
            "just number the rows; set columns",
            {"columns": (1, 2)},
            {(9 - i, 7): 1 for i in range(9)},
        ),
        (
            "id1,id2,sign/5,7,1.0/7,3,",
            {},
            "line 3: the weight is blank.*set columns",
            {"columns": (0, 1)},
            PLAIN,
        ),
        ("5;7;1,234", {}, "may part thousands; set decimal", {"decimal": ","}, {(5, 7): 1.234}),
        ("5;7;1.234", {}, "may part thousands; set decimal", {"decimal": ","}, {(5, 7): 1234}),
        (
            "5 7 1/" * 300 + "5 7 0,5",
            {},
            "line 301: .*set decimal",
            {"decimal": ","},
            {(5, 7): 300.5},
        ),
        (
            "student_id,course_id/5,7",
            {},
            "two sets.*Set bipartite",
            {"bipartite": True},
            {(5, 7): 1},
        ),
        (
            "user,item/5,7",
            {"undirected": True},
            "set bipartite to false",
            {"bipartite": False},
            {(5, 7): 1, (7, 5): 1},
        ),
        (
            "src,dst,type/5,7,Directed/7,3,x",
            {},
            "line 3: the type 'x'.*set undirected",
            {"undirected": False},
            PLAIN,
        ),
    ],
    ids=short,
)
def test_following_an_errors_advice_gives_the_whole_matrix(
    load, text, given, message, advice, expected
):
    with pytest.raises(ValueError, match=message):
        load(text, **given)
    assert entries(load(text, **given | advice)) == expected


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("student,course/1,1", "line 1: are 'student' and 'course' two sets.*Set bipartite"),
        ("node1,node2/node3,node4", "may be an edge or a header"),
        ("TP53,MDM2/MDM2,ATM,0.5/ATM,MYC,0.7", "has 3 fields"),
        ("bo,al,NA/al,cy,2", "line 1: the weight 'NA'"),
        ("1.23457E+17,1/1,2", "the id '1.23457E.17' has been rounded"),
        (",a,b,c/a,0,1,0/b,1,0,1/c,0,1,0", "a table with a column for each node"),
        (
            "Köln,Bonn\nBonn,Ulm".encode("cp1252"),
            r"not UTF-8: it has the name 'K\\xf6ln'; set encoding",
        ),
    ],
    ids=short,
)
def test_a_list_of_names_that_is_wrong_or_in_doubt_is_refused(load, contents, message):
    with pytest.raises(ValueError, match=message):
        load(contents, renumber=True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16le", "utf-32", "utf-8"])
def test_another_encoding_is_read_when_it_is_named(load, encoding):
    text = "Köln,Bonn\nBonn,€\n".encode(encoding)
    assert load(text, renumber=True, encoding=encoding)[1].tolist() == ["Köln", "Bonn", "€"]


@pytest.mark.parametrize("seed", range(200))
def test_a_random_table_that_the_csv_module_wrote(load, seed):
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    nodes = one_of(range(40), ["TP53", "a b", "x;y", "p,q", "c|d", 'say "hi"', "7 up", "Köln"])
    columns = {
        one_of("source", "From", "src_id"): [one_of(*nodes) for _ in range(rng.integers(1, 30))]
    }
    (sources,) = columns.values()
    targets = columns[one_of("target", "TO", "dst_node")] = [one_of(*nodes) for _ in sources]
    weights = [1] * len(sources)
    if rng.random() < 0.7:
        weights = (rng.integers(1, 99, len(sources)) / 4).tolist()
        mark = one_of(".", ",")
        columns[one_of("weight", "Score", "km")] = [str(w).replace(".", mark) for w in weights]
    extras = {"Id": range(99), "timestamp": range(10**9, 10**9 + 99), "Label": ["a, b"] * 99}
    columns |= {name: values for name, values in extras.items() if rng.random() < 0.3}
    names = list(rng.permutation(list(columns)))
    style = {"delimiter": one_of(*",;\t|"), "quoting": one_of(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)}
    writer = csv.writer(text := io.StringIO(), **style)
    writer.writerows([["Links of 2024"], []] * one_of(0, 1))
    writer.writerows([names, *zip(*(columns[name] for name in names), strict=False)])

    expected = {}
    for source, target, weight in zip(sources, targets, weights, strict=True):
        expected[source, target] = expected.get((source, target), 0) + weight
    assert by_id(*load(text.getvalue().encode(), renumber=True)) == expected


@pytest.mark.parametrize("renumber", [False, True])
def test_an_adjacency_list_of_many_chunks(load, renumber):
    rng = np.random.default_rng(0)
    rows = [rng.integers(3000, size=rng.integers(60)).tolist() for _ in range(2000)]
    text = "/".join(" ".join(map(str, [i, *row])) for i, row in enumerate(rows))
    expected = np.zeros((2000, 3000))
    for i, row in enumerate(rows):
        np.add.at(expected[i], row, 1)
    a = load(text, adjacency=True, bipartite=True, renumber=renumber)
    np.testing.assert_array_equal((a[0] if renumber else a).to_dense(), expected)


def test_each_row_of_a_long_list_has_its_own_type(load):
    rows = (f"{i},{i + 1},{'Undirected' if i % 3 else 'Directed'}/" for i in range(20_000))
    expected = {(i, i + 1): 1 for i in range(20_000)} | {
        (i + 1, i): 1 for i in range(20_000) if i % 3
    }
    assert entries(load("Source,Target,Type/" + "".join(rows))) == expected
