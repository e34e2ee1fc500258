"""tf.compat."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.helpers import (
        as_bytes as as_bytes,
        as_str_any as as_str_any,
        as_text as as_str,
        as_text as as_text,
        bytes_or_text_types as bytes_or_text_types,
        complex_types as complex_types,
        dimension_at_index as dimension_at_index,
        dimension_value as dimension_value,
        integral_types as integral_types,
        path_to_str as path_to_str,
        real_types as real_types,
        v2 as v2,
    )
    from tensorbrook.compat import v1 as v1

__getattr__, __dir__ = _namespace.lazy(__name__)
