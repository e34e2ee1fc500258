"""Which strategy is in effect, and whether code runs in a replica or across all of them."""

from __future__ import annotations

import contextvars
import enum
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import constant
from tensorbrook._src.core.tensor import Tensor


class ReduceOp(enum.Enum):
    """How the values of the replicas are combined."""

    SUM = "SUM"
    MEAN = "MEAN"


def as_reduce_op(value: Any) -> ReduceOp:
    return ReduceOp(value.upper() if isinstance(value, str) else value)


class Place(NamedTuple):
    strategy: Any
    # None across replicas.
    replica: ReplicaContext | None


current = contextvars.ContextVar[Place | None]("tensorbrook.distribution", default=None)


@contextmanager
def entered(strategy: Any, replica: ReplicaContext | None = None) -> Iterator[None]:
    token = current.set(Place(strategy, replica))
    try:
        yield
    finally:
        current.reset(token)


class ReplicaContext:
    """What a function that a strategy runs can ask about the replicas, of which there is one."""

    def __init__(self, strategy: Any, replica_id_in_sync_group: int) -> None:
        self.strategy, self._replica_id = strategy, replica_id_in_sync_group

    @property
    def num_replicas_in_sync(self) -> int:
        return self.strategy.num_replicas_in_sync

    @property
    def replica_id_in_sync_group(self) -> Tensor:
        return constant(self._replica_id, dtypes.int32)

    def all_reduce(self, reduce_op: Any, value: Any, options: Any = None) -> Any:
        """The sum or mean of `value` over the replicas."""
        as_reduce_op(reduce_op)
        return value

    def all_gather(self, value: Any, axis: int, options: Any = None) -> Any:
        """The replicas' values, joined along `axis`."""
        return self.strategy.gather(value, axis)

    def merge_call(self, merge_fn: Callable[..., Any], args: Any = (), kwargs: Any = None) -> Any:
        """Call `merge_fn(strategy, *args, **kwargs)` once for all replicas."""
        with entered(self.strategy):
            return merge_fn(self.strategy, *args, **(kwargs or {}))


class InputContext:
    """Tells a function that makes a dataset which share of the input it is to read."""

    def __init__(
        self,
        num_input_pipelines: int = 1,
        input_pipeline_id: int = 0,
        num_replicas_in_sync: int = 1,
    ) -> None:
        self.num_input_pipelines, self.input_pipeline_id = num_input_pipelines, input_pipeline_id
        self.num_replicas_in_sync = num_replicas_in_sync

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        """One replica's share of a batch."""
        size, rest = divmod(global_batch_size, self.num_replicas_in_sync)
        if rest:
            raise ValueError(
                f"a batch of {global_batch_size} does not divide among "
                f"{self.num_replicas_in_sync} replicas"
            )
        return size


class ValueContext(NamedTuple):
    """Tells a function that makes a value which replica it is for."""

    replica_id_in_sync_group: int = 0
    num_replicas_in_sync: int = 1
