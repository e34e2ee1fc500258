"""tf.io."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.strings.binary import (
    decode_base64 as decode_base64,
    decode_raw as decode_raw,
    encode_base64 as encode_base64,
)

__getattr__, __dir__ = _namespace.lazy(__name__)
