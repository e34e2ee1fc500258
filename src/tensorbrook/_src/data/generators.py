"""Elements from a Python generator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, mode, nest, shapes
from tensorbrook._src.core.conversion import to_array
from tensorbrook._src.core.specs import TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import wrap
from tensorbrook._src.data import structure
from tensorbrook._src.data.plans.streams import Element, Failure, Stream, invalid
from tensorbrook._src.data.structure import NoneTensorSpec, Structure
from tensorbrook._src.runtime import callbacks

_END = object()


def declared_spec(output_types: Any, output_shapes: Any, output_signature: Any) -> Any:
    """The element spec that the arguments of `from_generator` describe."""
    if output_signature is not None:
        if output_types is not None or output_shapes is not None:
            raise TypeError("give output_signature, or output_types and output_shapes, not both")
        leaves: list[Any] = []
        structure.map_leaves(leaves.append, output_signature)
        if not all(isinstance(leaf, TypeSpec) for leaf in leaves):
            raise TypeError(f"output_signature must be a nest of specs, not {output_signature!r}")
        return output_signature
    if output_types is None:
        raise TypeError("from_generator needs output_signature or output_types")
    types = structure.map_leaves(dtypes.as_dtype, output_types)
    flat = nest.flatten(types)
    dims = (
        [None] * len(flat)
        if output_shapes is None
        else structure.leaves_up_to(types, output_shapes)
    )
    return nest.pack_sequence_as(types, list(map(TensorSpec, dims, flat)))


def _storage(spec: Any, value: Any) -> Any:
    if not isinstance(spec, TensorSpec):
        if not spec.is_compatible_with(value):
            raise TypeError(f"{value!r:.200} does not fit {spec}")
        return Structure(spec).to_tensors(value)[0].storage
    is_text = spec.dtype is dtypes.string
    array = to_array(value, spec.dtype) if is_text else np.array(value, spec.dtype.numpy, order="C")
    if not shapes.compatible(array.shape, spec.shape.as_dims()):
        raise TypeError(f"shape {array.shape} does not fit {spec.shape}")
    return array


def stream_maker(generator: Callable[..., Any], spec: Any) -> Callable[..., Stream]:
    """A function from the storages of `args` to a new stream of what `generator` yields."""
    leaves = nest.flatten(spec)

    def element_of(value: Any) -> Element | Failure:
        try:
            pairs = zip(leaves, structure.leaves_up_to(spec, value))
            return tuple([_storage(s, x) for s, x in pairs if type(s) is not NoneTensorSpec])
        except (TypeError, ValueError, OverflowError, errors.OpError) as error:
            return invalid(f"the generator yielded something that is not {spec}: {error}")

    def make_stream(*args: Any) -> Stream:
        # The generator runs eagerly, unseen by the consumer's tapes, on whatever thread.
        run, values = mode.kernel_context().run, None
        while True:
            try:
                if values is None:
                    values = iter(())
                    values = iter(run(generator, *[wrap(each).numpy() for each in args]))
                if (value := run(next, values, _END)) is _END:
                    return
                item = run(element_of, value)
            except Exception as error:
                item = Failure(callbacks.as_op_error(error))
            yield item

    return make_stream
