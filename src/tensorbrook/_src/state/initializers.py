"""Callables that make a variable's first value from a shape and a dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import constant
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation
from tensorbrook._src.ops.random import sampling


class Initializer:
    """The base class. A subclass's attributes are the arguments of its constructor."""

    _dtypes = dtypes.NUMBERS | dtypes.BOOL

    def __call__(self, shape: Any, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        """A tensor of `shape`, or of `partition_shape` if it is only a part of the variable."""
        if unknown := kwargs.keys() - {"partition_shape", "partition_offset"}:
            raise TypeError(f"an initializer takes no argument named {unknown.pop()!r}")
        dtype = dtypes.as_dtype(dtype)
        if dtype not in self._dtypes:
            raise ValueError(f"{type(self).__name__} cannot make {dtype.name} values")
        return self._make(kwargs.get("partition_shape", shape), dtype)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**{name: value for name, value in config.items() if name != "dtype"})


class Zeros(Initializer):
    """Makes zeros."""

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return creation.zeros(shape, dtype)


class Ones(Initializer):
    """Makes ones."""

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return creation.ones(shape, dtype)


class Constant(Initializer):
    """Fills the shape with one number, or gives it to as many numbers as it has elements."""

    def __init__(self, value: Any = 0, support_partition: bool = False) -> None:
        if not (np.isscalar(value) or isinstance(value, (list, tuple, np.ndarray))):
            raise TypeError(f"value must be a number, a list or an array, not {value!r:.80}")
        self.value, self.support_partition = value, support_partition

    def __call__(self, shape: Any, dtype: Any = None, **kwargs: Any) -> Tensor:
        if kwargs and not self.support_partition:
            raise ValueError(f"{', '.join(kwargs)} can be given only with support_partition=True")
        return constant(self.value, dtype, shape)

    def get_config(self) -> dict[str, Any]:
        return {"value": self.value}


class RandomUniform(Initializer):
    """Makes numbers spread evenly over [minval, maxval). With a seed, every call gives the same."""

    _dtypes = dtypes.REALS

    def __init__(self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        if self.seed is None:
            return sampling.uniform(shape, self.minval, self.maxval, dtype)
        return sampling.stateless_uniform(shape, [self.seed, 0], self.minval, self.maxval, dtype)


class RandomNormal(Initializer):
    """Makes normally distributed numbers. With a seed, every call gives the same."""

    _dtypes = dtypes.FLOATS

    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        if self.seed is None:
            return sampling.normal(shape, self.mean, self.stddev, dtype)
        return sampling.stateless_normal(shape, [self.seed, 0], self.mean, self.stddev, dtype)
