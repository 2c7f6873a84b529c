"""The same calls on the real torch_scatter, torch_sparse and pyg-lib, and on sprat's.

`make check-originals` runs it with `write FILE` where they are installed, and then under
`sprat run` with `compare FILE`. Each call is a line of Python, which is also its name in a failure.
"""

import itertools
import pickle
import sys
import warnings

import numpy as np
import scipy.sparse
import scipy.stats
import torch
import torch_scatter
import torch_sparse
from torch_geometric import loader, nn
from torch_geometric.data import Data, HeteroData
from torch_sparse import SparseTensor

REDUCTIONS = "sum", "mean", "min", "max"
ON_A_TENSOR = """
a; a.csr(); a.csc(); a.t(); a.t().csc(); a.to_dense(); a.sizes(); a.numel(); a.density()
a.storage.rowcount(); a.storage.colcount(); a.storage.csr2csc(); a.storage.csc2csr(); a.bandwidth()
a.avg_bandwidth(); a.bandwidth_proportion(2); a.is_symmetric(); a.dtype(); a.to_symmetric()
a.to_symmetric('max'); a.sparse_reshape(3, -1); a.sparse_resize((9, 9)); a[1:4]; a[:, 2:-1]; a[2]
a[3, 1]; a[some]; a[:, some]; a[some, some]; a[torch.arange(6) > 2]; a.narrow(1, -3, 2)
a.select(0, -1); a[:, :6].permute(torch.arange(6).flip(0))
a.masked_select_nnz(torch.arange(a.nnz()) % 3 > 0, 'coo')
a.masked_select_nnz(torch.arange(a.nnz()) % 3 > 0, 'csc')
a.index_select_nnz(torch.arange(4), 'coo'); a.set_value(torch.arange(a.nnz()), 'csc')
a.remove_diag(); a.remove_diag(-1); a.set_diag(); a.set_diag(k=2); a.fill_diag(3.0, -1)
a.get_diag(); a * x[:6, :1]; x[:, :1].T * a; a + x[:6, :1]; a + x[:, :1].T; a + b
a.fill_value(2.0).double() * b; a.mul_nnz(torch.arange(a.nnz()), 'coo')
a.add_nnz(torch.arange(a.nnz()), 'coo'); a.fill_value(2.0); sparse.cat([a, a], 0)
sparse.cat([a, b], 1); sparse.cat([a, a.t()], (0, 1)); (a.float() @ b.t().float()).detach()
a.to_scipy('csr'); a.to_torch_sparse_coo_tensor().to_dense(); a.half().dtype(); a == a.clone()
a.sample_adj(some[:2], -1); a[:, :6].saint_subgraph(some[:2])
sparse.matmul(a, torch.stack([x, -x]))
"""
OTHERS = """
repeated.coalesce(); repeated.coalesce('mean'); repeated.sum(1); repeated @ x
repeated.matmul(x, 'mean'); sparse.coalesce(ends, w, 6, 8); sparse.coalesce(ends, w, 6, 8, 'max')
sparse.coalesce(ends, None, 6, 8); sparse.transpose(ends, w, 6, 8)
sparse.transpose(ends, w, 6, 8, False); sparse.spmm(ends, w, 6, 8, x)
sparse.spspmm(ends, w.detach(), ends.flip(0), w.detach(), 6, 8, 6, True)
sparse.spadd(ends, w, ends, w, 6, 8); sparse.eye(3); SparseTensor.eye(2, 4)
SparseTensor.from_dense(x * (x > 0)); SparseTensor.from_scipy(b.to_scipy('csc'))
scatter.scatter_softmax(x, index, 0); scatter.scatter_log_softmax(x, index, 0)
scatter.scatter_mul(x, index, 0); scatter.gather_csr(x[:3], indptr); scatter.gather_coo(x, index)
scatter.utils.broadcast(index, x, 0); scatter.segment_csr(whole, indptr, reduce='mean')
scatter.segment_coo(whole, index, reduce='mean'); scatter.scatter_mean(whole, index)
scatter.segment_csr(x[:0], indptr[:0]); scatter.gather_csr(x[:0], indptr * 0)
ops.sample_adj(*b.csr()[:2], some[:2], -1, False); ops.ind2ptr(index, 6); ops.ptr2ind(indptr, 8)
ops.neighbor_sample(*b[:, :6].csr()[:2], some[:2], [-1], False, True)
SparseTensor.from_storage(sparse.SparseStorage.empty())
batch(graph, [-1, -1]); batch(graph, [-1, -1], disjoint=True)
batch(graph, [-1], subgraph_type='induced'); batch(graph, [-1, -1], time_attr='time')
batch(graph, [2, 1], time_attr='time', temporal_strategy='last')
batch(graph, [2, 2], time_attr='when', input_time=torch.arange(40) * 4, temporal_strategy='last')
batch(shop, [-1, -1], input_nodes='user')
batch(shop, [-1], input_nodes='item', subgraph_type='induced')
links(shop, [2, 2], buys, shop[buys].time, time_attr='time', temporal_strategy='last')
"""
FREQUENCIES = [
    "draws(star, [3])",
    "draws(star, [3], replace=True)",
    "draws(star, [3], weight_attr='weight')",
    "draws(star, [3], weight_attr='weight', replace=True)",
    "nn.Node2Vec(star.edge_index.flip(0), 1, 2, 2, 20_000).pos_sample(torch.tensor([0]))[:, 1]",
]


def calls():
    def lines(text):
        return text.strip().replace("\n", "; ").split("; ")

    of_a = lines(ON_A_TENSOR) + [f"a.matmul(x, '{how}')" for how in REDUCTIONS]
    of_a += [f"a.{how}({dim})" for how, dim in itertools.product(REDUCTIONS, (None, 0, 1))]
    yield from (f"(lambda a: {call})({a})" for call in of_a for a in ("a", "a.set_value(None)"))
    yield from lines(OTHERS)
    for how in REDUCTIONS:
        yield f"scatter.scatter_{how}(x, index, 0, dim_size=6)"
        yield f"scatter.segment_{how}_coo(x, index)"
        yield f"scatter.segment_{how}_csr(x, indptr)"


def operands():
    rng = np.random.default_rng(0)

    def drawn(*arguments):
        return torch.from_numpy(rng.integers(*arguments))

    def shuffled(size):
        return torch.from_numpy(rng.permutation(size))

    x, w = (torch.from_numpy(rng.normal(size=size)).requires_grad_() for size in [(8, 3), 20])
    ends = torch.stack([drawn(0, 6, 20), drawn(0, 8, 20)])
    a, b = (
        SparseTensor(row=places // 8, col=places % 8, value=w * 1, sparse_sizes=(6, 8))
        for places in (shuffled(40)[:20], shuffled(48)[:20])
    )
    pairs = shuffled(1600)[:160]
    graph = Data(
        edge_index=torch.stack([pairs // 40, pairs % 40]),
        time=shuffled(40),
        when=shuffled(160),
        num_nodes=40,
    )
    buys = "user", "buys", "item"
    shop = HeteroData(user={"num_nodes": 40}, item={"num_nodes": 40})
    for key in (buys, ("item", "sells", "user")):
        shop[key].edge_index, shop[key].time = drawn(0, 40, (2, 100)), shuffled(100)
    star = Data(
        edge_index=torch.stack([torch.arange(8), torch.zeros(8).long()]),
        weight=torch.arange(1.0, 9),
        num_nodes=8,
    )
    repeated = SparseTensor.from_edge_index(ends, w, (6, 8))
    index, indptr = torch.tensor([0, 0, 1, 3, 3, 3, 4, 4]), torch.tensor([0, 3, 3, 8])
    some, whole = torch.tensor([4, 0, 4]), drawn(-9, 3, 8)
    return locals() | {
        "sparse": torch_sparse,
        "scatter": torch_scatter,
        "nn": nn,
        "ops": torch.ops.torch_sparse,
    }


def summary(found):
    """Without what depends on the order in which a node's neighbours are stored."""
    stores = [store.to_dict() for store in found.stores]
    for store in stores:
        if "n_id" in store:
            store["n_id"] = (store["n_id"] + 1000 * store.get("batch", 0)).sort()[0]
        if "e_id" in store:
            store["e_id"] = store["e_id"].sort()[0]
    kept = "n_id", "e_id", "num_sampled_nodes", "num_sampled_edges", "edge_label_index"
    return [[store.get(key) for key in kept] for store in stores]


def batch(data, fanouts, **options):
    return summary(next(iter(loader.NeighborLoader(data, fanouts, batch_size=7, **options))))


def links(data, fanouts, key, time, **options):
    options |= {"edge_label_index": key, "edge_label_time": time}
    return summary(next(iter(loader.LinkNeighborLoader(data, fanouts, batch_size=7, **options))))


def draws(data, fanouts, **options):
    seeds = torch.zeros(20_000).long()
    return next(
        iter(
            loader.NeighborLoader(
                data, fanouts, seeds, batch_size=len(seeds), disjoint=True, **options
            )
        )
    ).e_id


def plain(x, leaves):
    """Tensors and lists, with the gradient of each floating-point result."""
    if isinstance(x, SparseTensor):
        return plain([x.sizes(), *x.coo()], leaves)
    if isinstance(x, list | tuple):
        return [plain(each, leaves) for each in x]
    if isinstance(x, torch.Tensor) and x.requires_grad:
        pulls = torch.arange(x.numel()).view(x.shape).sin().to(x.dtype)
        return [
            x.detach(),
            *torch.autograd.grad(x, leaves, pulls, retain_graph=True, materialize_grads=True),
        ]
    return str(x) if isinstance(x, torch.dtype) else x.toarray() if scipy.sparse.issparse(x) else x


def main(mode, path):
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    assert torch_sparse.__name__.startswith("sprat") == (mode == "compare")
    names = globals() | operands()
    results = {call: plain(eval(call, names), (names["x"], names["w"])) for call in calls()}
    counts = {call: eval(call, names).bincount() for call in FREQUENCIES}
    with open(path, "wb" if mode == "write" else "rb") as file:
        if mode == "write":
            pickle.dump((results, counts, names["a"].detach()), file)
            return
        real_results, real_counts, real_tensor = pickle.load(file)
    faults = [] if real_tensor == names["a"] else ["a pickle of the real class"]
    for call, result in results.items():
        try:
            if not (isinstance(result, str) and result == real_results[call]):
                torch.testing.assert_close(result, real_results[call])
        except (AssertionError, TypeError, ValueError) as error:
            faults.append(f"{call}: {error}")
    for call, count in counts.items():
        if scipy.stats.chi2_contingency([count, real_counts[call]]).pvalue < 1e-4:
            faults.append(f"{call}: {count} against {real_counts[call]}")
    print(f"{len(results) + len(counts)} calls, of which {len(faults)} differ")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
