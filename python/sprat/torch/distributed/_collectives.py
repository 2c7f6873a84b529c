"""What the ranks say to one another."""

from __future__ import annotations

import contextlib
import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor

Group: TypeAlias = "dist.ProcessGroup | None"

_TEXT_BYTES = 512


def gathered(own: Tensor, group: Group) -> Tensor:
    """Every rank's `own`, stacked."""
    parts = [torch.empty_like(own) for _ in range(dist.get_world_size(group))]
    dist.all_gather(parts, own, group)
    return torch.stack(parts)


@contextlib.contextmanager
def agreement(name: str, group: Group) -> Iterator[dict[str, object]]:
    """Raises on every rank if the body raises on any, or if the facts that it notes differ.

    The body must not communicate. When all is well, this costs one exchange of 8 bytes a rank.
    """
    facts: dict[str, object] = {"the call": name}
    failure = None
    try:
        yield facts
    except Exception as error:
        failure = error
    digest = hashlib.blake2b(repr(facts).encode(), digest_size=7).digest()
    marks = (
        gathered(torch.tensor([-1 if failure else int.from_bytes(digest)]), group).view(-1).tolist()
    )
    if min(marks) == max(marks) >= 0:
        return

    # Two ranks are enough to show: the first that failed, or else the first two that differ.
    text = str(failure) if failure else ", ".join(f"{key} {value}" for key, value in facts.items())
    padded = text.encode(errors="replace")[:_TEXT_BYTES].ljust(_TEXT_BYTES)
    texts = [
        bytes(row).decode(errors="replace").rstrip()
        for row in gathered(torch.tensor(list(padded), dtype=torch.uint8), group).tolist()
    ]
    if failure:
        raise failure
    if -1 in marks:
        raise ValueError(f"{name}: rank {marks.index(-1)} failed: {texts[marks.index(-1)]}")
    other = next(rank for rank, mark in enumerate(marks) if mark != marks[0])
    raise ValueError(
        f"{name}: the ranks disagree. Rank 0 has {texts[0]}; rank {other} has {texts[other]}"
    )


class Transfer:
    """Rows on their way: `sent[r]` of them to each rank `r`, and `received[r]` from it."""

    def __init__(
        self, rows: Tensor, sent: Sequence[int], received: Sequence[int], group: Group
    ) -> None:
        self._arriving = rows.new_empty((sum(received), *rows.shape[1:]))
        row_bytes = math.prod(rows.shape[1:]) * rows.element_size()
        # As bytes, since a back end does not take every dtype.
        self._work: Any = dist.all_to_all_single(
            _as_bytes(self._arriving),
            _as_bytes(rows.resolve_conj().resolve_neg().contiguous()),
            [count * row_bytes for count in received],
            [count * row_bytes for count in sent],
            group,
            async_op=True,
        )

    def wait(self) -> Tensor:
        self._work.wait()
        return self._arriving


def counts_received(sent: Sequence[int], group: Group) -> list[int]:
    ones = [1] * len(sent)
    return Transfer(torch.tensor(sent), ones, ones, group).wait().tolist()


def _as_bytes(x: Tensor) -> Tensor:
    return x.as_strided([x.numel()], [1]).view(torch.uint8)
