"""Calls as PyTorch spells them, each with its dense equivalent, and operands for them."""

from collections.abc import Callable
from typing import NamedTuple

import torch

LAYOUTS = {name: getattr(torch, f"sparse_{name}") for name in ("coo", "csr", "csc", "bsr", "bsc")}
SHAPES = {"plain": (6, 6), "batched": (2, 6, 6), "hybrid": (6, 6, 2)}
PICKED = torch.tensor([4, 0, 4, 1])


class Spelling(NamedTuple):
    operands: str
    """A letter each: sparse, dense, a vector, or a column."""
    call: Callable
    dense: Callable | None = None
    """If it is another call."""
    kinds: str = "plain batched hybrid"
    gradient: bool = True
    """Whether PyTorch's own tensors have one in every layout."""


def stored(a, fill):
    return a.where(a != 0, fill)


def extreme_of_terms(a, x):
    terms = (a[..., None] * x[..., None, :, :]).where(a[..., None] != 0, -torch.inf).amax(-2)
    return terms.nan_to_num(neginf=0)


def blocks(layout):
    return (2, 2) if layout[0] == "b" else None


MATRICES = "plain batched"
SPELLINGS = {
    "mm": Spelling("sd", torch.mm, kinds="plain"),
    "spmm": Spelling("sd", torch.spmm, kinds="plain"),
    "dense @": Spelling("ds", lambda x, a: x @ a, kinds="plain"),
    "@ vector": Spelling("sv", lambda a, v: a @ v, kinds="plain"),
    "@ sparse": Spelling("ss", torch.matmul, kinds="plain", gradient=False),
    "bmm": Spelling("sd", torch.bmm, kinds="batched"),
    "addmm": Spelling("dsd", lambda *x: torch.addmm(*x, beta=2, alpha=3), kinds="plain"),
    "addmm of three": Spelling("sss", torch.addmm, kinds="plain", gradient=False),
    "addmv": Spelling("vsv", torch.addmv, kinds="plain"),
    "baddbmm": Spelling("dsd", torch.baddbmm, kinds="batched"),
    "sparse.mm": Spelling("sd", torch.sparse.mm, torch.matmul, MATRICES),
    "sparse.mm of two": Spelling("ss", torch.sparse.mm, torch.matmul, MATRICES, gradient=False),
    "sparse.addmm": Spelling("dsd", torch.sparse.addmm, torch.addmm, "plain"),
    "sparse.mm, amax": Spelling(
        "sd", lambda a, x: torch.sparse.mm(a, x, "amax"), extreme_of_terms, MATRICES
    ),
    "sampled_addmm": Spelling(
        "sdd",
        lambda *x: torch.sparse.sampled_addmm(*x, beta=2),
        lambda a, x, y: 2 * a + (x @ y) * (a != 0),
        MATRICES,
    ),
    "add": Spelling("ss", lambda a, b: torch.add(a, b, alpha=2)),
    "sub": Spelling("ss", lambda a, b: a - b),
    "+ dense": Spelling("sd", lambda a, x: a + x),
    "dense -": Spelling("ds", lambda x, a: x - a),
    "mul": Spelling("ss", torch.mul),
    "* dense": Spelling("sd", lambda a, x: a * x, gradient=False),
    "column *": Spelling("cs", lambda x, a: x * a, gradient=False),
    "* number": Spelling("s", lambda a: a * 0.1),
    "sparse_mask": Spelling(
        "ds", lambda x, a: x.sparse_mask(a.detach()) + a, lambda x, a: x * (a != 0) + a
    ),
    "angle": Spelling("s", torch.angle, gradient=False),
    "> 0": Spelling("s", lambda a: a > 0, gradient=False),
    "sum": Spelling("s", lambda a: torch.sum(a, 1), gradient=False),
    "mean": Spelling("s", lambda a: torch.mean(a, -1, True)),
    "amax": Spelling("s", lambda a: torch.amax(a, 1)),
    "prod": Spelling("s", lambda a: torch.prod(a, 1), gradient=False),
    "sparse.sum": Spelling("s", lambda a: torch.sparse.sum(a, 1), lambda a: a.sum(1)),
    "sparse.softmax": Spelling(
        "s", lambda a: torch.sparse.softmax(a, 1), lambda a: stored(a, -1e4).softmax(1) * (a != 0)
    ),
    "index_select": Spelling("s", lambda a: a.index_select(1, PICKED), gradient=False),
    "narrow_copy": Spelling(
        "s", lambda a: a.narrow_copy(1, 2, 4), lambda a: a[:, 2:6], gradient=False
    ),
    "select_copy": Spelling("s", lambda a: torch.select_copy(a, 1, -2), gradient=False),
    "cat": Spelling("ss", lambda *a: torch.cat(a, 1), gradient=False),
    "to_sparse_csc": Spelling("s", lambda a: a.to_sparse_csc(), torch.clone),
    "to_sparse_bsr": Spelling("s", lambda a: a.to_sparse_bsr((2, 2)), torch.clone),
    "to_sparse": Spelling("s", lambda a: a.to_sparse(layout=torch.sparse_coo), torch.clone),
}


def dense_operands(letters, kind, dtype=torch.float64):
    """The sparse ones have whole blocks, an empty row, and as many entries in each member."""
    shape, operands = SHAPES[kind], []
    for number, letter in enumerate(letters):
        column = (*shape[: -2 if kind == "hybrid" else -1], 1, *shape[2:][: kind == "hybrid"])
        x = torch.rand({"v": (6,), "c": column}.get(letter, shape), dtype=torch.float64) + 0.2
        x *= torch.randint(2, x.shape) * 2 - 1
        if letter == "s":
            mask = torch.tensor([[1, 0, 1], [0, 0, 0], [1, 1, 1]]).roll(number, 0)
            mask = mask.kron(torch.ones(2, 2))
            forms = {"batched": torch.stack([mask, mask.flip(1, 0)]), "hybrid": mask[..., None]}
            x *= forms.get(kind, mask)
        operands.append((x if dtype.is_floating_point or dtype.is_complex else 4 * x).to(dtype))
    return operands


def as_torch_sparse(x, layout, kind):
    dense_dim = int(kind == "hybrid")
    return x.to_sparse(layout=LAYOUTS[layout], blocksize=blocks(layout), dense_dim=dense_dim)


def cells():
    return [(name, kind) for name, each in SPELLINGS.items() for kind in each.kinds.split()]


def gradients(result, leaves):
    weights = torch.linspace(-1, 2, result.numel(), dtype=result.dtype).view(result.shape)
    return torch.autograd.grad(result, leaves, weights)


def expected(name, operands, with_gradients):
    """The dense result, and the gradients, which a sparse operand has only where it stores."""
    spelling = SPELLINGS[name]
    leaves = [x.clone().requires_grad_(with_gradients) for x in operands]
    result = (spelling.dense or spelling.call)(*leaves)
    grads = gradients(result, leaves) if with_gradients else []
    return [result, *on_patterns(grads, spelling.operands, operands)]


def on_patterns(grads, letters, operands):
    each = zip(grads, letters, operands, strict=False)
    return [grad.to_dense() * (x != 0 if letter == "s" else 1) for grad, letter, x in each]
