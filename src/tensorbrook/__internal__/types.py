"""tf.__internal__.types."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.types import Tensor as Tensor

__getattr__, __dir__ = _namespace.lazy(__name__)
