"""tf.image."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.nn.patches import extract_patches as extract_patches

__getattr__, __dir__ = _namespace.lazy(__name__)
