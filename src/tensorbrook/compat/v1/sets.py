"""tf.compat.v1.sets."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.sparse.rows import (
        difference as difference,
        difference as set_difference,
        intersection as intersection,
        intersection as set_intersection,
        size as set_size,
        size as size,
        union as set_union,
        union as union,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
