"""The families of operations. To add one, yield its `Case`s and list it in a module here."""

from bench.families import (
    arithmetic,
    conversion,
    files,
    message_passing,
    products,
    scatter,
    training,
)

FAMILIES = [
    *products.FAMILIES,
    *scatter.FAMILIES,
    *message_passing.FAMILIES,
    *arithmetic.FAMILIES,
    *conversion.FAMILIES,
    *files.FAMILIES,
    *training.FAMILIES,
]
