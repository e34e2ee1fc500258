"""tf.__internal__.smart_cond."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.tracing.control_flow.branches import smart_cond as smart_cond

__getattr__, __dir__ = _namespace.lazy(__name__)
