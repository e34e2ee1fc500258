"""tf.__internal__.distribute."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook.__internal__.distribute import interim as interim
    from tensorbrook._src.distribute.strategy import (
        strategy_supports_no_merge_call as strategy_supports_no_merge_call,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
