"""tf.autograph.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.tracing.autograph.conversion import (
    Feature as Feature,
    do_not_convert as do_not_convert,
)
from tensorbrook._src.tracing.autograph.operators import set_loop_options as set_loop_options

__getattr__, __dir__ = _namespace.lazy(__name__)
