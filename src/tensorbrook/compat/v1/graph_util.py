"""tf.compat.v1.graph_util."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.formats.graphs.importing import import_graph_def as import_graph_def

__getattr__, __dir__ = _namespace.lazy(__name__)
