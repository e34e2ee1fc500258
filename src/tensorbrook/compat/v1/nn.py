"""tf.compat.v1.nn."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.nn.fused_batch_norm import fused_batch_norm as fused_batch_norm

__getattr__, __dir__ = _namespace.lazy(__name__)
