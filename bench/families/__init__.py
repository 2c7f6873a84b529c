"""The families of operations. To add one, yield its `Case`s and list it in a module here."""

from bench.families import (
    arithmetic,
    assembly,
    conversion,
    files,
    message_passing,
    products,
    scatter,
    training,
    vectors,
)

FAMILIES = [
    *products.FAMILIES,
    *vectors.FAMILIES,
    *scatter.FAMILIES,
    *message_passing.FAMILIES,
    *arithmetic.FAMILIES,
    *conversion.FAMILIES,
    *assembly.FAMILIES,
    *files.FAMILIES,
    *training.FAMILIES,
]
