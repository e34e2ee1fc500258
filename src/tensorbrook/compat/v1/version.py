"""tf.compat.v1.version."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.build import (
        COMPILER_VERSION as COMPILER_VERSION,
        GIT_VERSION as GIT_VERSION,
        GRAPH_DEF_VERSION as GRAPH_DEF_VERSION,
        GRAPH_DEF_VERSION_MIN_CONSUMER as GRAPH_DEF_VERSION_MIN_CONSUMER,
        GRAPH_DEF_VERSION_MIN_PRODUCER as GRAPH_DEF_VERSION_MIN_PRODUCER,
        VERSION as VERSION,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
