"""What `accelerate` has taken over, and what it has left alone."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Report:
    """The calls since `accelerate()`. It is experimental, and its form may change."""

    taken: Counter[str] = field(default_factory=Counter)
    """Those that ran on sprat, by operator or layer."""
    fell_back: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Those that ran as before, by operator or layer, and reason."""

    def __str__(self) -> str:
        lines = [f"{calls:>8}  {name}: on sprat" for name, calls in sorted(self.taken.items())]
        lines += [
            f"{calls:>8}  {name}: as before ({why})"
            for (name, why), calls in sorted(self.fell_back.items())
        ]
        return "\n".join(lines) or "no calls yet"


class UnsuitedError(Exception):
    """A call is to run as before. The message says why, for the report."""
