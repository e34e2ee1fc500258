"""tf.autodiff."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.autodiff.forward import ForwardAccumulator as ForwardAccumulator
from tensorbrook._src.autodiff.tape import GradientTape as GradientTape

__getattr__, __dir__ = _namespace.lazy(__name__)
