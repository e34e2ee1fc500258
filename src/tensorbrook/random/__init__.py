"""tf.random."""

import typing as _typing

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.random.keys import Algorithm as Algorithm
from tensorbrook._src.ops.random.sampling import (
    fold_in as fold_in,
    normal as normal,
    split as split,
    stateless_normal as stateless_normal,
    stateless_truncated_normal as stateless_truncated_normal,
    stateless_uniform as stateless_uniform,
    truncated_normal as truncated_normal,
    uniform as uniform,
)
from tensorbrook._src.ops.random.streams import set_seed as set_seed

if _typing.TYPE_CHECKING:
    from tensorbrook.random import experimental as experimental


__getattr__, __dir__ = _namespace.lazy(__name__)
