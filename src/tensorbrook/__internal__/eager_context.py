"""tf.__internal__.eager_context."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.keras.functions import eager_mode as eager_mode

__getattr__, __dir__ = _namespace.lazy(__name__)
