"""tf.compat.v1.summary."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.formats.summaries.graph_mode import (
        FileWriter as FileWriter,
        histogram as histogram,
        merge as merge,
        merge_all as merge_all,
        scalar as scalar,
    )
    from tensorbrook._src.protos.public import (
        Event as Event,
        SessionLog as SessionLog,
        Summary as Summary,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
