"""tf.nn."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.transcendental import sigmoid as sigmoid, tanh as tanh

__getattr__, __dir__ = _namespace.lazy(__name__)
