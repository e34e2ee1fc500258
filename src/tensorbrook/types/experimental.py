"""tf.types.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.tracing import function as _function

GenericFunction = _function.Function
PolymorphicFunction = _function.Function

__getattr__, __dir__ = _namespace.lazy(__name__)
