"""tf.sets."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.sparse.rows import (
    difference as difference,
    intersection as intersection,
    size as size,
    union as union,
)

__getattr__, __dir__ = _namespace.lazy(__name__)
