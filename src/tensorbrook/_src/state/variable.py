"""Variable: a tensor that can be assigned to."""

from __future__ import annotations

import weakref
from typing import Any

from tensorbrook._src.core import mode
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.core.tensor import Operators, Tensor, wrap
from tensorbrook._src.ops import resource_variables as ops


class Variable(Operators):
    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        with mode.init_scope():
            value = convert_to_tensor(initial_value, dtype)
            self.dtype, self.trainable = value.dtype, trainable is not False
            self._storage = VariableStorage(
                value.dtype, value.dims, name or "Variable", self.trainable
            )
            self._storage.owner = weakref.ref(self)
            self.handle = wrap(self._storage)
            ops.ASSIGN_VARIABLE(self.handle, value)

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self._storage.dims)

    def read_value(self) -> Tensor:
        return ops.READ_VARIABLE(self.handle, dtype=self.dtype)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return self.read_value().__tf_tensor__(dtype)

    def numpy(self) -> Any:
        return self.read_value().numpy()

    def assign(self, value: Any) -> Variable:
        ops.ASSIGN_VARIABLE(self.handle, convert_to_tensor(value, self.dtype))
        return self

    def assign_add(self, delta: Any) -> Variable:
        ops.ASSIGN_ADD_VARIABLE(self.handle, convert_to_tensor(delta, self.dtype))
        return self

    def assign_sub(self, delta: Any) -> Variable:
        ops.ASSIGN_SUB_VARIABLE(self.handle, convert_to_tensor(delta, self.dtype))
        return self
