"""tf.compat.v1.audio."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.audio import decode_wav as decode_wav, encode_wav as encode_wav

__getattr__, __dir__ = _namespace.lazy(__name__)
