"""tf.experimental.numpy.random."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.numpy.draws import (
        poisson as poisson,
        rand as rand,
        randint as randint,
        randn as randn,
        random as random,
        seed as seed,
        standard_normal as standard_normal,
        uniform as uniform,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
