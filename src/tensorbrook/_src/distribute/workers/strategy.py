"""MultiWorkerMirroredStrategy: mirrored replicas in several processes."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, errors, log, mode
from tensorbrook._src.core.conversion import constant, convert_to_tensor
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.distribute.clusters.resolvers import ClusterResolver, TFConfigClusterResolver
from tensorbrook._src.distribute.options import CommunicationImplementation, CommunicationOptions
from tensorbrook._src.distribute.strategies.mirrored import MirroredExtended, default_devices
from tensorbrook._src.distribute.strategy import Strategy
from tensorbrook._src.distribute.workers import collectives, group
from tensorbrook._src.distribute.workers.liveness import Task

_TRAINING_JOBS = ("chief", "worker")


def _members(resolver: ClusterResolver) -> tuple[list[Task], int]:
    """The tasks that train together, the chief first, and which of them this one is."""
    cluster, job, index = resolver.cluster_spec(), resolver.task_type, resolver.task_id
    if not cluster or job == "evaluator":
        return [], 0
    if job is None or index is None:
        raise ValueError("a cluster is given, but not the type and the index of this task")
    if unknown := set(cluster.jobs) - {*_TRAINING_JOBS, "evaluator", "ps"}:
        raise ValueError(f"a cluster's jobs are chief, worker and evaluator, not {sorted(unknown)}")
    if "chief" in cluster.jobs and cluster.num_tasks("chief") > 1:
        raise ValueError("a cluster can have only one chief")
    jobs = [each for each in _TRAINING_JOBS if each in cluster.jobs]
    names = [(each, number) for each in jobs for number in cluster.task_indices(each)]
    if (job, index) not in names:
        raise ValueError(f"task {index} of job {job!r} is no chief or worker of {cluster}")
    tasks = [Task.at("/job:{}/task:{}".format(*x), cluster.task_address(*x)) for x in names]
    if len({task.address for task in tasks}) < len(tasks):
        raise ValueError(f"two tasks have the same address in {cluster}")
    return tasks, names.index((job, index))


class _WorkersExtended(MirroredExtended):
    def __init__(self, strategy: Strategy, resolver: Any, options: CommunicationOptions) -> None:
        self._cluster_resolver, self._options = resolver, options
        tasks, self._worker_index = _members(resolver)
        self._worker_count, self.experimental_between_graph = len(tasks) or 1, True
        self.should_checkpoint = self.should_save_summary = self._worker_index == 0
        super().__init__(strategy, default_devices())
        device = context.current().find(self.worker_devices[0])
        if options.implementation is CommunicationImplementation.NCCL and device.in_host_memory:
            log.get_logger().warning("NCCL was asked for, but this worker has no GPU")
        if self._in_multi_worker_mode():
            group.join(tasks, self._worker_index)
            collectives.prepare(device, options.implementation.value)
            with mode.init_scope():
                counts = self._join(constant([len(self.worker_devices)]), 0, None).numpy()
            if len(set(counts)) > 1:
                raise ValueError(f"the workers must have equally many devices, not {counts}")

    def _attrs(self, options: Any = None) -> dict[str, Any]:
        merged = self._options.merge(options)
        timeout = float(merged.timeout_seconds or 0)
        return {"timeout": timeout, "implementation": merged.implementation.value}

    def _join(self, tensor: Tensor, axis: int, options: Any) -> Tensor:
        return collectives.ALL_GATHER(tensor, axis=axis, **self._attrs(options))

    def _from_first_worker(self, value: Any) -> Any:
        if not (self._in_multi_worker_mode() and isinstance(value, Tensor)):
            return value
        if value.dtype not in collectives.FIXED_SIZE:
            return value
        return collectives.BROADCAST(value, **self._attrs())

    def _sum_over_workers(self, totals: list[Any], options: Any) -> list[Any]:
        if not self._in_multi_worker_mode():
            return totals
        dense = [convert_to_tensor(x) for x in totals if not isinstance(x, IndexedSlices)]
        if wrong := [each.dtype.name for each in dense if each.dtype not in dtypes.NUMBERS]:
            raise errors.InvalidArgumentError.of(f"{wrong[0]} tensors cannot be summed")
        size, attrs = self._options.merge(options).bytes_per_pack, self._attrs(options)
        sums = iter(dense and collectives.ALL_REDUCE(*dense, bytes_per_pack=size, **attrs))

        def joined(slices: IndexedSlices) -> IndexedSlices:
            rows, indices = (self._join(x, 0, options) for x in (slices.values, slices.indices))
            return IndexedSlices(rows, indices, slices.dense_shape)

        return [joined(each) if isinstance(each, IndexedSlices) else next(sums) for each in totals]

    def _gather(self, value: Any, axis: int, options: Any = None) -> Tensor:
        local = super()._gather(value, axis, options)
        return self._join(local, axis, options) if self._in_multi_worker_mode() else local

    def _any_worker(self, flag: bool) -> bool:
        with mode.using(mode.EAGER):
            return bool(self._sum_over_workers([constant(int(flag))], None)[0])


class MultiWorkerMirroredStrategy(Strategy):
    """Runs replicas in each process of a cluster, which by default TF_CONFIG describes.

    Making it waits for the other workers. Without a cluster it is a MirroredStrategy.
    """

    def __init__(self, cluster_resolver: Any = None, communication_options: Any = None) -> None:
        resolver = cluster_resolver or TFConfigClusterResolver()
        options = communication_options or CommunicationOptions()
        if not isinstance(resolver, ClusterResolver):
            raise ValueError(f"cluster_resolver must be a ClusterResolver, not {resolver!r}")
        if not isinstance(options, CommunicationOptions):
            raise ValueError(f"communication_options must be CommunicationOptions, not {options!r}")
        super().__init__(_WorkersExtended(self, resolver, options))


class ExperimentalMultiWorkerMirroredStrategy(MultiWorkerMirroredStrategy):
    """MultiWorkerMirroredStrategy with its older arguments."""

    def __init__(
        self, communication: Any = CommunicationImplementation.AUTO, cluster_resolver: Any = None
    ) -> None:
        super().__init__(cluster_resolver, CommunicationOptions(implementation=communication))
