"""MirroredStrategy: a replica on each of some devices, and a copy of each variable on each."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from tensorbrook._src.core import mode, nest, replication
from tensorbrook._src.core.conversion import is_tensor
from tensorbrook._src.core.devices import config as device_config, context
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.distribute import values
from tensorbrook._src.distribute.options import ReduceOp
from tensorbrook._src.distribute.replica_context import ReplicaContext, dense
from tensorbrook._src.distribute.strategies import cross_device
from tensorbrook._src.distribute.strategies.lockstep import Lockstep
from tensorbrook._src.distribute.strategies.one_device import PlacedExtended
from tensorbrook._src.distribute.strategy import (
    Strategy,
    get_replica_context,
    get_strategy,
    require_cross_replica,
)
from tensorbrook._src.distribute.values import DistributedValues, Mirrored, PerReplica
from tensorbrook._src.distribute.variables import MirroredVariable, SyncOnReadVariable
from tensorbrook._src.formats.summaries import writers
from tensorbrook._src.ops import joining, scopes
from tensorbrook._src.state.creation import VariableSynchronization
from tensorbrook._src.state.variable import Variable
from tensorbrook._src.tracing import converter
from tensorbrook._src.tracing.function import Function


@dataclasses.dataclass
class _Run:
    """One call of `Strategy.run`."""

    lockstep: Lockstep
    graph: Graph | None
    # Brings back the graph's scopes from outside the replicas.
    outer_scopes: Callable[[], Any]
    # For each later replica, by name, the first one's new variables that it has yet to make.
    unclaimed: list[dict[Any, list[Variable]]]


_run = contextvars.ContextVar[_Run]("tensorbrook.run")
# The Python function of the tf.function that was given to `run`, which must not be kept alive.
_body = contextvars.ContextVar[Callable[..., Any]]("tensorbrook.replica_function")


def _off_tape() -> Any:
    return mode.using(mode.current()._replace(recorders=()))


def _scopes_as_now(graph: Graph | None) -> Callable[[], Any]:
    return nullcontext if graph is None else graph.scopes_as_now()


def default_devices() -> list[Any]:
    return device_config.list_logical_devices("GPU") or [context.current().find("").name]


class MirroredExtended(PlacedExtended):
    def __init__(self, strategy: Strategy, device_names: Any, cross_device_ops: Any = None) -> None:
        super().__init__(strategy, device_names)
        if len(set(self.worker_devices)) < max(1, len(self.worker_devices)):
            raise AssertionError(f"the devices must be one or more, and distinct: {device_names}")
        self._cross_device_ops = cross_device_ops

    def _from_first_worker(self, value: Any) -> Any:
        return value

    def _sum_over_workers(self, totals: list[Any], options: Any) -> list[Any]:
        return totals

    def _from_first_replica(self, value: Any) -> Any:
        return self._from_first_worker(values.select(0, value))

    def _create_variable(self, create: Callable[..., Any], options: dict[str, Any]) -> Variable:
        place: Any = replication.current.get()
        if place.replica is None:
            return self._mirror(create, options)
        name, unclaimed = options["name"], _run.get().unclaimed
        if place.copy == 0:
            variable = self._mirror(create, options)
            for each in unclaimed:
                each.setdefault(name, []).append(variable)
            return variable
        if not unclaimed[place.copy - 1].get(name):
            raise RuntimeError(f"replica {place.copy} made a variable that the first one did not")
        return unclaimed[place.copy - 1][name].pop(0)

    def _mirror(self, create: Callable[..., Any], options: dict[str, Any]) -> Variable:
        synchronization = VariableSynchronization(options["synchronization"] or 0)
        if synchronization is VariableSynchronization.NONE:
            raise ValueError("a distributed variable's synchronization cannot be NONE")
        on_read = synchronization is VariableSynchronization.ON_READ
        if not on_read:
            options = options | {"synchronization": VariableSynchronization.ON_WRITE}
        with context.device(self.worker_devices[0]):
            copies = [first := create(**options)]
        with mode.init_scope():
            value = self._from_first_worker(first.read_value())
            first.assign(value)
            for index, device in enumerate(self.worker_devices[1:], 1):
                own = {"initial_value": value, "name": f"{first._shared_name}/replica_{index}/"}
                with context.device(device):
                    copies.append(create(**options | own))
        return (SyncOnReadVariable if on_read else MirroredVariable)(self._strategy, copies)

    def _run(self, fn: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        require_cross_replica(self._strategy, "run")
        if isinstance(fn, Function):
            token = _body.set(fn.python_function)
            try:
                return self._over_replicas(fn)(*args, **kwargs)
            finally:
                _body.reset(token)
        count, fn = len(self._replicas), converter.convert(fn)

        def replica(index: int) -> Any:
            own_args, own_kwargs = values.select(index, (args, kwargs))
            token = _run.set(run)
            try:
                with self._on_device(index, as_replica=True):
                    if not index:
                        return fn(*own_args, **own_kwargs)
                    with scopes.name_scope(f"replica_{index}"), writers.record_if(False):
                        return fn(*own_args, **own_kwargs)
            finally:
                _run.reset(token)

        with self._scope(), _off_tape() if count > 1 else nullcontext():
            lockstep = Lockstep([functools.partial(replica, index) for index in range(count)])
            graph = mode.current().graph
            run = _Run(lockstep, graph, _scopes_as_now(graph), [{} for _ in range(1, count)])
            return values.regroup(lockstep.run())

    def _over_replicas(self, fn: Function) -> Function:
        """One tf.function for all the replicas of `fn`, so that they can meet inside it."""
        known = vars(fn).setdefault("_over_replicas", {})
        if self not in known:

            def over_replicas(*args: Any, **kwargs: Any) -> Any:
                return self._run(_body.get(), args, kwargs)

            over_replicas.__name__ = fn.name
            signature, *settings = fn._settings()
            if not any(isinstance(x, values.PerReplicaSpec) for x in nest.flatten(signature)):
                signature = None
            known[self] = Function(over_replicas, signature, *settings)
        return known[self]

    def _merge_call(
        self, replica: ReplicaContext, fn: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        replica._check_running()
        run, count = _run.get(), len(self._replicas)
        if count > 1 and mode.current().graph not in (run.graph, None):
            raise RuntimeError(
                "replicas cannot meet inside a nested tf.function, a tf.cond or a loop, as "
                "`merge_call`, `all_reduce` and optimizers need them to. Put `Strategy.run` inside"
            )

        own_scopes = _scopes_as_now(run.graph)

        def merge(requests: list[Any]) -> list[Any]:
            all_args, all_kwargs = values.regroup(requests)
            with _off_tape(), own_scopes():
                result = PlacedExtended._merge_call(self, replica, fn, all_args, all_kwargs)
            return [values.select(index, result) for index in range(count)]

        with run.outer_scopes():  # The replicas share the graph, but not its device scopes.
            return run.lockstep.meet(self._replicas.index(replica), (tuple(args), kwargs), merge)

    def _parts(self, value: Any) -> Sequence[Any]:
        """What each of this worker's replicas has of a value."""
        shared = not isinstance(value, DistributedValues)
        return [value] * len(self._replicas) if shared else value.values

    def _local_total(self, value: Any) -> Any:
        if self._cross_device_ops is None:
            return cross_device.total(self._parts(value))
        parts = PerReplica(self._parts(value))
        summed = self._cross_device_ops.reduce(ReduceOp.SUM, parts, self.worker_devices[0])
        return values.select(0, summed)

    def _reduce_all(self, reduce_op: ReduceOp, leaves: Sequence[Any], options: Any) -> list[Any]:
        totals = self._sum_over_workers(list(map(self._local_total, leaves)), options)
        count = self._strategy.num_replicas_in_sync
        if reduce_op is ReduceOp.SUM or count == 1:
            return totals
        return [cross_device.divided(each, count) for each in totals]

    def _is_reduced(self, reduce_op: ReduceOp, leaf: Any) -> bool:
        """Whether a value is its own reduction. One that all replicas share has no sum."""
        if leaf is None or isinstance(leaf, (Mirrored, MirroredVariable)):
            return leaf is None or reduce_op is ReduceOp.MEAN
        if isinstance(leaf, DistributedValues):
            return False
        if len(self._replicas) == 1:
            return not self._in_multi_worker_mode()
        if reduce_op is ReduceOp.SUM and (is_tensor(leaf) or np.any(leaf)):
            raise ValueError(f"only distributed values can be summed over replicas: {leaf!r:.80}")
        return True

    def _reduce(self, reduce_op: ReduceOp, value: Any, options: Any = None) -> Any:
        leaves = nest.flatten(value)
        pending = [i for i, leaf in enumerate(leaves) if not self._is_reduced(reduce_op, leaf)]
        totals = dict(
            zip(pending, self._reduce_all(reduce_op, [leaves[i] for i in pending], options))
        )
        reduced = [totals.get(i, values.local_results(x)[0]) for i, x in enumerate(leaves)]
        return nest.pack_sequence_as(value, reduced)

    def _gather(self, value: Any, axis: int, options: Any = None) -> Tensor:
        parts = list(map(dense, values.local_results(value)))
        rank = parts[0].ndim if isinstance(value, DistributedValues) else None
        if rank is not None and not -rank <= axis < rank:
            raise ValueError(f"a value of shape {parts[0].shape} has no axis {axis}")
        return joining.concat(parts, axis)

    def _per_replica(self, parts: Sequence[Any]) -> Any:
        return nest.map_structure(lambda *leaves: PerReplica(leaves), *parts)

    def broadcast_to(self, tensor: Any, destinations: Any) -> Any:
        if isinstance(tensor, (int, float)) or tensor is None:
            return tensor
        return cross_device.mirrored_on(tensor, destinations)

    def update(
        self,
        var: Any,
        fn: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        group: bool = True,
    ) -> Any:
        replica = get_replica_context()
        if replica is not None and get_strategy() is self._strategy:
            return replica.merge_call(
                lambda _, args, kwargs: self.update(var, fn, args, kwargs, group), (args, kwargs)
            )
        variable = replication.distributed_variable(var)
        if variable is None or variable.distribute_strategy is not self._strategy:
            raise AssertionError(f"{var!r:.80} was not made in the scope of {self._strategy!r}")
        results, fn = [], converter.convert(fn)
        with self._strategy.scope():
            for index, copy in enumerate(variable.values):
                own_args, own_kwargs = values.select(index, (args, kwargs or {}))
                with self._on_device(index, as_replica=False):
                    results.append(fn(copy, *own_args, **own_kwargs))
        if not group:
            return nest.map_structure(lambda *each: each, *results)
        return values.regroup(results, Mirrored)


class MirroredStrategy(Strategy):
    """Runs a replica on each of `devices`: by default on each GPU, or else on the default one."""

    def __init__(self, devices: Any = None, cross_device_ops: Any = None) -> None:
        names = devices or default_devices()
        super().__init__(MirroredExtended(self, names, cross_device_ops))
