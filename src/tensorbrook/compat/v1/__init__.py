"""tf.compat.v1."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.placeholders import (
        placeholder as placeholder,
        sparse_placeholder as sparse_placeholder,
    )
    from tensorbrook.compat.v1 import nn as nn, train as train

__getattr__, __dir__ = _namespace.lazy(__name__)
