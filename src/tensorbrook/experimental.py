"""tf.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.data.optional import Optional as Optional

__getattr__, __dir__ = _namespace.lazy(__name__)
