"""tf.autodiff."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.autodiff.forward import ForwardAccumulator as ForwardAccumulator
    from tensorbrook._src.autodiff.tape import GradientTape as GradientTape

__getattr__, __dir__ = _namespace.lazy(__name__)
