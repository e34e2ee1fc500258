"""tf.__internal__.distribute.interim."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.distribute.strategy import maybe_merge_call as maybe_merge_call

__getattr__, __dir__ = _namespace.lazy(__name__)
