"""The ops that read and change a variable through its handle."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.core.tensor import Tensor

READ_VARIABLE = Op(
    "ReadVariableOp(resource: resource, *, dtype: type) -> value: dtype",
    kernel=lambda variable, dtype: variable.read(),
    shape=lambda handle, dtype: handle.contents and handle.contents.dims,
    gradient=lambda call, g: [g],
    lower=lambda variable, dtype: ir.read(variable),
    stateful=True,
    self_checking=True,
    sparse_gradient=True,
)


def _check_fits(variable: VariableStorage, dims: shapes.Dims, dtype: DType) -> None:
    if dtype is not variable.element_dtype or not shapes.compatible(variable.dims, dims):
        held = variable.element_dtype.name + shapes.show(variable.dims)
        raise ValueError(
            f"variable {variable.name} holds {held}, not {dtype.name}{shapes.show(dims)}"
        )


def _assignment_shape(handle: Tensor, value: Tensor) -> list[Any]:
    if handle.contents is not None:
        _check_fits(handle.contents, value.dims, value.dtype)
    return []


def _assign(variable: VariableStorage, value: np.ndarray) -> None:
    if value.shape != variable.dims or value.dtype is not variable.element_dtype.numpy:
        _check_fits(variable, value.shape, dtypes.OF_STORAGE[value.dtype])
    variable.array = value


ASSIGN_VARIABLE = Op(
    "AssignVariableOp(resource: resource, value: dtype)",
    kernel=_assign,
    shape=_assignment_shape,
    gradient=no_gradient,
    lower=ir.write,
    stateful=True,
    self_checking=True,
)


def _update_op(name: str, combine: np.ufunc, function: str) -> Op:
    def kernel(variable: VariableStorage, delta: np.ndarray) -> None:
        with variable.lock:
            old = variable.read()
            if delta.shape != old.shape:
                raise ValueError(
                    f"cannot update shape {shapes.show(old.shape)} by {shapes.show(delta.shape)}"
                )
            _assign(variable, np.asarray(combine(old, delta)))

    return Op(
        f"{name}(resource: resource, value: dtype)",
        kernel=kernel,
        shape=_assignment_shape,
        gradient=no_gradient,
        lower=lambda variable, delta: ir.write(
            variable, ir.apply(function, ir.read(variable), delta)
        ),
        types={"dtype": dtypes.NUMBERS},
        stateful=True,
        self_checking=True,
    )


ASSIGN_ADD_VARIABLE = _update_op("AssignAddVariableOp", np.add, "add")
ASSIGN_SUB_VARIABLE = _update_op("AssignSubVariableOp", np.subtract, "subtract")
