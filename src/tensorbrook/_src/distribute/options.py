"""The enumerations and the small records that strategies take and give."""

from __future__ import annotations

import dataclasses
import enum
from typing import Any, NamedTuple

from tensorbrook._src.state.creation import VariableAggregation


class ReduceOp(enum.Enum):
    """How the values of the replicas are combined."""

    SUM = "SUM"
    MEAN = "MEAN"

    @staticmethod
    def from_variable_aggregation(aggregation: VariableAggregation) -> ReduceOp:
        """The reduction that a variable's aggregation stands for."""
        if aggregation not in (VariableAggregation.SUM, VariableAggregation.MEAN):
            raise ValueError(f"{aggregation} is neither a sum nor a mean")
        return ReduceOp[aggregation.name]


def as_reduce_op(value: Any) -> ReduceOp:
    return ReduceOp(value.upper() if isinstance(value, str) else value)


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

    def __repr__(self) -> str:
        return f"<InputContext of pipeline {self.input_pipeline_id} of {self.num_input_pipelines}>"


class ValueContext(NamedTuple):
    """Tells a function that makes a value which replica it is for."""

    replica_id_in_sync_group: int = 0
    num_replicas_in_sync: int = 1


class InputReplicationMode(enum.Enum):
    """Whether a function that makes a dataset is called for each worker or for each replica."""

    PER_WORKER = "PER_WORKER"
    PER_REPLICA = "PER_REPLICA"


@dataclasses.dataclass
class InputOptions:
    """How a dataset is distributed. Only the replication mode changes what the replicas get."""

    experimental_fetch_to_device: bool | None = None
    experimental_replication_mode: InputReplicationMode = InputReplicationMode.PER_WORKER
    experimental_place_dataset_on_device: bool = False
    experimental_per_replica_buffer_size: int = 1

    def __post_init__(self) -> None:
        if self.experimental_fetch_to_device is None:
            self.experimental_fetch_to_device = True


class RunOptions(NamedTuple):
    """Options of `Strategy.run`. They concern only TPUs."""

    experimental_enable_dynamic_batch_size: bool = True
    experimental_bucketizing_dynamic_shape: bool = False
    experimental_xla_options: Any = None


class CommunicationImplementation(enum.Enum):
    """How workers exchange the values that are on GPUs.

    NCCL leaves them there, RING sends them through the host and Gloo, and AUTO is NCCL if that can
    be set up.
    """

    AUTO = "AUTO"
    RING = "RING"
    NCCL = "NCCL"


@dataclasses.dataclass(eq=False)
class CommunicationOptions:
    """How workers communicate.

    Args:
        bytes_per_pack: The size of the buckets that tensors are reduced in. Zero means 32 MiB.
        timeout_seconds: How long to wait for a worker that is alive but late. XLA's own limit
            is 30 minutes.
        implementation: A CommunicationImplementation, or its name.
    """

    bytes_per_pack: int = 0
    timeout_seconds: float | None = None
    implementation: Any = CommunicationImplementation.AUTO

    def __post_init__(self) -> None:
        if self.bytes_per_pack < 0:
            raise ValueError(f"bytes_per_pack must not be negative, but is {self.bytes_per_pack}")
        given = self.implementation
        self.implementation = CommunicationImplementation(
            given.upper() if isinstance(given, str) else given
        )

    def merge(self, options: CommunicationOptions | None) -> CommunicationOptions:
        """A copy of these options, overridden by those of `options` that are not defaults."""
        defaults = vars(CommunicationOptions())
        given = {} if options is None else vars(options)
        return dataclasses.replace(self, **{k: x for k, x in given.items() if x != defaults[k]})


def collective_hints(
    bytes_per_pack: int = 0, timeout_seconds: float | None = None
) -> CommunicationOptions:
    """The older name of CommunicationOptions."""
    return CommunicationOptions(bytes_per_pack, timeout_seconds)
