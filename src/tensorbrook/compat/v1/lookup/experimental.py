"""tf.compat.v1.lookup.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.state.lookup import (
        DenseHashTable as DenseHashTable,
        MutableHashTable as MutableHashTable,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
