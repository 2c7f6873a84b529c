# Written by `make docs`, from the bindings.
import enum
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy

def has_dtype(dtype: object) -> bool: ...
def can_view(array: object) -> bool: ...
def advise_huge_pages(fresh: numpy.ndarray) -> None: ...
def view_at(
    address: int,
    dtype: numpy.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    owner: object,
) -> Any: ...
def empty(shape: tuple[int, ...], dtype: numpy.dtype) -> numpy.ndarray: ...
def bfloat16_from_dlpack(source: object) -> numpy.ndarray | None: ...
def reverse_tasks(reversed: bool) -> None: ...
def threshold_names() -> list[str]: ...
def move_threshold(row: int, moved: bool) -> None: ...
def collect_sides(row: int) -> tuple[bool, bool]: ...
def time_tasks(call: Callable, shuffle: bool = False) -> list[list[float]]: ...
def set_num_threads(threads: int) -> None: ...
def get_num_threads() -> int: ...
def borrow_threads(threads: int) -> int: ...
def release_memory() -> None: ...
def cap_isa(name: str) -> None: ...
def config() -> Any: ...
def gather(
    x: numpy.ndarray, dim: int, index: numpy.ndarray, out: numpy.ndarray | None
) -> numpy.ndarray: ...
def index_select(
    x: numpy.ndarray, dim: int, index: numpy.ndarray, out: numpy.ndarray | None
) -> numpy.ndarray: ...
def scatter(
    x: numpy.ndarray, dim: int, index: numpy.ndarray, src: numpy.ndarray, out: numpy.ndarray | None
) -> numpy.ndarray: ...
def scatter_add(
    x: numpy.ndarray, dim: int, index: numpy.ndarray, src: numpy.ndarray, out: numpy.ndarray | None
) -> numpy.ndarray: ...
def scatter_reduce(
    x: numpy.ndarray,
    dim: int,
    index: numpy.ndarray,
    src: numpy.ndarray,
    out: numpy.ndarray | None,
    reduce: str,
    include_self: bool,
) -> numpy.ndarray: ...

class Groups:
    @property
    def size(self) -> int: ...
    @property
    def entries(self) -> int: ...
    def counts(self) -> numpy.ndarray: ...

def groups(index: numpy.ndarray, size: int | None) -> Groups: ...
def groups_from_indptr(indptr: numpy.ndarray) -> Groups: ...
def aggregate(
    src: numpy.ndarray,
    groups: Groups | numpy.ndarray,
    reduce: str,
    size: int | None,
    dim: int,
    correction: float,
    out: numpy.ndarray | None,
) -> numpy.ndarray: ...
def aggregate_with_arg(
    src: numpy.ndarray,
    groups: Groups | numpy.ndarray,
    reduce: str,
    size: int | None,
    dim: int,
    correction: float,
    out: numpy.ndarray | None,
) -> tuple[numpy.ndarray, numpy.ndarray]: ...
def group_softmax(
    src: numpy.ndarray, groups: Groups | numpy.ndarray, size: int | None, dim: int
) -> numpy.ndarray: ...
def group_log_softmax(
    src: numpy.ndarray, groups: Groups | numpy.ndarray, size: int | None, dim: int
) -> numpy.ndarray: ...

class Edges:
    @property
    def size(self) -> int: ...
    @property
    def num_sources(self) -> int | None: ...
    @property
    def num_targets(self) -> int | None: ...
    @property
    def source(self) -> numpy.ndarray: ...
    @property
    def target(self) -> numpy.ndarray: ...

def edges(
    source: numpy.ndarray, target: numpy.ndarray, num_sources: int | None, num_targets: int | None
) -> Edges: ...
def propagate(
    x: numpy.ndarray,
    edges: Edges,
    reduce: str,
    weight: numpy.ndarray | None,
    size: int | None,
    out: numpy.ndarray | None,
) -> numpy.ndarray: ...
def propagate_with_arg(
    x: numpy.ndarray,
    edges: Edges,
    reduce: str,
    weight: numpy.ndarray | None,
    size: int | None,
    out: numpy.ndarray | None,
) -> tuple[numpy.ndarray, numpy.ndarray]: ...
def edge_dot(a: numpy.ndarray, b: numpy.ndarray, edges: Edges) -> numpy.ndarray: ...

class EdgeProgram:
    def load(
        self,
        rows: numpy.ndarray,
        by: str,
        index: numpy.ndarray | None,
        columns: numpy.ndarray | None,
        matrix: numpy.ndarray | None = None,
    ) -> int: ...
    def constant(self, number: float) -> int: ...
    def apply(self, name: str, inputs: Sequence[int]) -> int: ...
    def store(self, out: numpy.ndarray) -> str: ...
    def sum_features(self, out: numpy.ndarray) -> str: ...
    def dot_products(self, rows: numpy.ndarray, out: numpy.ndarray) -> str: ...
    def weighted_sums(self, weights: numpy.ndarray, out: numpy.ndarray) -> str: ...
    def reduce(
        self,
        indptr: numpy.ndarray,
        reduce: str,
        out: numpy.ndarray,
        initial: numpy.ndarray | None = None,
    ) -> str: ...

def edge_program(dtype: numpy.dtype, edges: int, width: int) -> EdgeProgram: ...
def neighborhoods(
    edges: Edges, reversed: bool, weight: numpy.ndarray | None, time: numpy.ndarray | None
) -> tuple[
    numpy.ndarray, numpy.ndarray, numpy.ndarray | None, numpy.ndarray | None, numpy.ndarray | None
]: ...
def sample_neighbors(
    node_types: Sequence[
        tuple[numpy.ndarray | None, int | None, numpy.ndarray | None, numpy.ndarray | None, str]
    ],
    edge_types: Sequence[
        tuple[
            tuple[
                numpy.ndarray,
                numpy.ndarray,
                numpy.ndarray | None,
                numpy.ndarray | None,
                numpy.ndarray | None,
            ],
            Sequence[int],
            int,
            int,
            str,
        ]
    ],
    replace: bool,
    disjoint: bool,
    induced: bool,
    latest: bool,
    seed: int,
) -> tuple[
    list[tuple[numpy.ndarray, numpy.ndarray | None, list[int]]],
    list[tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, list[int]]],
]: ...
def random_walk(
    indptr: numpy.ndarray,
    indices: numpy.ndarray,
    starts: numpy.ndarray,
    steps: int,
    p: float,
    q: float,
    num_nodes: int | None,
    seed: int,
) -> numpy.ndarray: ...

class SparseTensor:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def batch_dim(self) -> int: ...
    @property
    def sparse_dim(self) -> int: ...
    @property
    def dense_dim(self) -> int: ...
    @property
    def nnz(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def dtype(self) -> numpy.dtype: ...
    @property
    def index_dtype(self) -> numpy.dtype: ...
    @property
    def layout(self) -> str: ...
    @property
    def blocksize(self) -> list[int] | None: ...
    @property
    def indptr(self) -> numpy.ndarray: ...
    @property
    def indices(self) -> numpy.ndarray: ...
    @property
    def values(self) -> numpy.ndarray: ...
    def crow_indices(self) -> numpy.ndarray: ...
    def col_indices(self) -> numpy.ndarray: ...
    def ccol_indices(self) -> numpy.ndarray: ...
    def row_indices(self) -> numpy.ndarray: ...
    def is_coalesced(self) -> bool: ...
    def validate(self) -> None: ...
    def spy(self, rows: int, columns: int) -> numpy.ndarray: ...
    def with_values(self, values: numpy.ndarray) -> SparseTensor: ...
    def shares_pattern(self, other: SparseTensor) -> bool: ...
    def to(self, layout: str, blocksize: Sequence[int] | None) -> SparseTensor: ...
    def astype(self, dtype: numpy.dtype, index_dtype: numpy.dtype | None) -> SparseTensor: ...
    def coalesce(self, reduce: str) -> SparseTensor: ...
    def drop_zeros(self) -> SparseTensor: ...
    def to_dense(self) -> numpy.ndarray: ...
    def copy(self) -> SparseTensor: ...
    def copy_(self, other: SparseTensor) -> SparseTensor: ...
    def resize_(self, shape: tuple[int, ...]) -> SparseTensor: ...
    def fill_(self, value: complex) -> SparseTensor: ...
    def normal_(self, mean: float, std: float, seed: int) -> SparseTensor: ...
    def zero_(self) -> SparseTensor: ...
    def transposed(self) -> SparseTensor: ...
    def transpose(self, dim0: int, dim1: int) -> SparseTensor: ...
    def select(self, dim: int, position: int, copy: bool | None) -> SparseTensor: ...
    def diagonal(self, offset: int) -> numpy.ndarray: ...

def compressed(
    layout: str,
    indptr: numpy.ndarray,
    indices: numpy.ndarray,
    values: numpy.ndarray,
    shape: tuple[int, ...] | None,
    dtype: numpy.dtype | None,
    check: bool,
    borrow: bool,
    canonicalize: bool,
) -> SparseTensor: ...
def coo(
    indices: numpy.ndarray,
    values: numpy.ndarray,
    shape: tuple[int, ...] | None,
    dtype: numpy.dtype | None,
    check: bool,
) -> SparseTensor: ...
def sparse(
    x: numpy.ndarray | SparseTensor,
    layout: str | None,
    blocksize: Sequence[int] | None,
    dense_dim: int | None,
    dtype: numpy.dtype | None,
) -> SparseTensor: ...
def zeros(
    shape: tuple[int, ...],
    layout: str,
    dtype: numpy.dtype,
    index_dtype: numpy.dtype | None,
    blocksize: Sequence[int] | None,
    dense_dim: int,
) -> SparseTensor: ...
def eye(
    size: int, layout: str, dtype: numpy.dtype, blocksize: Sequence[int] | None
) -> SparseTensor: ...
def diag(
    values: numpy.ndarray, offset: int, layout: str, blocksize: Sequence[int] | None
) -> SparseTensor: ...
def zeros_like(x: SparseTensor, dtype: numpy.dtype | None) -> SparseTensor: ...
def ones_like(x: SparseTensor, dtype: numpy.dtype | None) -> SparseTensor: ...
def empty_like(x: SparseTensor, dtype: numpy.dtype | None) -> SparseTensor: ...
def indptr_to_indices(x: numpy.ndarray, dtype: numpy.dtype | None) -> numpy.ndarray: ...
def indices_to_indptr(
    indices: numpy.ndarray, size: int, dtype: numpy.dtype | None
) -> numpy.ndarray: ...
def select_slices(
    a: SparseTensor, dim: int, index: numpy.ndarray, out: SparseTensor | None
) -> SparseTensor: ...
def subscript(a: SparseTensor, items: list) -> SparseTensor | numpy.ndarray: ...
def tril(a: SparseTensor, offset: int) -> SparseTensor: ...
def triu(a: SparseTensor, offset: int) -> SparseTensor: ...
def cat(tensors: Sequence[SparseTensor], dim: int) -> SparseTensor: ...
def stack(tensors: Sequence[SparseTensor], dim: int) -> SparseTensor: ...
def block_diag(tensors: Sequence[SparseTensor]) -> SparseTensor: ...
def unary(name: str, a: SparseTensor, out: SparseTensor | None) -> SparseTensor: ...
def threshold_backward(
    grad: SparseTensor, a: SparseTensor, threshold: complex, out: SparseTensor | None
) -> SparseTensor: ...
def mul(
    a: SparseTensor | numpy.ndarray,
    b: SparseTensor | numpy.ndarray | complex,
    out: SparseTensor | None,
) -> SparseTensor: ...
def maximum(
    a: SparseTensor | numpy.ndarray,
    b: SparseTensor | numpy.ndarray | complex,
    out: SparseTensor | numpy.ndarray | None,
) -> SparseTensor | numpy.ndarray: ...
def minimum(
    a: SparseTensor | numpy.ndarray,
    b: SparseTensor | numpy.ndarray | complex,
    out: SparseTensor | numpy.ndarray | None,
) -> SparseTensor | numpy.ndarray: ...
def add(
    a: SparseTensor | numpy.ndarray,
    b: SparseTensor | numpy.ndarray,
    out: SparseTensor | numpy.ndarray | None,
    alpha: complex,
) -> SparseTensor | numpy.ndarray: ...
def sub(
    a: SparseTensor | numpy.ndarray,
    b: SparseTensor | numpy.ndarray,
    out: SparseTensor | numpy.ndarray | None,
    alpha: complex,
) -> SparseTensor | numpy.ndarray: ...
def div(a: SparseTensor, b: numpy.ndarray | complex, out: SparseTensor | None) -> SparseTensor: ...
def pow(a: SparseTensor, b: complex, out: SparseTensor | None) -> SparseTensor: ...
def promote(a: numpy.dtype, b: numpy.dtype) -> numpy.dtype: ...

class Comparison(enum.Enum):
    eq = 0
    ne = 1
    lt = 2
    le = 3
    gt = 4
    ge = 5

def compare(
    how: Comparison,
    a: SparseTensor,
    b: SparseTensor | numpy.ndarray | complex,
    out: SparseTensor | numpy.ndarray | None,
) -> SparseTensor | numpy.ndarray: ...
def sparse_mask(
    x: numpy.ndarray | SparseTensor, mask: SparseTensor, out: SparseTensor | None
) -> SparseTensor: ...
def mask_projection(
    a: SparseTensor, mask: SparseTensor, accumulate_matches: bool, out: SparseTensor | None
) -> SparseTensor: ...
def reduce_stored(
    a: SparseTensor,
    reduce: str,
    dim: tuple[int, ...] | None,
    keepdim: bool,
    dtype: numpy.dtype | None,
) -> SparseTensor | numpy.ndarray: ...
def sum(
    a: SparseTensor,
    dim: tuple[int, ...] | None,
    keepdim: bool,
    dtype: numpy.dtype | None,
    out: numpy.ndarray | None,
) -> numpy.ndarray: ...
def mean(
    a: SparseTensor,
    dim: tuple[int, ...] | None,
    keepdim: bool,
    dtype: numpy.dtype | None,
    out: numpy.ndarray | None,
) -> numpy.ndarray: ...
def max(
    a: SparseTensor,
    dim: tuple[int, ...] | None,
    keepdim: bool,
    dtype: numpy.dtype | None,
    out: numpy.ndarray | None,
) -> numpy.ndarray: ...
def min(
    a: SparseTensor,
    dim: tuple[int, ...] | None,
    keepdim: bool,
    dtype: numpy.dtype | None,
    out: numpy.ndarray | None,
) -> numpy.ndarray: ...
def softmax(a: SparseTensor, dim: int, out: SparseTensor | None) -> SparseTensor: ...
def log_softmax(a: SparseTensor, dim: int, out: SparseTensor | None) -> SparseTensor: ...
def matmul(
    a: SparseTensor, b: numpy.ndarray, reduce: str, out: numpy.ndarray | None
) -> numpy.ndarray: ...
def matmul_with_arg(
    a: SparseTensor,
    b: numpy.ndarray,
    reduce: str,
    out: numpy.ndarray | None,
    arg_dtype: numpy.dtype = ...,
) -> tuple[numpy.ndarray, numpy.ndarray]: ...
def matmul_by_sparse(
    a: numpy.ndarray | SparseTensor, b: SparseTensor, out: numpy.ndarray | SparseTensor | None
) -> numpy.ndarray | SparseTensor: ...
def matmul_largest(
    a: SparseTensor,
    b: SparseTensor,
    top_k: int | None,
    threshold: complex | None,
    out: SparseTensor | None,
) -> SparseTensor: ...
def matmul_masked(
    a: SparseTensor, b: SparseTensor, mask: SparseTensor, out: SparseTensor | None
) -> SparseTensor: ...
def addmm(
    c: numpy.ndarray | SparseTensor,
    a: SparseTensor | numpy.ndarray,
    b: numpy.ndarray | SparseTensor,
    beta: complex,
    alpha: complex,
    out: numpy.ndarray | SparseTensor | None,
) -> numpy.ndarray | SparseTensor: ...
def sampled_addmm(
    c: SparseTensor,
    a: numpy.ndarray | SparseTensor,
    b: numpy.ndarray | SparseTensor,
    beta: complex,
    alpha: complex,
    out: SparseTensor | None,
) -> SparseTensor: ...
def matmul_backward(
    grad: numpy.ndarray,
    a: SparseTensor,
    b: numpy.ndarray,
    reduce: str,
    arg: numpy.ndarray | None,
    share: bool,
    needs_a: bool,
    needs_b: bool,
) -> tuple[SparseTensor | None, numpy.ndarray | None]: ...
def unlocked(array: numpy.ndarray) -> numpy.ndarray: ...
def checked_index(
    call: str, argument: str, index: numpy.ndarray, size: int | None
) -> tuple[numpy.ndarray, int]: ...
def same_indices(a: numpy.ndarray, b: numpy.ndarray) -> bool: ...
def sort_index(index: numpy.ndarray, size: int) -> tuple[numpy.ndarray, numpy.ndarray | None]: ...
def parts_of_groups(groups: Groups) -> list[numpy.ndarray | None]: ...
def expand_indptr(indptr: numpy.ndarray, out: numpy.ndarray) -> None: ...
def select_or_zero(
    x: numpy.ndarray, dim: int, index: numpy.ndarray, out: numpy.ndarray
) -> None: ...
def spmm(
    x: numpy.ndarray,
    weight: numpy.ndarray | None,
    dim: int,
    reduce: str,
    graph: Sequence[numpy.ndarray | None],
    out: numpy.ndarray,
    arg: numpy.ndarray | None,
) -> None: ...
def sddmm(
    a: numpy.ndarray, b: numpy.ndarray, graph: Sequence[numpy.ndarray | None], out: numpy.ndarray
) -> None: ...
def spmm_vjp(
    grad: numpy.ndarray,
    x: numpy.ndarray,
    weight: numpy.ndarray | None,
    reduce: str,
    arg: numpy.ndarray | None,
    graph: Sequence[numpy.ndarray | None],
    of_x: numpy.ndarray | None,
    of_weight: numpy.ndarray | None,
) -> None: ...
def segment_softmax(
    x: numpy.ndarray, dim: int, is_log: bool, graph: Sequence[numpy.ndarray | None]
) -> numpy.ndarray: ...
def other_products(
    x: numpy.ndarray, dim: int, graph: Sequence[numpy.ndarray | None]
) -> numpy.ndarray: ...
def lines_are_canonical(a: tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int]) -> bool: ...
def transposed_spmv(
    a: tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int], x: numpy.ndarray, out: numpy.ndarray
) -> None: ...
def multiply_lines(
    a: tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int],
    b: tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int],
) -> tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int]: ...
def transpose_lines(
    a: tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int],
) -> tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int]: ...
def select_lines(
    a: tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int], lines: numpy.ndarray
) -> tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int]: ...
def sort_lines(a: tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, int]) -> None: ...

class EdgeListOptions:
    def __init__(
        self,
        one_based: bool | None,
        undirected: bool | None,
        num_nodes: int | None,
        columns: Sequence[int | str],
        header: bool | None,
        skip_rows: int,
        delimiter: str | None,
        decimal: str | None,
        comments: str | None,
        bipartite: bool | None,
        shape: tuple[int, ...] | None,
        adjacency: bool | None,
    ) -> None: ...

def expect_within_limit(
    name: str | os.PathLike, packed: int, unpacked: int, max_bytes: int | None
) -> int: ...
def load_text(
    path: str | os.PathLike,
    name: str | os.PathLike,
    max_bytes: int | None,
    encoding: str | None,
    is_edge_list: bool | None,
    layout: str,
    dtype: numpy.dtype | None,
    blocksize: Sequence[int] | None,
    edges: EdgeListOptions,
    renumber: bool,
    progress: object | None,
) -> tuple: ...
def as_asked(
    contents: SparseTensor | numpy.ndarray,
    path: str | os.PathLike,
    layout: str,
    dtype: numpy.dtype | None,
    blocksize: Sequence[int] | None,
) -> SparseTensor | numpy.ndarray: ...
def save_text(
    path: str | os.PathLike,
    contents: SparseTensor | numpy.ndarray,
    symmetry: str,
    pattern: bool,
    progress: object | None,
) -> None: ...

class AtomicFile:
    def __init__(self, path: str | os.PathLike) -> None: ...
    @property
    def descriptor(self) -> int: ...
    def commit(self) -> None: ...
    def discard(self) -> None: ...
