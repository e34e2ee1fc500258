"""tf.summary.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.formats.summaries.writers import (
        get_step as get_step,
        set_step as set_step,
        summary_scope as summary_scope,
        write_raw_pb as write_raw_pb,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
