"""What all strategies share, and the one that is in effect outside any scope."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any, ClassVar, NoReturn

from tensorbrook._src.core import dtypes, nest, replication
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.replication import Place
from tensorbrook._src.core.storage import DEFAULT_DEVICE
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.distribute import values
from tensorbrook._src.distribute.options import InputContext, ReduceOp, ValueContext, as_reduce_op
from tensorbrook._src.distribute.replica_context import ReplicaContext, dense
from tensorbrook._src.ops import casts, reductions, shaping
from tensorbrook._src.tracing import converter


class StrategyExtended:
    """The part of a strategy that optimizers and other libraries use.

    This class has one replica, which runs wherever its caller does. Other strategies override it.
    """

    worker_devices: tuple[str, ...] = (DEFAULT_DEVICE,)
    experimental_require_static_shapes = experimental_between_graph = False
    experimental_should_init = should_checkpoint = should_save_summary = True
    _worker_count, _worker_index, _cluster_resolver = 1, 0, None

    def __init__(self, container_strategy: Strategy) -> None:
        self._strategy = container_strategy

    @property
    def parameter_devices(self) -> tuple[str, ...]:
        return self.worker_devices

    def _in_multi_worker_mode(self) -> bool:
        return self._worker_count > 1

    def _replica_ids(self) -> range:
        """Those of this worker."""
        count = len(self.worker_devices)
        return range(self._worker_index * count, (self._worker_index + 1) * count)

    def _scope(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def _run(self, fn: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        _require_no_other(self._strategy)
        return converter.convert(fn)(*args, **kwargs)

    def _merge_call(
        self, replica: ReplicaContext, fn: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        with replication.entered(Place(self._strategy)):
            return converter.convert(fn)(self._strategy, *args, **kwargs)

    def _reduce_all(self, reduce_op: ReduceOp, leaves: Sequence[Any], options: Any) -> list[Any]:
        """Each leaf combined over all replicas. One that is not distributed is in each of them."""
        return list(leaves)

    def _reduce(self, reduce_op: ReduceOp, value: Any, options: Any = None) -> Any:
        return value

    def _gather(self, value: Any, axis: int, options: Any = None) -> Tensor:
        return shaping.identity(dense(value))

    def _per_replica(self, parts: Sequence[Any]) -> Any:
        return parts[0]

    def _distribute_dataset(self, dataset: Any, options: Any) -> Any:
        return dataset

    def _datasets_from_function(self, dataset_fn: Callable[..., Any], options: Any) -> Any:
        return dataset_fn(InputContext())

    def call_for_each_replica(
        self, fn: Callable[..., Any], args: Any = (), kwargs: Any = None
    ) -> Any:
        """The older name of `Strategy.run`."""
        return self._strategy.run(fn, args, kwargs)

    def colocate_vars_with(self, colocate_with_variable: Any) -> AbstractContextManager[Any]:
        """A scope whose variables go where another is, which is on all the strategy's devices."""
        return nullcontext()

    def variable_created_in_scope(self, v: Any) -> bool:
        """Whether the variable was made in this strategy's scope."""
        return getattr(v, "_distribute_strategy", _DEFAULT) is self._strategy

    def update(
        self,
        var: Any,
        fn: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        group: bool = True,
    ) -> Any:
        """Call `fn(copy, *args, **kwargs)` for each copy of a variable.

        The results come as one mirrored value, or if `group` is false as a tuple.
        """
        result = fn(var, *args, **(kwargs or {}))
        return result if group else nest.map_structure(lambda each: (each,), result)

    def broadcast_to(self, tensor: Any, destinations: Any) -> Any:
        """A copy of `tensor` on each device of `destinations`."""
        return tensor

    def reduce_to(self, reduce_op: Any, value: Any, destinations: Any, options: Any = None) -> Any:
        """The sum or mean of `value` over the replicas, on the devices of `destinations`."""
        return self.batch_reduce_to(reduce_op, [(value, destinations)], options)[0]

    def batch_reduce_to(
        self, reduce_op: Any, value_destination_pairs: Any, options: Any = None
    ) -> list[Any]:
        """`reduce_to` for each pair, with as little communication as can be."""
        require_cross_replica(self._strategy, "reduce_to")
        pairs = list(value_destination_pairs)
        reduced = self._reduce(as_reduce_op(reduce_op), [value for value, _ in pairs], options)
        return [
            nest.map_structure(lambda leaf: self.broadcast_to(leaf, destinations), value)  # noqa: B023
            for value, (_, destinations) in zip(reduced, pairs)
        ]

    def value_container(self, value: Any) -> Any:
        """The distributed variable that `value` is a copy of, or else `value`."""
        return values.container_of(value)


class Strategy:
    """Runs functions in replicas, and combines their results."""

    def __init__(self, extended: StrategyExtended) -> None:
        self.extended = extended
        self.num_replicas_in_sync = extended._worker_count * len(extended.worker_devices)

    @property
    def cluster_resolver(self) -> Any:
        """What describes the cluster, for a strategy that has one."""
        return self.extended._cluster_resolver

    def scope(self) -> AbstractContextManager[Strategy]:
        """Make this the strategy in effect. Variables that are made here are distributed."""
        return _Scope(self)

    def run(
        self, fn: Callable[..., Any], args: Any = (), kwargs: Any = None, options: Any = None
    ) -> Any:
        """Call `fn` in each replica, with that replica's part of any distributed argument.

        `options` holds hints for TPUs.
        """
        if not isinstance(args, (list, tuple)):
            raise ValueError(f"args must be a list or a tuple, not {type(args).__name__}")
        if type(self).scope is Strategy.scope:
            return self.extended._run(fn, args, kwargs or {})
        with self.scope():  # A subclass has added to it, perhaps a variable creator.
            return self.extended._run(fn, args, kwargs or {})

    def reduce(self, reduce_op: Any, value: Any, axis: Any) -> Any:
        """The sum or mean of `value` over the replicas, and along `axis` unless that is None."""
        require_cross_replica(self, "reduce")
        reduce_op = as_reduce_op(reduce_op)
        if axis is None:
            return self.extended._reduce(reduce_op, value)
        if reduce_op is ReduceOp.MEAN and not isinstance(axis, (int, tuple, list)):
            raise TypeError(f"axis must be an integer, a list of them or None, not {axis!r}")
        return nest.map_structure(lambda leaf: self._reduce_along(reduce_op, leaf, axis), value)

    def _reduce_along(self, reduce_op: ReduceOp, value: Any, axis: Any) -> Tensor:
        parts = list(map(convert_to_tensor, values.local_results(value)))
        if self.extended._in_multi_worker_mode() and axis == 0 and parts[0].dims == ():
            parts = [part[None] for part in parts]  # Keras asks this for each of its metrics.
        for each in nest.flatten(axis):
            if (rank := parts[0].ndim) is not None and not -rank <= each < rank:
                raise ValueError(f"a value of shape {parts[0].shape} has no axis {each}")
        columns = [[reductions.reduce_sum(part, axis) for part in parts]]
        if reduce_op is ReduceOp.MEAN:
            columns.append([_count_along(part, axis) for part in parts])
        total, *count = self.extended._reduce_all(
            ReduceOp.SUM, list(map(values.regroup, columns)), None
        )
        return total / casts.cast(count[0], total.dtype) if count else total

    def gather(self, value: Any, axis: int) -> Any:
        """The replicas' values, joined along `axis`."""
        require_cross_replica(self, "gather")
        return nest.map_structure(lambda leaf: self.extended._gather(leaf, axis), value)

    def experimental_local_results(self, value: Any) -> tuple[Any, ...]:
        """The part of `value` in each of this worker's replicas."""
        return values.local_results(value)

    def experimental_distribute_dataset(self, dataset: Any, options: Any = None) -> Any:
        """A dataset whose batches are divided among the replicas."""
        return self.extended._distribute_dataset(dataset, options)

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[..., Any], options: Any = None
    ) -> Any:
        """Each worker calls `dataset_fn(InputContext)`, and deals the batches to its replicas."""
        return self.extended._datasets_from_function(dataset_fn, options)

    def experimental_distribute_values_from_function(self, value_fn: Callable[..., Any]) -> Any:
        """The value that `value_fn` makes from each replica's ValueContext."""
        count = self.num_replicas_in_sync
        parts = [value_fn(ValueContext(each, count)) for each in self.extended._replica_ids()]
        return self.extended._per_replica(parts)

    unwrap = experimental_local_results
    experimental_distribute_datasets_from_function = distribute_datasets_from_function

    def __deepcopy__(self, memo: Any) -> Strategy:
        return self

    def __copy__(self) -> NoReturn:
        raise RuntimeError("a strategy cannot be copied")


class _Scope(AbstractContextManager[Strategy]):
    """It can be entered again, and stays entered even if its user drops it."""

    _open: ClassVar[set[_Scope]] = set()

    def __init__(self, strategy: Strategy) -> None:
        self._strategy, self._entries = strategy, list[AbstractContextManager[Any]]()

    def __enter__(self) -> Strategy:
        require_cross_replica(self._strategy, "scope")
        (entry := self._strategy.extended._scope()).__enter__()
        self._entries.append(entry)
        self._open.add(self)
        return self._strategy

    def __exit__(self, *exception: object) -> None:
        self._entries.pop().__exit__(None, None, None)
        if not self._entries:
            self._open.discard(self)


def _count_along(part: Tensor, axis: Any) -> Tensor:
    shape = shaping.shape_of(part)
    sizes = casts.cast([shape[each] for each in nest.flatten(axis)], dtypes.int64)
    return reductions.reduce_prod(sizes)


class _DefaultStrategy(Strategy):
    def __init__(self) -> None:
        super().__init__(StrategyExtended(self))

    def __reduce__(self) -> str:
        return "_DEFAULT"


_DEFAULT = _DefaultStrategy()
_OUTSIDE = Place(_DEFAULT, ReplicaContext(_DEFAULT, 0))
_lasting_scope = ExitStack()


def _place() -> Place:
    place = replication.current.get()
    return _OUTSIDE if place is None or place is replication.SAVING else place


def _require_no_other(strategy: Strategy) -> None:
    active = _place().strategy
    if active is not strategy and active is not _DEFAULT:
        raise RuntimeError(f"{strategy!r} cannot be used in the scope of {active!r}")


def require_cross_replica(strategy: Strategy, method: str) -> None:
    _require_no_other(strategy)
    place = _place()
    if place.replica is not None and place is not _OUTSIDE:
        raise RuntimeError(
            f"`{method}` cannot be called in a replica. Call it outside `run`, or use the methods "
            "of tf.distribute.get_replica_context()"
        )


def get_strategy() -> Strategy:
    """The strategy in effect."""
    return _place().strategy


def has_strategy() -> bool:
    """Whether a strategy other than the default one is in effect."""
    return get_strategy() is not _DEFAULT


def get_replica_context() -> ReplicaContext | None:
    """The context of the replica that is running, or None across replicas."""
    return _place().replica


def in_cross_replica_context() -> bool:
    """Whether this code runs once for all replicas, as it does directly in a strategy's scope."""
    return get_replica_context() is None


def experimental_set_strategy(strategy: Strategy | None) -> None:
    """Enter a strategy's scope until this is called again. None only leaves it."""
    _lasting_scope.close()
    if has_strategy():
        raise RuntimeError("experimental_set_strategy cannot be called in a strategy's scope")
    if strategy is not None:
        _lasting_scope.enter_context(strategy.scope())


def strategy_supports_no_merge_call() -> bool:
    """Whether a replica may update variables without meeting the others first."""
    return get_strategy().num_replicas_in_sync == 1


def maybe_merge_call(fn: Callable[..., Any], strategy: Strategy, *args: Any, **kwargs: Any) -> Any:
    """Call `fn(strategy, ...)` once for all replicas."""
    replica = get_replica_context()
    if replica is None or strategy_supports_no_merge_call():
        return fn(strategy, *args, **kwargs)
    return replica.merge_call(fn, args, kwargs)
