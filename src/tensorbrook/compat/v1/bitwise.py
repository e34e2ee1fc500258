"""tf.compat.v1.bitwise."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.bitwise import (
        bitwise_and as bitwise_and,
        bitwise_or as bitwise_or,
        bitwise_xor as bitwise_xor,
        invert as invert,
        left_shift as left_shift,
        right_shift as right_shift,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
