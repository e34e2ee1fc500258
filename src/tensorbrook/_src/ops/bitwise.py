"""Operations on the bits of integers."""

from __future__ import annotations

import numpy as np

from tensorbrook._src.core.dtypes import INTEGERS
from tensorbrook._src.core.op import Rule
from tensorbrook._src.ops.elementwise import binary, unary


def _clamped(shift: np.ufunc) -> Rule:
    return lambda x, y: shift(x, np.minimum(np.maximum(y, 0), 8 * x.itemsize - 1))


bitwise_and = binary("BitwiseAnd", "x & y.", np.bitwise_and, INTEGERS, None, "and")
bitwise_or = binary("BitwiseOr", "x | y.", np.bitwise_or, INTEGERS, None, "or")
bitwise_xor = binary("BitwiseXor", "x ^ y.", np.bitwise_xor, INTEGERS, None, "xor")
invert = unary("Invert", "~x.", np.invert, INTEGERS, None, "not")
left_shift = binary(
    "LeftShift",
    "x << y, with y clamped to the dtype's width.",
    _clamped(np.left_shift),
    INTEGERS,
    lower="shift_left",
)
right_shift = binary(
    "RightShift",
    "x >> y, with y clamped to the dtype's width. A signed x keeps its sign.",
    _clamped(np.right_shift),
    INTEGERS,
    lower="shift_right",
)
