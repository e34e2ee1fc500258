"""tf.summary."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.formats.summaries.plugins import (
        audio as audio,
        histogram as histogram,
        image as image,
        scalar as scalar,
        text as text,
    )
    from tensorbrook._src.formats.summaries.traces import (
        trace_export as trace_export,
        trace_off as trace_off,
        trace_on as trace_on,
    )
    from tensorbrook._src.formats.summaries.writers import (
        SummaryWriter as SummaryWriter,
        create_file_writer as create_file_writer,
        create_noop_writer as create_noop_writer,
        flush as flush,
        graph as graph,
        record_if as record_if,
        should_record_summaries as should_record_summaries,
        write as write,
    )
    from tensorbrook.summary import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)
