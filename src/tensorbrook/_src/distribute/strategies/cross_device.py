"""Combining the values of the devices of one process."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import nest
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.devices.device_names import DeviceSpec
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.storage import DEFAULT_DEVICE
from tensorbrook._src.distribute import values
from tensorbrook._src.distribute.options import ReduceOp, as_reduce_op
from tensorbrook._src.distribute.values import DistributedValues, Mirrored, PerReplica
from tensorbrook._src.ops import arithmetic, joining, shaping


def full_name(device: Any) -> str:
    """The complete name of a device that is given in part, or as a LogicalDevice."""
    given = DeviceSpec.from_string(getattr(device, "name", device))
    return DeviceSpec.from_string(DEFAULT_DEVICE).make_merged_spec(given).to_string()


def total(parts: Sequence[Any], add: Callable[..., Any] = arithmetic.add_n) -> Any:
    """The sum of tensors, or of IndexedSlices, which stay sparse."""
    if not all(isinstance(part, IndexedSlices) for part in parts):
        tensors = list(map(convert_to_tensor, parts))
        return add(tensors) if tensors[1:] else tensors[0]
    rows = joining.concat([part.values for part in parts], 0)
    indices = joining.concat([part.indices for part in parts], 0)
    return IndexedSlices(rows, indices, parts[0].dense_shape)


def divided(value: Any, count: int) -> Any:
    if isinstance(value, IndexedSlices):
        return IndexedSlices(value.values / count, value.indices, value.dense_shape)
    return value / count


def mirrored_on(value: Any, destinations: Any) -> Mirrored:
    """Copies on the devices of a variable, of a distributed value, or of a name."""
    if isinstance(destinations, (list, tuple)) or destinations is None:
        raise ValueError(f"a destination is a value or a device's name, not {destinations!r:.80}")
    copies = []
    for each in values.local_results(destinations):
        with context.device(each if isinstance(each, str) else getattr(each, "device", None)):
            copies.append(nest.map_structure(shaping.identity, value, expand_composites=True))
    return Mirrored(copies)


class CrossDeviceOps:
    """A way to reduce and broadcast. A subclass defines the `*_implementation` methods."""

    def reduce(
        self, reduce_op: Any, per_replica_value: Any, destinations: Any, options: Any = None
    ) -> Any:
        """The sum or mean of the replicas' values, on the devices of `destinations`."""
        value = _distributed(per_replica_value)
        return self.reduce_implementation(as_reduce_op(reduce_op), value, destinations, options)

    def batch_reduce(
        self, reduce_op: Any, value_destination_pairs: Any, options: Any = None
    ) -> list[Any]:
        """`reduce` for each pair."""
        pairs = [(_distributed(value), place) for value, place in value_destination_pairs]
        return self.batch_reduce_implementation(as_reduce_op(reduce_op), pairs, options)

    def broadcast(self, tensor: Any, destinations: Any) -> Any:
        """A copy of `tensor` on each device of `destinations`."""
        return self.broadcast_implementation(tensor, destinations)

    def reduce_implementation(
        self, reduce_op: ReduceOp, per_replica_value: Any, destinations: Any, options: Any
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define reduce_implementation")

    def batch_reduce_implementation(
        self, reduce_op: ReduceOp, value_destination_pairs: Any, options: Any
    ) -> list[Any]:
        pairs = value_destination_pairs
        return [self.reduce_implementation(reduce_op, x, place, options) for x, place in pairs]

    def broadcast_implementation(self, tensor: Any, destinations: Any) -> Any:
        return mirrored_on(tensor, destinations)


def _distributed(value: Any) -> DistributedValues:
    return value if isinstance(value, DistributedValues) else PerReplica([value])


class ReductionToOneDevice(CrossDeviceOps):
    """Adds the values on one device with `accumulation_fn`, and copies the result from there."""

    def __init__(self, reduce_to_device: Any = None, accumulation_fn: Any = None) -> None:
        self.reduce_to_device = reduce_to_device
        self.accumulation_fn = accumulation_fn or arithmetic.add_n

    def reduce_implementation(
        self, reduce_op: ReduceOp, per_replica_value: Any, destinations: Any, options: Any
    ) -> Any:
        parts = per_replica_value.values
        with context.device(self.reduce_to_device):
            result = total(parts, self.accumulation_fn)
            result = divided(result, len(parts)) if reduce_op is ReduceOp.MEAN else result
        return self.broadcast(result, destinations)


class _AllReduce(ReductionToOneDevice):
    """`num_packs` is only a hint."""

    def __init__(self, num_packs: int = 1) -> None:
        if num_packs < 0:
            raise ValueError(f"num_packs must not be negative, but is {num_packs}")
        super().__init__()


class NcclAllReduce(_AllReduce):
    """The same as ReductionToOneDevice. Within a process, GPUs copy straight to each other."""


class HierarchicalCopyAllReduce(_AllReduce):
    """The same as ReductionToOneDevice."""
