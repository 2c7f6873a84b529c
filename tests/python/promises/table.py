"""For each public name, the calls that stand for it: one for each way in which it does its work."""

import inspect
import operator
from functools import partial

import numpy as np

import sprat
from sprat import SparseTensor

TABLE = {}
"""From a name to a function of `Operands`, which gives `partial` calls."""

WITHOUT_WORK = {
    *("Config", "EdgeListOptions", "EdgeValue", "config", "get_num_threads", "set_num_threads"),
    *("release_memory", "Sample"),
}


def public_names():
    methods = inspect.getmembers(SparseTensor, inspect.isfunction)
    return {*sprat.__all__, *(f".{name}" for name, _ in methods if not name.startswith("_"))} - {
        "SparseTensor"
    }


def function_of(name):
    return getattr(SparseTensor, name[1:]) if name.startswith(".") else getattr(sprat, name)


def row(names, *calls):
    """Each call gives its positional arguments, and then perhaps a dict of keywords."""
    for name in names.split():
        TABLE[name] = partial(_bound, function_of(name), calls)


def _bound(function, calls, operands):
    for call in calls:
        arguments = list(call(operands))
        keywords = arguments.pop() if isinstance(arguments[-1], dict) else {}
        yield partial(function, *arguments, **keywords)


def seen_through(name, look):
    """For a result that cannot be compared as it is."""
    calls = TABLE[name]
    TABLE[name] = lambda o: (partial(lambda call: look(call(), o), call) for call in calls(o))


def each(choices, call):
    return [partial(call, choice) for choice in choices]


# Gather and scatter
REDUCTIONS = ("sum", "mean", "max")
SCATTERS = (
    lambda o: (o.x, 0, o.full_index, o.y),
    lambda o: (o.x, 1, o.full_index % o.x.shape[1], o.y),
    lambda o: (o.x[:, :8], 0, o.rows, o.messages),
    lambda o: (o.vector, 0, o.target, o.weights),
)
row("gather", lambda o: (o.x, 0, o.full_index), lambda o: (o.x, 0, o.rows))
row("index_select", lambda o: (o.x, 0, o.source), lambda o: (o.b, 1, o.source[:300] | 1))
row("scatter scatter_add", *SCATTERS)
row(
    "scatter_reduce",
    *each(SCATTERS, lambda of, o: (*of(o), "mean")),
    *each(SCATTERS, lambda of, o: (*of(o), "min", {"include_self": False})),
)

# Groups and edges
row("Groups", lambda o: (o.source,))
seen_through("Groups", lambda groups, o: (groups.counts, sprat.aggregate(o.messages, groups)))
row("Edges", lambda o: (o.source, o.target))
seen_through("Edges", lambda edges, o: (edges.source, edges.target, sprat.propagate(o.x, edges)))
row(
    "aggregate",
    *each((*REDUCTIONS, "prod", "var", "logsumexp"), lambda how, o: (o.messages, o.groups, how)),
    lambda o: (o.weights, o.source, {"size": o.nodes}),
    lambda o: (o.messages, o.source, "min", {"size": o.nodes, "return_arg": True}),
)
row("group_softmax group_log_softmax", lambda o: (o.messages, o.groups))
row("propagate", *each(REDUCTIONS, lambda how, o: (o.x, o.edges, how, {"weight": o.weights})))
row("edge_dot", lambda o: (o.x, o.y, o.edges))
row("at_source at_target", lambda o: (o.x, o.edges))
seen_through("at_target", lambda value, o: (value * sprat.at_source(o.y, o.edges)).sum(1))
seen_through(
    "at_source",
    lambda value, o: sprat.aggregate(
        np.exp(value - sprat.at_target(o.y, o.edges)), o.edges, size=o.nodes
    ),
)

row(
    "Sampler",
    lambda o: (o.edges,),
    lambda o: (
        o.edges,
        {"weight": o.weights, "time": o.others[0], "node_time": o.source[: o.nodes]},
    ),
)
seen_through(
    "Sampler",
    lambda sampler, o: [
        list(vars(sampler.sample(o.source[:900], [6, 3], seed=5, **{flag: True})).values())
        for flag in ("replace", "induced")
    ],
)
row(
    "random_walk", *each((1, 0.25), lambda q, o: (o.edges, o.source[:2000], 9, {"q": q, "seed": 5}))
)

# Making a tensor
for _layout in ("csr", "csc", "bsr", "bsc"):
    row(_layout, operator.methodcaller("parts", _layout))
row(
    "compressed",
    lambda o: ("csr", [0, 9, len(o.source)], o.source, o.weights, {"canonicalize": True}),
)
row("coo", lambda o: (o.ends, o.weights))
row("sparse", lambda o: (o.square, o.layout, {"blocksize": o.blocksize}), lambda o: (o.a,))
row("zeros", lambda o: ((100_000, 100_000), o.layout, {"blocksize": o.blocksize}))
row("eye", lambda o: (10 * o.nodes, {"layout": o.layout, "blocksize": o.blocksize}))
row("diag", lambda o: (o.weights, {"layout": o.layout, "blocksize": o.blocksize}))
row("zeros_like ones_like empty_like", lambda o: (o.a,))
seen_through("empty_like", lambda a, _: a.indices)
row("indptr_to_indices", lambda o: o.parts("csr")[:1])
row("indices_to_indptr", lambda o: (np.sort(o.source), o.nodes))

# Its methods
row(".to", *each(("csr", "csc", "coo"), lambda to, o: (o.a, to)), lambda o: (o.a, "bsc", (4, 2)))
row(".astype", lambda o: (o.a, "float64", "int64"))
row(".coalesce .drop_zeros .validate .copy .diagonal .transpose", lambda o: (o.a,))
row(".to_dense .toarray", lambda o: (o.small,))
row(".crow_indices .col_indices", lambda o: (o.a.to("csr"),))
row(".ccol_indices .row_indices", lambda o: (o.a.to("csc"),))
row(".with_values", lambda o: (o.a, -o.a.values))
row(".select", *each((0, 1), lambda dim, o: (o.a, dim, o.nodes // 3)))
row(".to_scipy .to_torch .as_operator", lambda o: (o.a.astype("float64"),))
seen_through(".to_torch", lambda theirs, _: sprat.sparse(theirs))
seen_through(".as_operator", lambda a, o: (a @ o.vector, a.T @ o.vector))
row(".matvec .rmatvec", lambda o: (o.a, o.vector))
row(".rmatmat", lambda o: (o.a, o.x))
row(".copy_", lambda o: (o.a.copy(), o.b))
row(".resize_", lambda o: (o.a.copy(), (o.nodes // 2, o.nodes + 2)))
row(".fill_", lambda o: (o.a.copy(), 2))
row(".normal_", lambda o: (o.a.copy(), 0.0, 1.0, 7))
row(".zero_", lambda o: (o.a.copy(),))
row(
    ".__getitem__",
    lambda o: (o.a, np.s_[::-3, 5:]),
    lambda o: (o.a, (o.source, o.target)),
    lambda o: (o.a, o.vector > 0.1),
)
row("cat stack", *each((0, 1), lambda dim, o: ([o.a, o.b], dim)))
row("block_diag", lambda o: ([o.a, o.b],))
row("block", lambda o: ([[None, o.a], [o.b, o.a]],))
row("kron", lambda o: (o.thin, o.small[:10, :20]))
row("tril triu .trace", lambda o: (o.a, 2))
row(".reshape", lambda o: (o.a, (-1, 100)))
row(".nonzero", lambda o: (o.a,))
row(".with_diagonal", lambda o: (o.a, o.vector))
row("diags", lambda o: ([o.vector, o.vector[3:]], (0, -3), o.a.shape))
row("random", lambda o: ((o.nodes, 100), 0.1, {"seed": 3}))

# Math
row(
    "abs angle asin asinh atan atanh ceil conj deg2rad erf erfinv expm1 floor frac isinf isnan "
    "isneginf isposinf log1p neg rad2deg relu round sgn sign signbit sin sinh sqrt tan tanh trunc",
    lambda o: (o.small,),
)
row("threshold_backward", lambda o: (o.small * 2, o.small, 0.125))
row("add sub mul maximum minimum", lambda o: (o.a, o.b), lambda o: (o.small, o.square.T))
row("eq le ge", lambda o: (o.small, o.square.T))
row("ne lt gt", lambda o: (o.a, o.b), lambda o: (o.a, 0))
row("div", lambda o: (o.a, 1.5), lambda o: (o.a, o.vector))
row("pow", lambda o: (o.a, 1.5))
row("sparse_mask", lambda o: (o.a, o.b), lambda o: (o.square.T, o.small))
row("mask_projection", lambda o: (o.a, o.b))
row(
    ".sum .mean .max .min .prod .nanmax .nanmin .argmax .argmin .count_nonzero",
    *each((0, 1, None), lambda dim, o: (o.a, dim)),
)
row("reduce_stored", *each((0, 1, None), lambda dim, o: (o.a, "mean", dim)))
row("softmax log_softmax", *each((0, 1), lambda dim, o: (o.a, dim)))
row(
    "matmul",
    *each(REDUCTIONS, lambda how, o: (o.a, o.x, how)),
    lambda o: (o.a, o.x, "min", {"return_arg": True}),
    lambda o: (o.a, o.vector),
    lambda o: (o.x.T, o.a),
    lambda o: (o.a, o.thin),
    lambda o: (o.small, o.small, {"top_k": 5, "threshold": 0.1}),
    lambda o: (o.a, o.b, {"mask": o.a}),
)
row("addmm", lambda o: (o.y, o.a, o.x, {"beta": 0.5}), lambda o: (o.b, o.a, o.thin, {"alpha": 3}))
row("sampled_addmm", lambda o: (o.a, o.x, o.y.T), lambda o: (o.a, o.thin, o.b))
row(
    "matmul_backward",
    *each((*REDUCTIONS, "prod"), lambda how, o: (o.y, o.a, o.x, how)),
    lambda o: (o.y, o.a, o.x, "max", {"ties": "share"}),
)


# Files
def _saved(name, operands):
    sprat.save(operands.folder / name, operands.a)
    return operands.folder / name, {"dtype": operands.dtype}


row("save", lambda o: (o.folder / "saved.mtx", o.small))
seen_through("save", lambda _, o: np.frombuffer((o.folder / "saved.mtx").read_bytes(), np.uint8))
row("load", *each(("a.mtx", "a.csv", "a.npz"), _saved))
