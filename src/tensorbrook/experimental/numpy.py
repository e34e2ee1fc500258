"""tf.experimental.numpy."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.keras.functions import finfo as finfo, select as select
    from tensorbrook._src.core.tensor import Tensor as ndarray

__getattr__, __dir__ = _namespace.lazy(__name__)
