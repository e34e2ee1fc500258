"""tf.nn.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.nn.dropout import (
    general_dropout as general_dropout,
    stateless_dropout as stateless_dropout,
)

__getattr__, __dir__ = _namespace.lazy(__name__)
