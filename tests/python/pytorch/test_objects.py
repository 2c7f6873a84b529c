"""Sparse tensors, groups and edges go wherever a program takes a tensor."""

import copy
import pickle
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader

import sprat
import sprat.torch as st
from pytorch.test_dense_gradients import EVERY_CASE, leaves
from sprat.torch import torch_scatter

X = torch.tensor([[1.0, 0, 2, 0], [0, 0, 3, 0], [4, 5, 0, 0], [0, 0, 0, 6]])
INDEX = torch.tensor([2, 0, 2, 3])
OBJECTS = {
    "csr": (lambda: st.sparse(X), st.matmul),
    "coo": (lambda: st.from_edge_index([INDEX.tolist(), [1, 0, 1, 2]]), st.matmul),
    "transposed blocks": (lambda: st.sparse(X, blocksize=(1, 2)).T, st.matmul),
    "groups": (lambda: st.Groups(INDEX, 5), lambda a, x: st.aggregate(x, a)),
    "segments": (lambda: st.Groups.from_indptr([1, 1, 3]), lambda a, x: st.aggregate(x, a)),
    "edges": (lambda: st.Edges(INDEX, INDEX.flip(0), 4, 6), lambda a, x: st.propagate(x, a)),
}
EVERY_OBJECT = pytest.mark.parametrize(("make", "use"), OBJECTS.values(), ids=OBJECTS)


@EVERY_OBJECT
def test_copies_and_files(make, use, tmp_path):
    original = make()
    expected = use(original, X)
    torch.save(original, tmp_path / "a.pt")
    pickled = pickle.loads(pickle.dumps(original))
    for other in (pickled, copy.deepcopy(original), torch.load(tmp_path / "a.pt")):
        assert type(other) is type(original)
        assert torch.equal(use(other, X), expected)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_worker_sends_them():
    dataset = [make() for make, _ in OBJECTS.values()]
    loader = DataLoader(dataset, batch_size=None, num_workers=1, timeout=60)
    for sent, (make, use) in zip(loader, OBJECTS.values(), strict=True):
        assert torch.equal(use(sent, X), use(make(), X))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@EVERY_OBJECT
def test_training_follows_a_compiled_evaluation(make, use):
    torch.compiler.reset()
    compiled = torch.compile(lambda a, x: use(a, x).sum(), fullgraph=True, backend="aot_eager")
    evaluated, x = make(), X.clone().requires_grad_()
    with torch.inference_mode():
        compiled(evaluated, X)
    for total in (compiled(evaluated, x), use(evaluated, x).sum()):
        torch.testing.assert_close(
            torch.autograd.grad(total, x), torch.autograd.grad(use(make(), x).sum(), x)
        )


@EVERY_OBJECT
def test_devices(make, use):
    original = make()
    moved = original.to("meta")
    assert (original.device.type, moved.device.type) == ("cpu", "meta")
    assert use(moved, X.to("meta")).shape == use(original.to("cpu"), X).shape
    assert not original.is_pinned()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="pinned memory needs an accelerator")
@EVERY_OBJECT
def test_pinned_memory(make, use):
    pinned = make().pin_memory()
    assert pinned.is_pinned()
    torch.testing.assert_close(use(pinned.cuda(), X.cuda()).cpu(), use(make(), X))


def test_the_groups_and_edges_of_sprat_are_copied_too():
    groups, edges = copy.deepcopy([sprat.Groups([1, 0, 1], 3), sprat.Edges([0, 1], [2, 2])])
    assert sprat.aggregate([1, 2, 4], groups).tolist() == [2, 5, 0]
    assert sprat.propagate([1, 2, 4], edges).tolist() == [0, 0, 3]


def test_a_released_pickle_opens():
    stored = (Path(__file__).parent / "sparse_tensor_format_1.pickle").read_bytes()
    a = pickle.loads(stored)
    assert (a.layout, a.requires_grad) == ("bsc", True)
    assert torch.equal(a @ X, X.T @ X)


def test_a_damaged_file_is_refused(tmp_path):
    state = st.sparse(X).__getstate__()
    state["tensors"][1][0] = 9
    with pytest.raises((IndexError, ValueError), match="9"):
        st.SparseTensor.__new__(st.SparseTensor).__setstate__(state)


def test_a_tensors_usual_members():
    a = st.sparse(X)
    assert (a.device, a.size(), a.size(1), a.dim()) == (X.device, X.size(), 4, 2)
    dtypes = [
        b.dtype for b in (a.double(), a.half().float(), a.to(torch.bfloat16), a.to(X.double()))
    ]
    assert dtypes == [torch.float64, torch.float32, torch.bfloat16, torch.float64]
    assert a.requires_grad_() is a
    assert (a.clone().requires_grad, a.detach().requires_grad) == (True, False)
    assert a.clone().values.data_ptr() != a.values.data_ptr() == a.detach().values.data_ptr()
    assert a.detach().clone().resize_as_(torch.empty(5, 6)).shape == (5, 6)


def test_an_edge_index_sends_from_its_first_row_to_its_second():
    a = st.from_edge_index([[0, 0, 1], [2, 2, 0]], torch.tensor([1.0, 2, 4]), 4)
    assert (a @ torch.tensor([1.0, 10, 100, 1000])).tolist() == [40, 0, 3, 0]
    assert st.from_edge_index([[0], [2]]).shape == (3, 3)
    with pytest.raises(ValueError, match="must have 2 rows"):
        st.from_edge_index([[0, 1], [1, 2], [2, 0]])


@pytest.mark.parametrize("trainable", [False, True])
def test_a_buffer_follows_its_model(trainable, tmp_path):
    model = torch.nn.ModuleDict({"a": st.SparseBuffer(st.sparse(X), trainable)}).double()
    assert (model.a().dtype, len([*model.parameters()])) == (torch.float64, trainable)
    torch.save(model.state_dict(), tmp_path / "a.pt")
    other = torch.nn.ModuleDict({"a": st.SparseBuffer(st.sparse(X.T), trainable)})
    other.load_state_dict(torch.load(tmp_path / "a.pt"))
    assert torch.equal(other.a().to_dense(), X)
    assert (other.to("meta").a() @ X.to("meta")).is_meta


@EVERY_CASE
def test_a_result_is_an_ordinary_tensor(function, shapes, complex_too):
    result = function(*leaves(shapes))
    if result._base is None:  # some of the cases end in a slice
        result.detach_()
    assert result.detach().resize_(1000).shape == (1000,)


def test_so_is_one_of_torch_scatter():
    result = torch_scatter.scatter_sum(torch.ones(4, requires_grad=True), INDEX)
    assert result.detach_().resize_(0).resize_(9).shape == (9,)
