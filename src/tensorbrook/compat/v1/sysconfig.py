"""tf.compat.v1.sysconfig."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.build import get_build_info as get_build_info

__getattr__, __dir__ = _namespace.lazy(__name__)
