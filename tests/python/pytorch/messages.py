"""Seeded random message functions: programs of PyTorch's operations on the rows of edges."""

import random

import torch
from torch.nn import functional as f

WIDTH, HEADS, KEYS = 12, 3, 4
CHANNELS = WIDTH // HEADS


class StraightThrough(torch.autograd.Function):
    """Its derivative is not that of its `forward`."""

    @staticmethod
    def forward(x):
        return x.sign() + x * x

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0].cos()


class ThroughNumPy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return torch.from_numpy(3 * x.detach().numpy())

    @staticmethod
    def backward(ctx, grad):
        return torch.from_numpy(2 * grad.detach().numpy())


def by_heads(x):
    return x.unflatten(-1, (HEADS, -1))


def folded(x):
    return x.reshape(-1, CHANNELS)


def times(x, matrices):
    return torch.bmm(x[:, None], matrices)[:, 0]


def attention_among_heads(a, b, p):
    scores = by_heads(a)[:, :1].contiguous() @ by_heads(b).mT
    return (scores.softmax(-1) @ by_heads(b))[:, 0].repeat(1, HEADS)


def written_through_a_view(a, b, p):
    a = a + 0
    a[:, :5].mul_(2)
    a[:, -1] = 1
    return a


def read_and_then_written(a, b, p):
    a = a + 0
    before = a + b
    a.add_(1)
    return before * a


def with_an_operand_that_is_then_written(a, b, p):
    rows, row = p.rows + 0, p.row + 0
    result = a + rows - row
    rows.mul_(2)
    row.zero_()
    return result + rows


def hooked(a, b, p):
    a = a * b
    if a.requires_grad:
        a.register_hook(lambda grad: None if grad is None else grad * 0.5)
    return a


def without_grad(a, b, p):
    with torch.no_grad():
        gate = torch.sigmoid(a + b)
    return gate * a


def kept(a, b, p):
    p.kept.append(a - b)
    return a


FUSED = [
    lambda a, b, p: a + b,
    lambda a, b, p: torch.sub(a, b, alpha=0.5),
    lambda a, b, p: 1 - a * b,
    lambda a, b, p: a / (b * b + 1),
    lambda a, b, p: -a * p.row,
    lambda a, b, p: p.number * a + 2,
    lambda a, b, p: p.column * a,
    lambda a, b, p: torch.addcmul(a, a, b, value=0.3),
    lambda a, b, p: torch.maximum(a, b),
    lambda a, b, p: torch.minimum(a, p.row),
    lambda a, b, p: a.clamp(-0.5, 1),
    lambda a, b, p: a.clamp(min=0).abs() - b.clamp_max(1),
    lambda a, b, p: torch.where(a > b, a, 0.5 * b),
    lambda a, b, p: a.masked_fill((b <= 0) | (a == 1), 2),
    lambda a, b, p: a * ((a != b) & ~(b >= 1)),
    lambda a, b, p: a.tanh() ** 2 + b.sin() ** 3,
    lambda a, b, p: a.tanh() ** 5 + (b * b + 1) ** -2 + (a * a + 1) ** 0.3,
    lambda a, b, p: (a.tanh() + 1.5) ** p.number + (b.tanh() + 1.5) ** p.row - 1.5 ** a.tanh(),
    lambda a, b, p: (a * a + 1).sqrt() + (b * b + 1).rsqrt(),
    lambda a, b, p: (a * a + 1).log() + (b * b).log1p(),
    lambda a, b, p: torch.exp(-a * a) + (b * b + 2).reciprocal(),
    lambda a, b, p: a.atan() + b.asinh().erf(),
    lambda a, b, p: torch.sigmoid(a + b) * b,
    lambda a, b, p: a.relu() + f.leaky_relu(b, 0.2),
    lambda a, b, p: f.elu(a) + f.selu(b),
    lambda a, b, p: f.softplus(a, 2, 3) + f.silu(b),
    lambda a, b, p: f.gelu(a) + f.hardtanh(b) + f.relu6(b) + f.threshold(a, 0.5, -1),
    lambda a, b, p: f.gelu(a, approximate="tanh") + f.mish(b) + f.celu(a + b, 0.5),
    lambda a, b, p: a.lerp(b, 0.3) + a.lerp(b, 1) * a.lerp(b, p.row),
    lambda a, b, p: torch.where(a > b, torch.zeros_like(a), a) + torch.full_like(a, 0.1) * b,
    lambda a, b, p: torch.ones_like(a).add_(b).mul_(a),
    lambda a, b, p: (a + b).mul_(2).sub_(1).relu_(),
    lambda a, b, p: a.detach() * b.clone(),
    lambda a, b, p: torch.cat([a[:, 4:], b[:, :4]], -1),
    lambda a, b, p: torch.cat(a.chunk(3, 1)[::-1], 1),
    lambda a, b, p: torch.stack([a, b], 1).mean(1),
    lambda a, b, p: a[:, ::2].repeat(1, 2) * b[:, 3, None],
    lambda a, b, p: (by_heads(a) * by_heads(a * b).sum(-1, keepdim=True).tanh()).flatten(1),
    lambda a, b, p: a - (a * b).mean(-1, keepdim=True),
    lambda a, b, p: (by_heads(a) * p.heads.softmax(-1)[..., None]).view(-1, WIDTH),
    lambda a, b, p: (folded(a) * folded(b).tanh() + p.row[:CHANNELS]).view(-1, WIDTH),
    lambda a, b, p: (folded(a) * p.heads.view(-1, 1)).view(-1, WIDTH),
    lambda a, b, p: (folded(a) - folded(a * b).mean(1, keepdim=True)).view(-1, WIDTH),
    lambda a, b, p: torch.cat([folded(a)[:, 1:], folded(b)[:, :1]], 1).view(-1, WIDTH),
    lambda a, b, p: (a.reshape(-1) * b.reshape(-1)).view(-1, WIDTH),
    lambda a, b, p: a * p.table[p.keys],
    lambda a, b, p: a + f.embedding(p.keys, p.table).tanh() * b,
    lambda a, b, p: a - torch.index_select(p.table, 0, p.keys.int()) * b,
]
"""On their own, none of these makes an array of edges x features."""

BY_ONE_MATRIX = [
    lambda a, b, p: a * (b @ p.row)[:, None],
    lambda a, b, p: f.linear(by_heads(a), p.blocks[0, 0], p.row[:CHANNELS]).flatten(1) * b,
    lambda a, b, p: (
        torch.cat([by_heads(a), by_heads(b)], -1) @ p.blocks[:2, 0].flatten(0, 1)
    ).flatten(1),
    lambda a, b, p: (by_heads(a * b) @ p.blocks[0, 0]).flatten(1),
    lambda a, b, p: (by_heads(a).transpose(0, 1) @ p.blocks[0]).transpose(0, 1).flatten(1) * b,
    lambda a, b, p: torch.einsum("ehc,hcd->ehd", by_heads(a - b), p.blocks[1]).flatten(1),
]
BY_EACH_EDGES_OWN = [
    lambda a, b, p: times(a, p.matrices[p.keys]) * b,
    lambda a, b, p: times(a * b, p.matrices.index_select(0, p.keys)),
    lambda a, b, p: times(torch.cat([a[:, :4], b[:, 4:] + 1], 1), p.matrices[p.keys].mT).tanh(),
    lambda a, b, p: (p.matrices[p.keys] @ (a - b)[..., None])[..., 0] * p.column,
    lambda a, b, p: times(folded(a), p.blocks[p.keys].flatten(0, 1)).view(-1, WIDTH) * b,
    lambda a, b, p: (by_heads(a) @ p.blocks[:, 0].contiguous()[p.keys]).flatten(1),
    lambda a, b, p: times(a[:, :2], b[:, None].repeat(1, 2, 1)),
    lambda a, b, p: (a[:, :HEADS, None] @ b[:, None, :CHANNELS]).flatten(1),
    attention_among_heads,
]
BY_A_THIN_MATRIX = [
    lambda a, b, p: (a + f.linear(p.heads, p.table[:HEADS].T, p.row)).relu(),
    lambda a, b, p: a * (p.column @ p.table[:1]).cos() + torch.mm(p.heads, p.table[1:]),
    lambda a, b, p: f.linear(torch.cat([a, b - a, p.heads], 1), p.matrix, p.row).tanh(),
    lambda a, b, p: (a - 2 * (p.heads @ p.table[1:])) @ p.matrices[0] * b,
    lambda a, b, p: f.linear(p.heads @ p.table[1:] + b, p.matrices[1], p.row).sigmoid() * a,
    lambda a, b, p: ((a * b).tanh() @ p.table.T).relu() @ p.table * a,
    lambda a, b, p: (by_heads(a * b) @ p.blocks[0, 0, :, :1] * by_heads(a)).flatten(1),
    lambda a, b, p: a * ((a * b) @ p.matrices[0] @ p.table[:2].T).prod(1, keepdim=True),
    lambda a, b, p: times(
        a[:, :2], (p.heads @ p.matrix[:HEADS, : 2 * WIDTH]).view(-1, 2, WIDTH)
    ).tanh(),
]
PRODUCTS = BY_ONE_MATRIX + BY_EACH_EDGES_OWN + BY_A_THIN_MATRIX
"""Nor do these, in float32 or float64."""

DECOMPOSED = [
    lambda a, b, p: a * (a - b).norm(dim=1, keepdim=True).cos() + b / (1 + a.norm()),
    lambda a, b, p: a * (a - b).norm(1, 1)[:, None].cos() + b * a.norm(3, 0).cos(),
    lambda a, b, p: f.normalize(by_heads(a + b), dim=-1, eps=0.1).flatten(1),
    lambda a, b, p: a * (f.cosine_similarity(a, b, eps=0.1) + f.pairwise_distance(a, b))[:, None],
    lambda a, b, p: a * (a * b).std(1, keepdim=True) + (a - b).var(0, correction=0),
    lambda a, b, p: torch.addcmul(a, *torch.std_mean(a * b, 1, keepdim=True)),
    lambda a, b, p: torch.addcmul(a, *torch.var_mean(a * b, 0)),
    lambda a, b, p: f.layer_norm(a + b, [WIDTH], p.row, p.table[0], 0.1),
    lambda a, b, p: f.layer_norm(by_heads(a * b), [HEADS, CHANNELS], eps=0.1).flatten(1),
    lambda a, b, p: f.layer_norm(by_heads(a), [CHANNELS], None, p.row[:CHANNELS], 0.1).flatten(1),
    lambda a, b, p: f.batch_norm(a - b, None, None, p.row, p.table[0], True, eps=0.1).relu(),
    lambda a, b, p: f.batch_norm(by_heads(a * b), None, None, training=True, eps=0.1).flatten(1),
    lambda a, b, p: f.batch_norm(a + b, *p.table[:2].detach().exp(), p.row),
    lambda a, b, p: f.prelu(a + b, p.row) + f.prelu(a, p.number),
    lambda a, b, p: f.glu(torch.cat([a, a * b], 1)),
]
"""Nor these, in those dtypes and on the CPU."""

OTHERS = [
    lambda a, b, p: a + p.rows,
    lambda a, b, p: f.linear(torch.cat([a, b - a, p.heads], 1), p.matrix, p.row),
    lambda a, b, p: f.linear(torch.cat([a * b, p.rows[:, 1:], b[:, :4]], 1), p.matrix),
    lambda a, b, p: a @ p.matrix[:, :WIDTH] + b,
    lambda a, b, p: (p.matrix[:, :WIDTH] @ a.T).T,
    lambda a, b, p: by_heads(a).transpose(1, 2).reshape(-1, WIDTH),
    lambda a, b, p: torch.stack([a[:, :6], b[:, 6:]], -1).flatten(1),
    lambda a, b, p: a - a.mean(0),
    lambda a, b, p: times(a, p.rows[:, None] * p.matrices[0]) + b,
    lambda a, b, p: times(p.heads @ p.table[1:] + a, p.matrices[p.keys]) * b,
    lambda a, b, p: (by_heads(p.heads @ p.table[1:]) @ p.blocks[0, 0]).flatten(1) * a,
    lambda a, b, p: f.dropout((p.heads @ p.table[1:]).add_(1), 0.3) * a,
    lambda a, b, p: times(p.rows, p.matrices[p.keys]) * a,
    lambda a, b, p: times(a.tanh(), p.matrices[p.keys]).tanh() * b,
    lambda a, b, p: times(a * b, p.matrices[p.keys].tanh()),
    lambda a, b, p: (p.matrices[0] @ a[..., None])[..., 0],
    lambda a, b, p: (p.blocks[0] @ by_heads(a).permute(1, 2, 0)).permute(2, 0, 1).flatten(1),
    lambda a, b, p: (p.blocks[0, 0] @ folded(a).T).T.reshape(-1, WIDTH) * b,
    lambda a, b, p: (by_heads(a) @ by_heads(b).mT @ by_heads(a).tanh()).flatten(1),
    lambda a, b, p: (folded(a) - folded(b).mean(0)).view(-1, WIDTH),
    lambda a, b, p: a * p.table[p.keys - 1] + f.embedding(p.keys, p.table, padding_idx=0),
    lambda a, b, p: a.softmax(-1) + b.cumsum(1).cos(),
    lambda a, b, p: f.layer_norm(a + p.rows, [WIDTH]),
    lambda a, b, p: f.layer_norm(a.T, [len(a)], eps=0.1).T + f.layer_norm(b, b.shape, p.rows),
    lambda a, b, p: a * a.norm(torch.inf, 1, True) + b * b.norm(0, 1, True),
    lambda a, b, p: f.dropout(a, 0.3),
    lambda a, b, p: a + torch.randn_like(b),
    lambda a, b, p: a.flip(0) + b[torch.arange(len(b)).roll(1)],
    lambda a, b, p: torch.cat([a[5:], b[:5]]),
    lambda a, b, p: a.reshape(-1).roll(3).view_as(b),
    lambda a, b, p: a * float(b[0, 0].detach().tanh()) + sum(a[1].tolist()) / 99,
    lambda a, b, p: torch.einsum("ef,eg->eg", a, b.tanh()) / WIDTH,
    lambda a, b, p: (p.rows + 0).mul_(a).add_(b),
    lambda a, b, p: (a + 0).copy_(b),
    lambda a, b, p: torch.view_as_real(torch.complex(a, b) * 1j)[..., 0],
    lambda a, b, p: StraightThrough.apply(a + b),
    lambda a, b, p: ThroughNumPy.apply(a * b),
    lambda a, b, p: torch.ops.aten.mul(a, b),
    written_through_a_view,
    read_and_then_written,
    with_an_operand_that_is_then_written,
    hooked,
    without_grad,
    kept,
]
STEPS = FUSED + PRODUCTS + DECOMPOSED + OTHERS


class Operands(torch.nn.Module):
    """What a message may use beside the rows of its nodes."""

    def __init__(self, edges):
        super().__init__()
        shapes = {
            "number": (),
            "row": (WIDTH,),
            "matrix": (WIDTH, 2 * WIDTH + HEADS),
            "table": (KEYS, WIDTH),
            "matrices": (KEYS, WIDTH, WIDTH),
            "blocks": (KEYS, HEADS, CHANNELS, CHANNELS),
            "column": (edges, 1),
            "heads": (edges, HEADS),
            "rows": (edges, WIDTH),
        }
        for name, shape in shapes.items():
            self.register_parameter(name, torch.nn.Parameter(torch.randn(shape).double() / 2))
        self.register_buffer("keys", torch.randint(KEYS - 1, [edges]) * 3 // 2)  # none is 2
        self.kept = []

    def with_kept(self, result):
        """It reads the values that were kept, now that the layer is done."""
        kept, self.kept = self.kept, []
        return result + sum(x.square().mean() for x in kept)


def message(seed, steps=STEPS):
    def run(values, operands):
        rng, values = random.Random(seed), list(values)
        for _ in range(rng.randint(2, 6)):
            values.append(rng.choice(steps)(values[-1], rng.choice(values), operands))
        return values[-1]

    return run
