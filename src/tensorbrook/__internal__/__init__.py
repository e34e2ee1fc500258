"""tf.__internal__."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook.__internal__ import smart_cond as smart_cond

__getattr__, __dir__ = _namespace.lazy(__name__)
