"""tf.linalg."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.clipping import global_norm as global_norm
from tensorbrook._src.ops.creation import eye as eye
from tensorbrook._src.ops.einsum import einsum as einsum
from tensorbrook._src.ops.linalg.norms import (
    l2_normalize as l2_normalize,
    norm as norm,
    normalize as normalize,
)
from tensorbrook._src.ops.matmul import matmul as matmul, matvec as matvec, tensordot as tensordot

__getattr__, __dir__ = _namespace.lazy(__name__)
