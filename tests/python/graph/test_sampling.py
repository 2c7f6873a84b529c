"""Samples against a plain search of the edge list, and their frequencies against exact laws."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, strategies as st

import sprat

TYPES = [("a", "x", "a"), ("a", "y", "b"), ("b", "z", "a")]


def check_sample(sample, graph, seeds, fanouts, flags, seed_time):
    """`graph` has each type's source, target, weight and time. All is by type."""
    is_temporal = seed_time is not None
    is_disjoint = flags["disjoint"] or is_temporal
    assert (sample.batch is not None) == is_disjoint
    keys, planted = {}, 0
    for kind in [*seeds, *(kind for kind in sample.nodes if kind not in seeds)]:
        nodes, count = sample.nodes[kind], len(seeds.get(kind, ()))
        batch = sample.batch[kind] if is_disjoint else np.zeros_like(nodes)
        keys[kind] = list(zip(nodes.tolist(), batch.tolist(), strict=True))
        assert nodes[:count].tolist() == list(seeds.get(kind, ()))
        assert not is_disjoint or batch[:count].tolist() == list(range(planted, planted + count))
        assert len(set(keys[kind])) == len(set(keys[kind][:count])) + len(nodes) - count
        assert (sample.nodes_per_hop[kind][0], sum(sample.nodes_per_hop[kind])) == (
            count,
            len(nodes),
        )
        planted += count
    hops = {k: np.arange(len(n)).repeat(n) for k, n in sample.nodes_per_hop.items()}
    limits = np.concatenate([seed_time[kind] for kind in seeds]) if is_temporal else None
    first_reached = {kind: np.where(hop == 0, 0, 99) for kind, hop in hops.items()}

    for (a, name, b), (source, target, weight, time) in graph.items():
        key = a, name, b
        sources, targets, ids = sample.source[key], sample.target[key], sample.edges[key]
        assert (np.diff(targets) >= 0).all()
        counts = sample.edges_per_hop[key]
        assert len(counts) == len(fanouts[key]) + flags["induced"]
        assert np.bincount(hops[b][targets], minlength=len(counts)).tolist() == counts
        np.minimum.at(first_reached[a], sources, hops[b][targets] + 1)
        for i, (node, seed) in enumerate(keys[b]):
            seen = np.flatnonzero((target == node) & (not is_temporal or time <= limits[seed]))
            found = ids[targets == i]
            assert [keys[a][j] for j in sources[targets == i]] == [(n, seed) for n in source[found]]
            if flags["induced"]:
                assert sorted(found) == [e for e in seen if (source[e], seed) in keys[a]]
                continue
            fanout = [*fanouts[key], 0][hops[b][i]]
            if flags["latest"] and fanout >= 0:
                seen = seen[np.argsort(time[seen], kind="stable")][max(len(seen) - fanout, 0) :]
            seen = seen if weight is None else seen[weight[seen] > 0]
            assert set(found) <= set(seen)
            if flags["replace"] and fanout >= 0:
                assert len(found) == fanout * (len(seen) > 0)
            else:
                assert (
                    len(set(found))
                    == len(found)
                    == (min(fanout, len(seen)) if fanout >= 0 else len(seen))
                )
    if not flags["induced"]:
        assert all((first_reached[kind] == hops[kind]).all() for kind in hops)


@given(st.integers(0, 2**32), st.lists(st.booleans(), min_size=8, max_size=8))
def test_a_sample_has_what_its_rules_allow(seed, choices):
    rng = np.random.default_rng(seed)
    is_typed, is_weighted, is_temporal, is_counted, *rest = choices
    flags = dict(zip(("replace", "disjoint", "induced", "latest"), rest, strict=True))
    flags["latest"] &= is_temporal
    sizes, hops = {"a": rng.integers(1, 60), "b": rng.integers(1, 9)}, rng.integers(4)
    graph, edges, fanouts = {}, {}, {}
    for key in TYPES if is_typed else TYPES[:1]:
        count, ends = rng.integers(150), [sizes[kind] for kind in key[::2]]
        source, target = ((size * rng.random(count) ** 3).astype(int) for size in ends)
        weight = rng.integers(3, size=count) if is_weighted else None
        graph[key] = source, target, weight, rng.integers(-5, 5, count) if is_temporal else None
        edges[key] = sprat.Edges(source, target, *ends * is_counted)
        fanouts[key] = rng.integers(-1, 5, hops)
    seeds = {k: rng.integers(sizes[k], size=rng.integers(6)) for k in ("ba" if is_typed else "a")}
    seed_time = {k: rng.integers(-6, 6, len(x)) for k, x in seeds.items()} if is_temporal else None

    def given_as(by_type):
        values = list((by_type or {None: None}).values())
        return by_type if is_typed and values[0] is not None else values[0]

    weight, time = (given_as({key: each[i] for key, each in graph.items()}) for i in (2, 3))
    sampler = sprat.Sampler(given_as(edges), weight=weight, time=time)
    options = {"seed_time": given_as(seed_time), "seed": seed, **flags}
    sample = sampler.sample(given_as(seeds), given_as(fanouts), **options)
    if not is_typed:
        owners = "a", *TYPES[:1] * 3, "a", "a", TYPES[0]
        fields = zip(owners, vars(sample).values(), strict=True)
        sample = sprat.Sample(*(None if x is None else {key: x} for key, x in fields))
    check_sample(sample, graph, seeds, fanouts, flags, seed_time)


def assert_follows(outcomes, law):
    counts = Counter(outcomes)
    assert counts.keys() <= {outcome for outcome, chance in law.items() if chance > 0}
    possible = [outcome for outcome in law if law[outcome] > 0]
    expected = np.array([law[outcome] for outcome in possible]) * counts.total()
    assert scipy.stats.chisquare([counts[outcome] for outcome in possible], expected).pvalue > 1e-4


def law_of_draws(weights, count, replace):
    law = Counter()
    for draws in itertools.product(range(len(weights)), repeat=count):
        left, chance = list(weights), 1.0
        for i in draws:
            chance *= left[i] / sum(left)
            left[i] *= replace
        law[tuple(sorted(draws))] += chance
    return law


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weights", [None, [4, 0, 1, 2, 0.5, 3, 1]], ids=["even", "weighted"])
@pytest.mark.parametrize("count", [1, 3])
def test_each_set_of_edges_comes_as_often_as_it_should(count, weights, replace):
    sampler = sprat.Sampler(sprat.Edges(range(1, 8), [0] * 7), weight=weights)
    sample = sampler.sample([0] * 60_000, [count], replace=replace, seed=1)
    drawn = np.sort(sample.edges.reshape(-1, count)).tolist()
    assert_follows(map(tuple, drawn), law_of_draws(weights or [1] * 7, count, replace))


@pytest.mark.parametrize("scale", [None, 1e-300, 1e306])
@pytest.mark.parametrize("replace", [False, True])
def test_a_long_list_is_drawn_from_evenly(replace, scale):
    edges = sprat.Edges(range(1000), [0] * 1000)
    sampler = sprat.Sampler(edges, weight=scale and np.full(1000, scale))
    drawn = sampler.sample([0] * 500, [200], replace=replace, seed=2).edges
    assert replace or (np.diff(np.sort(drawn.reshape(500, 200))) > 0).all()
    assert_follows(drawn.tolist(), dict.fromkeys(range(1000), 1e-3))


def test_hops_types_and_seeds_draw_independently():
    ends = [0, 1, 2, 3], [0, 0, 0, 0]
    sampler = sprat.Sampler(
        {("a", name, "b"): sprat.Edges(*ends) for name in "xy"}
        | {("b", "z", "a"): sprat.Edges(np.tile([1, 2, 3, 4], 4), np.arange(4).repeat(4))}
    )
    samples = [sampler.sample({"b": [0]}, [1, 1], seed=seed).edges for seed in range(3000)]
    outcomes = [tuple(int(each[0]) % 4 for each in edges.values()) for edges in samples]
    assert_follows(outcomes, dict.fromkeys(itertools.product(range(4), repeat=3), 1 / 64))


def test_a_seed_fixes_a_sample_and_a_pickle_keeps_a_sampler():
    sampler = sprat.Sampler(sprat.Edges(range(1000), [0] * 1000), node_time=np.zeros(1000, int))
    copy = pickle.loads(pickle.dumps(sampler))
    assert b"sprat._" not in pickle.dumps((sampler, sampler.sample([0], [9])))
    first, again, *others = (
        x.sample([0], [9], seed=seed).edges.tolist()
        for x, seed in [(sampler, -1), (copy, -1), (sampler, None), (sampler, None)]
    )
    assert first == again != others[0] != others[1]


def test_a_nodes_time_is_that_of_its_edges_and_of_its_sample():
    node_time = np.array([5, 9, 5, 1, 3])
    sampler = sprat.Sampler(sprat.Edges([1, 2, 3, 4, 0], [0, 0, 0, 0, 3]), node_time=node_time)
    node_time[:] = 0
    assert sampler.sample([0, 3], [-1]).nodes.tolist() == [0, 3, 3, 4, 2]
    assert sampler.sample([0], [1], latest=True, seed_time=[4]).nodes.tolist() == [0, 4]


def test_a_type_without_times_or_fanouts_is_not_limited_or_followed():
    edges = {key: sprat.Edges([0, 1], [0, 0]) for key in TYPES}
    sampler = sprat.Sampler(edges, time={TYPES[0]: [1, 8]})
    sample = sampler.sample({"a": [0]}, dict.fromkeys(TYPES[::2], (9, 0)), seed_time={"a": [3]})
    assert [each.tolist() for each in sample.edges.values()] == [[0], [], [0, 1]]


def test_a_type_without_times_has_no_latest_edges():
    edges = {key: sprat.Edges([0, 1, 2], [0, 0, 0]) for key in TYPES}
    sampler, zeros = sprat.Sampler(edges, time={TYPES[0]: [3, 1, 2]}), {"a": [0] * 900}
    drawn = sampler.sample(zeros, [1], latest=True, seed_time={"a": [9] * 900}, seed=1).edges
    assert set(drawn[TYPES[0]]) == {0}
    assert_follows(drawn[TYPES[2]].tolist(), dict.fromkeys(range(3), 1 / 3))


def test_the_cost_does_not_follow_the_number_of_nodes():
    far = 2**40
    sampler = sprat.Sampler({("a", "x", "b"): sprat.Edges([far, 5], [0, 0], far + 1, 1)})
    for disjoint in (False, True):
        assert sampler.sample({"b": [0]}, [2], disjoint=disjoint).nodes["a"].tolist() == [5, far]


PAIR = sprat.Edges([0, 1], [1, 0], 2, 2)


@pytest.mark.parametrize(
    ("made", "called", "error", "message"),
    [
        ({}, {"seeds": [2]}, IndexError, r"seeds\[0\] = 2 is out of range"),
        ({}, {"seeds": [-1]}, IndexError, "negative"),
        ({}, {"seeds": [True, False]}, TypeError, "integers"),
        ({}, {"seeds": {"a": [0]}}, TypeError, "dict"),
        ({}, {"fanouts": 3}, TypeError, "for each hop"),
        ({}, {"fanouts": [-2]}, ValueError, "-1 for every"),
        ({}, {"fanouts": [2**62], "replace": True}, MemoryError, None),
        ({}, {"latest": True}, ValueError, "with times"),
        ({}, {"seed_time": [1]}, ValueError, "with times"),
        ({"edges": [[0], [1]]}, {}, TypeError, "must be Edges"),
        ({"edges": sprat.Edges([0], [0], 2, 3)}, {}, ValueError, "both 2 and 3 nodes"),
        ({"edges": {"a": PAIR}}, {}, TypeError, "source type, name"),
        ({"edges": {TYPES[0]: PAIR}}, {"seeds": {"c": [0]}}, ValueError, "type 'c'"),
        ({"edges": {TYPES[0]: PAIR}}, {"seeds": {"a": [7]}}, IndexError, r"seeds\['a'\]\[0\]"),
        (
            {"edges": dict.fromkeys(TYPES[:2], PAIR)},
            {"seeds": {}, "fanouts": {TYPES[0]: [1], TYPES[1]: [1, 1]}},
            ValueError,
            "has 2 hops",
        ),
        ({"weight": [1.0]}, {}, ValueError, "2 edges"),
        ({"weight": [1j, 1]}, {}, TypeError, "real"),
        *(({"weight": [1, bad]}, {}, ValueError, "edge 1") for bad in (-1, np.nan, np.inf)),
        ({"time": [0.5, 1]}, {}, TypeError, "integers"),
        ({"time": [1, 2]}, {}, ValueError, "seed_time is needed"),
        ({"time": [1, 2]}, {"seed_time": [1, 2]}, ValueError, "1 seeds"),
        ({"node_time": [1]}, {}, ValueError, "node_time"),
        ({"node_time": [1, 2, 3]}, {}, ValueError, "2 nodes"),
    ],
)
def test_bad_arguments(made, called, error, message):
    with pytest.raises(error, match=message):
        sprat.Sampler(**{"edges": PAIR} | made).sample(**{"seeds": [0], "fanouts": [1]} | called)


LINKS = [(0, 1), (1, 0), (1, 2), (1, 3), (1, 3), (2, 0), (2, 1), (3, 1), (0, 3), (3, 4), (0, 0)]


def law_of_walks(steps, p, q):
    law = {(0,): 1.0}
    for _ in range(steps):
        before, law = law, Counter()
        for walk, chance in before.items():
            nexts = [b for a, b in LINKS if a == walk[-1]] or [walk[-1]]
            weights = [
                1
                if len(walk) < 2
                else 1 / p
                if x == walk[-2]
                else 1
                if (x, walk[-2]) in LINKS
                else 1 / q
                for x in nexts
            ]
            for x, weight in zip(nexts, weights, strict=True):
                law[*walk, x] += chance * weight / sum(weights)
    return law


@pytest.mark.both_sides
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 1), (2, 0.5), (0.5, 3), (8, 8)])
def test_each_walk_comes_as_often_as_it_should(p, q):
    edges = sprat.Edges(*np.transpose(LINKS))
    walks = sprat.random_walk(edges, [0] * 50_000, 3, p=p, q=q, seed=3)
    assert_follows(map(tuple, walks.tolist()), law_of_walks(3, p, q))


def test_a_bias_of_any_strength_ends():
    ring = sprat.Edges([0, 1, 2], [1, 2, 0])
    assert sprat.random_walk(ring, [0], 4, p=1e-200, q=1e200).tolist() == [[0, 1, 2, 0, 1]]


def test_walks_of_no_steps_no_starts_and_bad_arguments():
    assert sprat.random_walk(PAIR, [1], 0).tolist() == [[1]]
    assert sprat.random_walk(PAIR, [], 3).shape == (0, 4)
    with pytest.raises(IndexError, match=r"starts\[0\] = 2"):
        sprat.random_walk(PAIR, [2], 1)
    with pytest.raises(ValueError, match="steps"):
        sprat.random_walk(PAIR, [0], -1)
    for bad in (0, -1, np.nan, np.inf):
        with pytest.raises(ValueError, match="p and q"):
            sprat.random_walk(PAIR, [0], 1, q=bad)
