"""tf.compat.v1.config.optimizer."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.config import (
        get_experimental_options as get_experimental_options,
        get_jit as get_jit,
        set_experimental_options as set_experimental_options,
        set_jit as set_jit,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
