"""Edge lists that look like something else. No row, node or weight is lost or made up silently."""

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*has no node 0")

R = {"renumber": True}
ADJACENCY = {"adjacency": True}
PLAIN = {(5, 7): 1, (7, 3): 1}
WEIGHTED = {(5, 7): 2, (7, 3): 4}
NAMED = {("a", "b"): 1, ("b", "c"): 1}


def edges(loaded):
    """By their ids in the file."""
    a, ids = loaded if isinstance(loaded, tuple) else (loaded, np.arange(max(loaded.shape)))
    rows, columns = ids if isinstance(ids, tuple) else (ids, ids)
    a = a.to("coo")
    ends = zip(rows[a.indices[0]].tolist(), columns[a.indices[1]].tolist(), strict=True)
    return dict(zip(ends, a.values.tolist(), strict=True))


def short(value):
    return repr(value)[:48]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        # A blank last cell
        ("node1,node2,year,note/5,7,2019,/7,3,2020,", {}, PLAIN),
        ("node1,node2,year,note/5,7,2019/7,3,2020", {}, PLAIN),
        ("id,node1,node2,comment/0,5,7,/1,7,3,", {}, PLAIN),
        ("Source,Target,Type/a,b,/b,c,Undirected", R | {"undirected": False}, NAMED),
        # A first row that is an edge
        ("u1,B0X/u1,123/u3,B0X", R, {("u1", "B0X"): 1, ("u1", "123"): 1, ("u3", "B0X"): 1}),
        ('"10",5,4/"11",6,3/"10",7,1', {}, {(10, 5): 4, (11, 6): 3, (10, 7): 1}),
        # Titles
        ("My links/5,7/7,3", R, PLAIN),
        ("My links/gene1,gene2,score/a,b,1/b,c,1", R, NAMED),
        ("head,tail,weight/tail,head,3", R, {("tail", "head"): 3}),
        # Prose
        ("# source -> target/5 7 2/7 3 4", {}, WEIGHTED),
        ("#-c/# GMT Mon Jan  1 00:00:00 2024/# /a b/b c/c", R | ADJACENCY, NAMED),
        ("#script.py -v/# GMT Mon Jan  1 00:00:00 2024/# /a b/b c/c", R | ADJACENCY, NAMED),
        # Columns that are neither ends nor weights
        *(
            (f"{names}/1,5,7/2,7,3", {}, PLAIN)
            for names in (
                *("Nr,Person1,Person2", "no,from,to", "edge,source,target"),
                *("rowid,source,target", "row,user,item", "link_id,u,v", "#,from,to"),
            )
        ),
        *(
            (f"source,target,{name}/5,7,2/7,3,4", {}, PLAIN)
            for name in ("link_id", "order_id", "month", "day", "rating_time", "time_ms")
        ),
        *(
            (f"source,target,note/5,7,{text}/7,3,{text}", {}, PLAIN)
            for text in ("Öl", "#ff0000", "2020-01-01", "12:30:00", "", "NA")
        ),
        *(
            (f"source,target,{name}/5,7,2/7,3,4", {}, WEIGHTED)
            for name in ("edge", "p_value", "calls_per_day", "time_cost", "jaccard_index")
        ),
        # Joined files, and names whose marks are their own
        ("\ufefffrom,to/a,b/\ufefffrom,to/b,c", R, NAMED),
        ("\ufeff5,7/\ufeff7,3", R, PLAIN),
        ("1:250 1:300/1:300 f(x)", R, {("1:250", "1:300"): 1, ("1:300", "f(x)"): 1}),
        ("a b 1,5/b c 2,5", R | {"decimal": ","}, {("a", "b"): 1.5, ("b", "c"): 2.5}),
    ],
    ids=short,
)
def test_it_loads_as_the_clean_file_does(load, text, options, expected):
    assert edges(load(text, **options)) == expected


def test_recbole_has_users_and_items(load):
    a, (users, items) = load("user_id:token\titem_id:token\trating:float/1\t1\t5/2\t1\t3", **R)
    assert (users.tolist(), items.tolist(), a.to_dense().tolist()) == ([1, 2], [1], [[5], [3]])


COLUMNS = "which of the columns"
PATH = {(0, 1): 1, (1, 2): 1, (2, 3): 1}


@pytest.mark.parametrize(
    ("text", "given", "message", "advice", "expected"),
    [
        (
            "author_id,paper_id,note/1,1,/2,1,",
            R,
            "Set bipartite",
            {"bipartite": True},
            {(1, 1): 1, (2, 1): 1},
        ),
        (
            "from_stop_id,to_stop_id,transfer_type,min_transfer_time/5,7,0,/7,3,1,",
            {},
            COLUMNS,
            {"columns": (0, 1)},
            PLAIN,
        ),
        (
            "head tail/tail wing",
            R,
            "set header",
            {"header": False},
            {("head", "tail"): 1, ("tail", "wing"): 1},
        ),
        (
            "start end/start a/a end",
            R,
            "set header",
            {"header": True},
            {("start", "a"): 1, ("a", "end"): 1},
        ),
        ("u1,B0X/u2,123", R, "set header", {"header": False}, {("u1", "B0X"): 1, ("u2", "123"): 1}),
        ("0, 1, 2/1, 2, 0.5", {}, "set header", {"header": False}, {(0, 1): 2, (1, 2): 0.5}),
        ("0,1,2/1,2,.5", {}, "set header", {"header": False}, {(0, 1): 2, (1, 2): 0.5}),
        (
            "My links/a,b/b,c",
            R | {"delimiter": ","},
            "line 1: .*skip_rows",
            {"skip_rows": 1},
            NAMED,
        ),
        # Counts
        ("4 3/0 1/1 2/2 3", R, "the counts.*set header", {"header": True}, PATH),
        (
            "3 3/a b/b c/c a",
            R,
            "the counts.*set header",
            {"header": True},
            NAMED | {("c", "a"): 1},
        ),
        *(
            ("4 3/0 1 1/1 2 1/2 3 1", given, "line 1: .*set skip_rows to 1", {"skip_rows": 1}, PATH)
            for given in ({}, {"columns": (0, 1, 2)})
        ),
        ("4 4 3/0 1/1 2/2 3", {}, "line 1: .*set skip_rows to 1", {"skip_rows": 1}, PATH),
        ("node,links/5,7/7,3", R | ADJACENCY, "set header", {"header": True}, PLAIN),
        # Ends
        ("V1 V2/1 5 7/2 7 3", {}, "set columns", {"columns": (1, 2)}, PLAIN),
        *(
            (f"# {prose}/5 7 2/7 3 4", {}, COLUMNS, {"columns": (0, 1, 2)}, WEIGHTED)
            for prose in ("user x item", "edges from to")
        ),
        ("tf,target,source/a,b,db/b,c,db", R, COLUMNS, {"columns": (0, 1)}, NAMED),
        ("protein1,protein2,start,end/a,b,1,2/b,c,3,4", R, COLUMNS, {"columns": (0, 1)}, NAMED),
        ("X,a,b/1,5,7/2,7,3", {}, COLUMNS, {"columns": ("a", "b")}, PLAIN),
        (
            "link_id,foo_id,bar_id/1,5,7/2,7,3",
            {},
            COLUMNS,
            {"columns": (1, 2), "bipartite": False},
            PLAIN,
        ),
        (
            "X,foo,bar/" + "/".join(f"{i + 1},{i},20" for i in range(9)),
            {},
            "just number the rows",
            {"columns": (1, 2)},
            {(i, 20): 1 for i in range(9)},
        ),
        ('"10",5,7/"12",7,3', {}, COLUMNS, {"columns": (1, 2)}, PLAIN),
        ("a\tborn_in\tb/b\tis_in\tc", R, "columns to 0,2 .*adjacency", {"columns": (0, 2)}, NAMED),
        ("007\t_hypernym\t008", R, "columns to 0,2 ", {"columns": (0, 2)}, {("007", "008"): 1}),
        ("5 -> 7/7 -> 3", R, "columns to 0,2 ", {"columns": (0, 2)}, PLAIN),
        # Weights
        *(
            (f"{names}/5\t7\t2\t0.1/7\t3\t4\t0.2", {}, COLUMNS, {"columns": (0, 1, 2)}, WEIGHTED)
            for names in (
                "#node1 node2 correlation p-value",
                "source\ttarget\tcorrelation\tp_value",
                "source\ttarget\tsimilarity\tsource_count",
            )
        ),
        ("source,target,price/5,7,$2/7,3,$4", {}, "is not a number", {"columns": (0, 1)}, PLAIN),
        (
            "5 7 {'weight': 2}/7 3 {'weight': 4}",
            {"columns": (0, 1, "wieght")},
            "no edge has the attribute 'wieght'",
            {"columns": (0, 1, "weight")},
            WEIGHTED,
        ),
        (
            "Source,Target,Type/5,7,/7,3,Undirected",
            {},
            "line 2: .*set undirected",
            {"undirected": True},
            PLAIN | {(7, 5): 1, (3, 7): 1},
        ),
        # Marks
        ("a b 1,5", R, "set decimal or delimiter", {"delimiter": ","}, {("a b 1", "5"): 1}),
        ("5: 7/7: 3", R, "'5:'.*set adjacency", ADJACENCY, PLAIN),
        ("[1]\t[2]", R, "set delimiter", {"delimiter": "\t"}, {("[1]", "[2]"): 1}),
    ],
    ids=short,
)
def test_the_error_names_the_option_that_settles_it(load, text, given, message, advice, expected):
    with pytest.raises(ValueError, match=message):
        load(text, **given)
    assert edges(load(text, **given | advice)) == expected


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0 1/1,2/2,3/3,4", {}),
        ("0;1;5/1,2,5/2,3,5", {}),
        (",1,5/1,2,6/2,3,7", {}),
        ("a;b/c,d/d,e/e,c", R),
        ("a,/b,c/c,d/d,b", R),
        ('a,"Weird Al" Y/b,c/c,d/d,b', R),
        ("alice,bob,NA/carol,dave,4/dave,eve,5", R),
        ("a b c/b c/1 2", ADJACENCY),
        ("root 1 2/1 2/2 3", ADJACENCY),
    ],
    ids=short,
)
def test_a_faulty_first_edge_is_not_taken_for_a_title(load, text, options):
    with pytest.raises(ValueError, match="line 1: "):
        load(text, **options)


@pytest.mark.parametrize(
    "text", ["a,b,/b,c,/c,d,/1,2,3", "a b/b c/c d/1 2 3", "x y 2/1 2/2 3", "a,b,3/head,tail/c,d"]
)
def test_edges_of_names_above_rows_of_another_length_are_not_titles(load, text):
    with pytest.raises(ValueError, match=r"fields, but an edge here has"):
        load(text, **R)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("(0, 1)/(1, 2)/(2, 0)", {}),
        ("(a, b)/(b, c)/(c, a)", {}),
        ("a: b/a: c/b: a", {}),
        ("a,b\u00a0/b,a", {}),
        ("0,1\u00a0/1,0", {}),
        ("a -> b/b -> c", {"columns": (0, 1)}),
        ("a\tb,c/b\tc/c\ta", {}),
        ("a: b, c/b: c, a", ADJACENCY),
        ("0: 1,2/1: 2,0", ADJACENCY),
        ("0\t1,2", ADJACENCY),
    ],
    ids=short,
)
def test_punctuation_makes_no_new_nodes(load, text, options):
    with pytest.raises(ValueError, match="punctuation that is not theirs"):
        load(text, **R, **options)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("from to/1 5 7/2 7 3", {}, "has 3 fields, but an edge here has 2"),
        ("source,target,weight/0,1,1,5", {}, "a comma in it must be in quotes"),
        ("0 1 5/1 2", {"adjacency": False}, "has 2 fields, but an edge here has 3"),
        ("4 3/0 1 5/1 2 7/2 3 5", {"adjacency": False}, "skip_rows"),
    ],
    ids=short,
)
def test_adjacency_is_not_advised_against_a_header_or_the_caller(load, text, options, message):
    with pytest.raises(ValueError, match=message) as error:
        load(text, **options)
    assert "adjacency" not in str(error.value).partition(", line")[2]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("latin-1", "Köln"), ("utf-8-sig", "Köln"), ("utf_16_le", "Köln"), ("cp1255", "חיפה")],
)
def test_an_encoding_as_python_names_it_to_the_last_letter(load, encoding, name):
    text = f"Bonn,{name}".encode(encoding)
    assert load(text, encoding=encoding, **R)[1].tolist() == ["Bonn", name]


def test_duplicates_never_wrap(load):
    most = 2**63 - 1
    assert load(f"0 2 {most}\n0 0 1\n0 2 -1\n").values.tolist() == [1, most - 1]
    with pytest.raises(TypeError, match="duplicates whose sum int64 cannot hold"):
        load(f"0 2 {most}\n0 2 1\n")
    assert load(f"0 2 {most}\n0 2 1\n", dtype="float64").values.tolist() == [2.0**63]
