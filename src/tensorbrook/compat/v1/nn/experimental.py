"""tf.compat.v1.nn.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.nn.dropout import (
        general_dropout as general_dropout,
        stateless_dropout as stateless_dropout,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
