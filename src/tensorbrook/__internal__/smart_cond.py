"""tf.__internal__.smart_cond."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.tracing.control_flow.branches import smart_cond as smart_cond

__getattr__, __dir__ = _namespace.lazy(__name__)
