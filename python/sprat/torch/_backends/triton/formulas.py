"""What the steps of a generated formula call, by their names.

The functions that `triton.language` lacks are built from those that it has. A vendor's library has
them too, but the interpreter does not, and so what was tested would not be what runs.
"""

import triton
import triton.language as tl

# Loads. Whatever an index holds, nothing outside its array is read.


@triton.jit
def _unsigned(i: tl.tensor) -> tl.tensor:
    """It takes one instruction to check, and one to multiply into 64 bits."""
    return i.to(tl.uint64 if i.dtype == tl.int64 else tl.uint32)


@triton.jit
def _has(array: tl.tuple, i: tl.tensor) -> tl.tensor:
    if array[1].dtype == tl.int64:
        i = i.to(tl.int64)
    return _unsigned(i) < _unsigned(array[1])


@triton.jit
def _offset(array: tl.tuple, i: tl.tensor) -> tl.tensor:
    return _unsigned(i.to(array[1].dtype)).to(tl.int64)


@triton.jit
def entries(vector: tl.tuple, i: tl.tensor, is_live: tl.tensor) -> tl.tensor:
    """-1 where there is none."""
    return tl.load(vector[0] + _offset(vector, i), is_live & _has(vector, i), -1)


@triton.jit
def addresses(matrix: tl.tuple, row: tl.tensor, column: tl.tensor) -> tl.tensor:
    first, _, quarters, column_step = matrix
    row_step = _unsigned(quarters // 4).to(tl.int64)
    return first + column.to(tl.int64) * column_step + _offset(matrix, row) * row_step


@triton.jit
def elements(matrix: tl.tuple, row: tl.tensor, column: tl.tensor, is_live: tl.tensor) -> tl.tensor:
    """0 where there is no such row. The columns have been checked."""
    return tl.load(addresses(matrix, row, column), is_live & _has(matrix, row), 0)


@triton.jit
def constant(bits: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """From those of a float64. As an argument, it can change with no new compilation."""
    return (tl.zeros((1, 1), tl.int64) + bits).to(tl.float64, bitcast=True).to(dtype)


# Arithmetic


@triton.jit
def div(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    if a.dtype == tl.float32:  # where `/` may be off by two units
        a, b = tl.broadcast(a, b)
        return tl.div_rn(a, b)
    else:
        return a / b


@triton.jit
def sqrt(x: tl.tensor) -> tl.tensor:
    if x.dtype == tl.float32:
        return tl.sqrt_rn(x)
    else:
        return tl.sqrt(x)


@triton.jit
def float16(x: tl.tensor) -> tl.tensor:
    return x.to(tl.float16).to(x.dtype)


@triton.jit
def bfloat16(x: tl.tensor) -> tl.tensor:
    """To the nearest, and to even in a tie, which the interpreter's own cast does not do."""
    bits = x.to(tl.uint32, bitcast=True)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16
    return tl.where(x == x, rounded.to(tl.float32, bitcast=True), x)


@triton.jit
def _with_sign_of(x: tl.tensor, size: tl.tensor) -> tl.tensor:
    return tl.where(x < 0, -size, size)


@triton.jit
def trunc(x: tl.tensor) -> tl.tensor:
    return tl.where(x < 0, tl.ceil(x), tl.floor(x))


@triton.jit
def sign(x: tl.tensor) -> tl.tensor:
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


# Near 0, these two divide out the error that rounding has put into `u`.


@triton.jit
def expm1(x: tl.tensor) -> tl.tensor:
    u = tl.exp(x)
    return tl.where(tl.abs(x) < 1, tl.where(u == 1, x, (u - 1) * (x / tl.log(u))), u - 1)


@triton.jit
def log1p(x: tl.tensor) -> tl.tensor:
    u = 1 + x
    return tl.where(tl.abs(x) < 0.5, tl.where(u == 1, x, tl.log(u) * (x / (u - 1))), tl.log(u))


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    t = expm1(-2 * tl.abs(x))
    return _with_sign_of(x, div(-t, t + 2))


@triton.jit
def sinh(x: tl.tensor) -> tl.tensor:
    size = tl.abs(x)
    t, root = expm1(size), tl.exp(size * 0.5)
    return _with_sign_of(x, tl.where(size < 20, (t + t / (t + 1)) * 0.5, root * 0.5 * root))


@triton.jit
def asinh(x: tl.tensor) -> tl.tensor:
    size = tl.abs(x)
    near = log1p(size + size * size / (1 + sqrt(1 + size * size)))
    far = tl.log(size) + tl.log(tl.full((1, 1), 2, x.dtype))
    return _with_sign_of(x, tl.where(size < 1e8, near, far))


@triton.jit
def atanh(x: tl.tensor) -> tl.tensor:
    size = tl.abs(x)
    return _with_sign_of(x, 0.5 * log1p(2 * size / (1 - size)))


@triton.jit
def _angle(sine: tl.tensor, cosine: tl.tensor) -> tl.tensor:
    """Of a point in the unit square. Each step adds the tangent of the error, and so cubes it."""
    angle = 1.5 * sine / (sine + cosine)
    for _ in tl.static_range(3):
        s, c = tl.sin(angle), tl.cos(angle)
        angle += (sine * c - cosine * s) / (cosine * c + sine * s)
    return angle


@triton.jit
def atan(x: tl.tensor) -> tl.tensor:
    size = tl.abs(x)
    return _with_sign_of(x, _angle(tl.where(size > 1, 1, size), tl.where(size > 1, 1 / size, 1)))


@triton.jit
def asin(x: tl.tensor) -> tl.tensor:
    return _with_sign_of(x, _angle(tl.abs(x), sqrt((1 - x) * (1 + x))))
