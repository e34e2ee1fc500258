"""Session: runs parts of a graph, and holds the graph's state between runs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import conversion, dtypes, errors, mode, nest, shapes
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor, default_session
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.specs import CompositeTensor
from tensorbrook._src.core.tensor import Operators, Tensor, wrap
from tensorbrook._src.formats.graphs.cutting import Cutter
from tensorbrook._src.formats.graphs.defaults import get_default_graph
from tensorbrook._src.runtime.runner import Runner


class SparseTensorValue(NamedTuple):
    """A sparse tensor as a session takes and gives it."""

    indices: Any
    values: Any
    dense_shape: Any


class IndexedSlicesValue(NamedTuple):
    values: Any
    indices: Any
    dense_shape: Any


def _value_class(item: Any) -> Any:
    if not isinstance(item, CompositeTensor) or isinstance(item, Operators):
        return None
    if not hasattr(item, "dense_shape"):
        raise NotImplementedError(f"a session cannot be fed or asked for a {type(item).__name__}")
    return IndexedSlicesValue if isinstance(item, IndexedSlices) else SparseTensorValue


def _as_parts(item: Any) -> Any:
    if item is None:
        raise TypeError("None cannot be fetched")
    kind = _value_class(item)
    return item if kind is None else kind(*(getattr(item, name) for name in kind._fields))


def _as_array(value: Any, tensor: SymbolicTensor) -> np.ndarray:
    if isinstance(value, Tensor):
        raise TypeError(f"{tensor.name} must be fed an array or a plain value, not a tensor")
    if tensor.dtype is dtypes.string:
        array = conversion.to_array(value, tensor.dtype)
    else:
        array = np.array(value, tensor.dtype.numpy, order="C")
    if array.shape != tensor.dims and not shapes.compatible(array.shape, tensor.dims):
        raise ValueError(
            f"{tensor.name} has shape {tensor.shape}, but was fed a value of shape {array.shape}"
        )
    return array


class Session:
    """Runs `graph`, or the default graph. `config` only tunes TensorFlow, and is not read."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        errors.reject("Session", target=target or None)
        if not isinstance(graph, Graph | None):
            raise TypeError(f"graph must be a tf.Graph, not {graph!r:.80}")
        self.graph, self._scopes = graph or get_default_graph(), contextlib.ExitStack()
        self._cutter: Cutter | None = Cutter(self.graph)
        self._plans: dict[Any, Callable[[list[Any]], Sequence[Any]]] = {}

    @property
    def graph_def(self) -> Any:
        return self.graph.as_graph_def()

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """The values of a nest of tensors, operations and names. An operation gives None."""
        errors.reject("Session.run", timeout_in_ms=getattr(options, "timeout_in_ms", 0) or None)
        if self._cutter is None:
            raise RuntimeError("the session has been closed")
        fetches = nest.map_structure(_as_parts, fetches)
        flat = nest.flatten(fetches)
        elements = [self._element(each) for each in flat if each is not None]
        fed = dict(self._feeds(feed_dict or {}))
        key = (*map(id, fed), None, *map(id, elements))
        if key not in self._plans:
            self._plans[key] = self._plan(self._cutter, list(fed), elements)
        results = iter(self._plans[key](list(fed.values())))
        values = (
            None if isinstance(x, Operation) else wrap(next(results)).numpy() for x in elements
        )
        return nest.pack_sequence_as(fetches, [None if x is None else next(values) for x in flat])

    def _element(self, item: Any, allow_operation: bool = True) -> Any:
        try:
            return self.graph.as_graph_element(item, allow_operation=allow_operation)
        except KeyError as error:
            raise ValueError(*error.args) from None

    def _feeds(self, feed_dict: Mapping[Any, Any]) -> Iterator[tuple[SymbolicTensor, np.ndarray]]:
        for key, value in feed_dict.items():
            key = _as_parts(key)
            if isinstance(key, tuple):
                yield from self._feeds(dict(zip(key, value, strict=True)))
                continue
            try:
                tensor = self._element(key, allow_operation=False)
            except ValueError as error:
                raise TypeError(f"{key!r} cannot be fed: {error}") from None
            yield tensor, _as_array(value, tensor)

    @staticmethod
    def _plan(
        cutter: Cutter, feeds: list[SymbolicTensor], fetches: list[Any]
    ) -> Callable[[list[Any]], Sequence[Any]]:
        with mode.using(mode.EAGER), Graph("run").as_default() as graph:
            graph.inputs = [graph.placeholder(x.dtype, x.dims, x.op.name) for x in feeds]
            results = cutter.trace(feeds, graph.inputs, fetches)
            graph.outputs = [graph.capture(each) for each in results if each is not None]
        runner, captured = Runner(graph), [each.on_host() for each in graph.captured]  # type: ignore[attr-defined]
        return lambda arrays: runner(arrays + captured)

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """A function from a value for each of `feed_list` to those of `fetches`."""
        errors.reject("Session.make_callable", accept_options=accept_options or None)
        return lambda *values: self.run(fetches, dict(zip(feed_list or (), values, strict=True)))

    def close(self) -> None:
        """Let go of the variables and tables. Closing again does nothing."""
        self._cutter = None
        self._plans.clear()

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Session]:
        """A scope in which `Tensor.eval` and `Operation.run` use this session."""
        token = default_session.set(self)
        try:
            yield self
        finally:
            default_session.reset(token)

    def _become_default(self) -> None:
        if mode.current().graph is not self.graph:
            self._scopes.enter_context(self.graph.as_default())
        self._scopes.enter_context(self.as_default())

    def __enter__(self) -> Session:
        self._become_default()
        return self

    def __exit__(self, *exception: object) -> None:
        self._scopes.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one from when it is made until it is closed."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        self._become_default()

    def close(self) -> None:
        self._scopes.close()
        super().close()
