"""tf.autograph."""

import typing as _typing

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.tracing.autograph.conversion import (
    set_verbosity as set_verbosity,
    to_code as to_code,
    to_graph as to_graph,
)

if _typing.TYPE_CHECKING:
    from tensorbrook.autograph import experimental as experimental


__getattr__, __dir__ = _namespace.lazy(__name__)
