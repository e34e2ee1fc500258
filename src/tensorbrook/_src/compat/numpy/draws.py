"""tf.experimental.numpy.random."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.compat.numpy import axes
from tensorbrook._src.compat.numpy.promotion import as_shape, asarray, result_type
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import shaping
from tensorbrook._src.ops.random import parametric, sampling, streams


def seed(s: Any) -> None:
    streams.set_seed(int(s))


def _shape(size: Any) -> Any:
    return () if size is None else as_shape(size)


def standard_normal(size: Any = None) -> Tensor:
    return sampling.normal(_shape(size), dtype=dtypes.float64)


def randn(*args: Any) -> Tensor:
    return standard_normal(args)


def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Tensor:
    low, high = axes.broadcast_arrays(asarray(low, float), asarray(high, float))
    return sampling.uniform(
        shaping.shape(low) if size is None else as_shape(size), low, high, dtypes.float64
    )


def random(size: Any = None) -> Tensor:
    return uniform(size=size)


def rand(*size: Any) -> Tensor:
    return uniform(size=size)


def randint(low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64) -> Tensor:
    """Integers from `low` up to `high`, or from 0 up to `low`."""
    low, high = (0, low) if high is None else (low, high)
    return sampling.uniform(_shape(size), low, high, result_type(dtype))


def poisson(lam: Any = 1.0, size: Any = None) -> Tensor:
    return parametric.poisson(_shape(size), lam, dtypes.int64)
