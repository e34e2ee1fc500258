"""tf.types.experimental."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.tracing import function as _function, quick_call as _quick_call
from tensorbrook._src.tracing.concrete_function import ConcreteFunction as ConcreteFunction
from tensorbrook._src.tracing.trace_types import (
    SupportsTracingProtocol as SupportsTracingProtocol,
    TraceType as TraceType,
)

Callable = _quick_call.QuickCallable
GenericFunction = _function.Function
PolymorphicFunction = _function.Function

__getattr__, __dir__ = _namespace.lazy(__name__)
