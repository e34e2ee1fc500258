"""tf.autograph."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.tracing.autograph.conversion import (
        set_verbosity as set_verbosity,
        to_code as to_code,
        to_graph as to_graph,
    )
    from tensorbrook.autograph import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)
