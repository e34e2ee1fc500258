"""tf.compat.v1.nest."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.nest import (
        assert_same_structure as assert_same_structure,
        flatten as flatten,
        is_nested as is_nested,
        map_structure as map_structure,
        pack_sequence_as as pack_sequence_as,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
