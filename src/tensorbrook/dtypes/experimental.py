"""tf.dtypes.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.dtypes import (
        float8_e4m3fn as float8_e4m3fn,
        float8_e5m2 as float8_e5m2,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
