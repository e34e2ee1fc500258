"""tf.lookup.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.state.lookup import (
    DenseHashTable as DenseHashTable,
    MutableHashTable as MutableHashTable,
)

__getattr__, __dir__ = _namespace.lazy(__name__)
