"""tf.sysconfig."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.core.build import get_build_info as get_build_info

__getattr__, __dir__ = _namespace.lazy(__name__)
