"""tf.compat.v1.gfile."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.files.gfile import GFile as FastGFile, GFile as GFile, GFile as Open

__getattr__, __dir__ = _namespace.lazy(__name__)
