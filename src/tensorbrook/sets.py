"""tf.sets."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.sparse.rows import (
        difference as difference,
        intersection as intersection,
        size as size,
        union as union,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
