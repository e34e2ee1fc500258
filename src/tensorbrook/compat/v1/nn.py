"""tf.compat.v1.nn."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.nn.fused_batch_norm import fused_batch_norm as fused_batch_norm

__getattr__, __dir__ = _namespace.lazy(__name__)
