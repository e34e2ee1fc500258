"""tf.compat.v1.random."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.random.streams import set_seed as set_random_seed

__getattr__, __dir__ = _namespace.lazy(__name__)
