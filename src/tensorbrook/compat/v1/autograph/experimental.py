"""tf.compat.v1.autograph.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.tracing.autograph.conversion import (
        Feature as Feature,
        do_not_convert as do_not_convert,
    )
    from tensorbrook._src.tracing.autograph.operators import set_loop_options as set_loop_options

__getattr__, __dir__ = _namespace.lazy(__name__)
