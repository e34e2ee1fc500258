"""tf.math."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.arithmetic import (
    add as add,
    add_n as add_n,
    multiply as multiply,
    negative as negative,
    sqrt as sqrt,
    square as square,
    subtract as subtract,
    truediv as truediv,
)
from tensorbrook._src.ops.casts import conj as conj
from tensorbrook._src.ops.reductions import reduce_sum as reduce_sum

__getattr__, __dir__ = _namespace.lazy(__name__)
