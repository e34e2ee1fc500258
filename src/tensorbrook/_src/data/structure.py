"""Between the nests that users see and the flat elements that plans carry.

A list is not a container here, as it is in tf.nest: it becomes one tensor.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tensorbrook._src.core import dtypes, nest, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec, type_spec_from_value
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.data.plans import boxes
from tensorbrook._src.ops.ragged.spec import RaggedTensorSpec
from tensorbrook._src.ops.sparse.tensor import SparseTensorSpec

VARIANT_SPEC = TensorSpec((), dtypes.variant)


class NoneTensorSpec(TypeSpec):
    """The spec of a None in an element."""

    @property
    def value_type(self) -> type:
        return type(None)

    def _serialize(self) -> tuple[Any, ...]:
        return ()

    def _batch(self, batch_size: int | None) -> NoneTensorSpec:
        return self

    def _unbatch(self) -> NoneTensorSpec:
        return self


def _children(node: Any) -> Any:
    return None if isinstance(node, list) else nest.children_of(node, False)


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    children = _children(value)
    if children is None:
        return function(value)
    return nest.rebuild(value, [map_leaves(function, child) for child in children])


def leaves_up_to(like: Any, value: Any) -> list[Any]:
    """The parts of `value` that stand where `like` has its leaves. TypeError if they don't fit."""
    expected = nest.children_of(like, False)
    if expected is None:
        return [value]
    children = nest.children_of(value, False)
    keys = [set(each) if hasattr(each, "keys") else None for each in (like, value)]
    if children is None or len(children) != len(expected) or keys[0] != keys[1]:
        raise TypeError(f"{value!r:.200} does not have the structure of {like!r:.200}")
    return [leaf for pair in zip(expected, children) for leaf in leaves_up_to(*pair)]


def _normalize_leaf(leaf: Any) -> Any:
    if leaf is None or (isinstance(leaf, CompositeTensor) and not hasattr(leaf, "__tf_tensor__")):
        return leaf
    return convert_to_tensor(leaf)


def normalize(value: Any) -> Any:
    """`value` as a nest of tensors, composites and Nones."""
    return map_leaves(_normalize_leaf, value)


def spec_of(element: Any) -> Any:
    return map_leaves(lambda x: NoneTensorSpec() if x is None else type_spec_from_value(x), element)


def common_spec(first: Any, second: Any) -> Any:
    """The narrowest spec that covers two. TypeError if there is none."""

    def covering(a: Any, b: Any) -> Any:
        if (result := a.most_specific_common_supertype([b])) is None:
            raise ValueError
        return result

    try:
        return nest.map_structure(covering, first, second)
    except (TypeError, ValueError):
        raise TypeError(f"no element can be both {first} and {second}") from None


def _with_dims(spec: Any, change: Callable[[tuple[Any, ...]], Any], ragged_step: int) -> Any:
    dims = spec.shape.as_dims()
    dims = None if dims is None else change(dims)
    if isinstance(spec, RaggedTensorSpec):
        if (rank := spec.ragged_rank + ragged_step) < 0:
            return TensorSpec(dims, spec.dtype)
        return RaggedTensorSpec(dims, spec.dtype, rank, spec.row_splits_dtype)
    return type(spec)(dims, spec.dtype)


def _own_method(spec: Any, name: str) -> Any:
    if not hasattr(spec, name):
        raise TypeError(f"elements of {spec} cannot be batched or unbatched")
    return getattr(spec, name)


_SHAPED_SPECS = TensorSpec, SparseTensorSpec, RaggedTensorSpec


def batched(element_spec: Any, size: int | None) -> Any:
    def batch(spec: Any) -> Any:
        if isinstance(spec, _SHAPED_SPECS):
            return _with_dims(spec, lambda dims: (size, *dims), 1)
        return _own_method(spec, "_batch")(size)

    return nest.map_structure(batch, element_spec)


def unbatched(element_spec: Any) -> Any:
    """ValueError unless all the components have a leading axis, of one size."""
    sizes = []

    def drop_first(dims: tuple[Any, ...]) -> tuple[Any, ...]:
        shapes.with_rank_at_least(dims, 1, "a tensor that is cut into rows")
        sizes.append(dims[0])
        return dims[1:]

    def unbatch(spec: Any) -> Any:
        if isinstance(spec, _SHAPED_SPECS):
            return _with_dims(spec, drop_first, -1)
        return _own_method(spec, "_unbatch")()

    result = nest.map_structure(unbatch, element_spec)
    functools.reduce(lambda a, b: shapes.merge_dim(a, b, "the leading sizes"), sizes, None)
    return result


def _part_specs(spec: Any) -> list[TensorSpec]:
    return nest.flatten(spec, expand_composites=True)


def _is_boxed(spec: Any) -> bool:
    """A tensor needs no box, and neither does a composite that is one variant already."""
    return not isinstance(spec, TensorSpec) and _part_specs(spec) != [VARIANT_SPEC]


def _attrs(specs: Sequence[TensorSpec]) -> dict[str, Any]:
    types, dims = [each.dtype for each in specs], [each.shape.as_dims() for each in specs]
    return {"output_types": types, "output_shapes": dims}


def _to_tensor(spec: Any, leaf: Any) -> Tensor:
    parts = nest.flatten(leaf, expand_composites=True)
    if not _is_boxed(spec):
        return parts[0]
    kind = {SparseTensorSpec: "sparse", RaggedTensorSpec: "ragged"}.get(type(spec), "plain")
    return boxes.BOX(*parts, kind=kind)


def _from_tensors(spec: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(spec, NoneTensorSpec):
        return None
    parts = [next(tensors)]
    if _is_boxed(spec):
        parts = boxes.UNBOX(*parts, **_attrs(_part_specs(spec)))
    return nest.pack_sequence_as(spec, parts, True)


class Structure:
    """An element spec, with one flat spec for each of its leaves but the Nones."""

    def __init__(self, spec: Any) -> None:
        self.spec, self.leaves = spec, nest.flatten(spec)
        self.flat_specs = [
            TensorSpec(leaf.shape, leaf.dtype) if isinstance(leaf, TensorSpec) else VARIANT_SPEC
            for leaf in self.leaves
            if not isinstance(leaf, NoneTensorSpec)
        ]
        self.attrs = _attrs(self.flat_specs)

    def to_tensors(self, element: Any) -> list[Tensor]:
        pairs = zip(self.leaves, nest.flatten(element), strict=True)
        return [_to_tensor(spec, leaf) for spec, leaf in pairs if leaf is not None]

    def from_tensors(self, tensors: Sequence[Tensor]) -> Any:
        remaining = iter(tensors)
        return map_leaves(lambda spec: _from_tensors(spec, remaining), self.spec)

    @functools.cached_property
    def from_storages(self) -> Callable[[Sequence[Any]], Any]:
        """What makes a user's element from a plan's, by the shortest way for this spec."""
        spec = self.spec
        if isinstance(spec, TensorSpec):
            return lambda element: wrap(element[0])
        if type(spec) is tuple and all(isinstance(each, TensorSpec) for each in spec):
            return lambda element: tuple(map(wrap, element))
        if all(isinstance(each, TensorSpec) for each in self.leaves):
            fill = _filler(spec)
            return lambda element: fill(map(wrap, element))
        general = Structure(spec).from_tensors  # Not our own method, which would make a cycle.
        return lambda element: general(list(map(wrap, element)))


def _filler(spec: Any) -> Callable[[Iterator[Tensor]], Any]:
    children = nest.children_of(spec, False)
    if children is None:
        return next
    fills = list(map(_filler, children))
    if type(spec) is tuple:
        return lambda tensors: tuple([fill(tensors) for fill in fills])
    if type(spec) is dict:
        pairs = list(zip(sorted(spec), fills))
        return lambda tensors: spec | {key: fill(tensors) for key, fill in pairs}
    return lambda tensors: nest.rebuild(spec, [fill(tensors) for fill in fills])
