"""tf.compat.v1.train.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.formats.checkpoints.objects import PythonState as PythonState

__getattr__, __dir__ = _namespace.lazy(__name__)
