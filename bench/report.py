"""The race's results, as text."""

from statistics import geometric_mean
from typing import Any

from bench.inputs import LEAST_RATED_ENTRIES
from bench.race import Family, Result

LOSS = 0.9
CASE_HEADER = (
    f"{'family':<32}{'input':<20}{'case':<18}{'sprat ms':>10}{'first':>10}{'peer ms':>10}"
    f"{'ratio':>7}{'GB/s':>7}  fastest peer"
)


def machine_line(machine: dict[str, Any]) -> str:
    peers = ", ".join(f"{name} {found or 'MISSING'}" for name, found in machine["peers"].items())
    return (
        f"{machine['cpu']}, {machine['isa']}, {machine['threads']} threads, "
        f"streaming read {machine['streaming_read'] / 1e9:.0f} GB/s. Peers: {peers}."
    )


def case_line(result: Result) -> str:
    peer = result.fastest_peer
    return (
        f"{result.family:<32}{result.input[:19]:<20}{result.label:<18}{result.seconds * 1e3:>10.3f}"
        f"{result.first_call_seconds * 1e3:>10.3f}{result.peer_seconds[peer] * 1e3:>10.3f}"
        f"{result.ratio:>7.2f}{result.least_bytes / result.seconds / 1e9:>7.1f}  {peer}"
        + (" (inaccurate)" if peer in result.inaccurate_peers else "")
    )


def rated_ratios(family: str, results: list[Result]) -> list[float]:
    return [result.ratio for result in results if result.family == family and result.rated]


def _mean_and_worst(results: list[Result]) -> list[str]:
    if not results:
        return ["", ""]
    worst = min(results, key=lambda result: result.ratio)
    return [
        f"{geometric_mean(result.ratio for result in results):.2f}",
        f"{worst.ratio:.2f} ({worst.input.partition('_')[0]}, {worst.label})",
    ]


def summary(families: list[Family], results: list[Result], streaming_read: float) -> str:
    """A row for each family that ran."""
    rows = [["family", "floor", "goal", "graphs", "worst", "of stream", "other inputs", "worst"]]
    for family in families:
        own = [result for result in results if result.family == family.name]
        rated = [result for result in own if result.rated]
        speeds = [result.least_bytes / result.seconds / streaming_read for result in rated]
        if own:
            rows.append(
                [
                    family.name,
                    *(f"{aim:g}" if aim else "" for aim in (family.floor, family.goal)),
                    *_mean_and_worst(rated),
                    f"{geometric_mean(speeds):.0%}" if speeds else "",
                    *_mean_and_worst([result for result in own if not result.rated]),
                ]
            )
    if all(result.rated for result in results):
        rows = [row[:-2] for row in rows]
    return markdown(rows)


def is_large_loss(result: Result) -> bool:
    return result.entries >= LEAST_RATED_ENTRIES and result.ratio < LOSS


def losses(results: list[Result]) -> str:
    """A row for each large case that is under `LOSS`."""
    large = [result for result in results if result.entries >= LEAST_RATED_ENTRIES]
    lost = sorted(filter(is_large_loss, results), key=lambda result: (result.family, result.label))
    rows = [["family", "case", "on", "against", "ratio", "again", "mean on all inputs"]]
    for result in lost:
        kind = result.family, result.label
        mean = geometric_mean(each.ratio for each in large if (each.family, each.label) == kind)
        figures = (f"{ratio:.2f}" for ratio in (result.ratio, result.ratio_again, mean))
        rows.append([*kind, result.input.partition("_")[0], result.fastest_peer, *figures])
    small = sum(result.ratio < LOSS for result in results) - len(lost)
    return (
        f"Of {len(large):,} cases with {LEAST_RATED_ENTRIES:,} entries or more, {len(lost)} are "
        f"under {LOSS}. So are {small} of {len(results) - len(large):,} smaller ones, "
        f"which the table leaves out.\n\n{markdown(rows)}"
    )


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
