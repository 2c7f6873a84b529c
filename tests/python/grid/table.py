"""The support table of docs/math.md. `make docs` writes it, and a test checks it."""

import re
from collections import defaultdict

from grid import OPERATIONS
from grid.cell import KINDS
from grid.samples import LAYOUTS
from reference import ROOT

PAGE = ROOT / "docs/math.md"
KIND_NAMES = {"b": "bool", "i": "integer", "f": "float", "c": "complex"}


def table():
    rows = defaultdict(list)
    for operation in OPERATIONS:
        rows[operation.hybrid, operation.dtypes].append(f"`{operation.name}`")
    lines = ["| operations | layouts | shapes | values |", "|---|---|---|---|"]
    for (hybrid, dtypes), names in sorted(
        rows.items(), key=lambda row: (not row[0][0], -len(row[0][1]))
    ):
        shapes = [kind for kind, (_, dense) in KINDS.items() if hybrid or not dense]
        cells = (names, LAYOUTS, shapes, map(KIND_NAMES.get, dtypes))
        lines.append("| " + " | ".join(", ".join(cell) for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def current_page():
    return re.sub(r"\| operations \| layouts .*\n(\|.*\n)*", lambda _: table(), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_page())
