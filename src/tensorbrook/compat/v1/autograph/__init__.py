"""tf.compat.v1.autograph."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.tracing.autograph.conversion import set_verbosity as set_verbosity
    from tensorbrook.compat.v1.autograph import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)
