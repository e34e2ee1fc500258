"""What is known of a tensor's value while its graph is being traced.

Shape arithmetic is often only partly known, as in `tf.stack([tf.shape(x)[0], 10])`. Such a value
is an object array with None for its unknown items.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import EagerTensor, Tensor

# Values with more elements than this are not computed while tracing.
LARGEST_FOLDED = 1024


def value(tensor: Tensor) -> Any:
    """The tensor's array if all of it is known, and otherwise None."""
    if isinstance(tensor, EagerTensor):
        return tensor.peek()
    known = tensor.known  # type: ignore[attr-defined]
    return None if known is None or (known.dtype.hasobject and tensor.dtype.is_integer) else known


def partial(tensor: Tensor) -> Any:
    """An integer tensor as an object array with None for unknowns; None if its shape is one."""
    known = tensor.peek() if isinstance(tensor, EagerTensor) else tensor.known  # type: ignore[attr-defined]
    if known is not None:
        return known.astype(object)
    count = shapes.element_count(tensor.dims)
    return None if count is None or count > LARGEST_FOLDED else np.full(tensor.dims or (), None)


def ints(tensor: Tensor) -> Dims:
    """The items of an integer vector or scalar, with None for each that is unknown."""
    items = tensor.storage if type(tensor) is EagerTensor else partial(tensor)
    return None if items is None else tuple(items.ravel().tolist())


def dims(tensor: Tensor) -> Dims:
    """The shape that an integer vector describes."""
    if tensor.ndim is not None and tensor.ndim > 1:
        raise ValueError(f"a shape must be a vector, not of shape {shapes.show(tensor.dims)}")
    return shapes.as_dims(ints(tensor))


def rearranged(kernel: Callable[..., Any], data: slice = slice(1)) -> Callable[..., Any]:
    """The `static` rule of an op that only moves the items of its `data` inputs around."""

    def rule(*inputs: Tensor, **attrs: Any) -> Any:
        if inputs[data][0].dtype not in dtypes.INDICES:
            return None
        arrays = [value(tensor) for tensor in inputs]
        arrays[data] = [partial(tensor) for tensor in inputs[data]]
        return None if any(array is None for array in arrays) else kernel(*arrays, **attrs)

    return rule


def settle(known: Any, dtype: dtypes.DType) -> Any:
    """A `static` rule's result as it is stored: a plain array once nothing in it is unknown."""
    if known is None or not dtype.is_integer:
        return known
    known = np.asarray(known)
    complete = not known.dtype.hasobject or None not in known.ravel().tolist()
    try:
        return known.astype(dtype.numpy) if complete else known
    except OverflowError:  # The operation will fail if it is ever run.
        return None


def is_fully_checked(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> bool:
    """Whether a shape rule has seen, while tracing, all that it could see when its op runs."""
    if not all(shapes.is_known(tensor.dims) for tensor in (*inputs, *outputs)):
        return False
    arguments = (x for x in inputs if x.dtype in dtypes.INDICES and x.ndim <= 2)
    return all(value(tensor) is not None for tensor in arguments)
