"""Gives a checkpoint's values to objects: now to those that exist, and to others as they appear."""

from __future__ import annotations

import collections
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from tensorbrook._src import protos
from tensorbrook._src.core import errors, mode, replication, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.log import get_logger
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.formats.checkpoints import objects, ops
from tensorbrook._src.formats.checkpoints.objects import Children, ObjectGraph, TrackableView
from tensorbrook._src.formats.checkpoints.reading import CheckpointReader, blaming
from tensorbrook._src.ops import resource_variables
from tensorbrook._src.state import trackable

# Keras 2 stored a description of each layer, which nothing reads back.
_LAYER_DESCRIPTION = "OBJECT_CONFIG_JSON"


def read_graph(reader: CheckpointReader) -> Any:
    """The TrackableObjectGraph of a checkpoint, whose references are all in range."""
    with blaming(f"the object graph of {reader.prefix}"):
        proto = protos.parse("TrackableObjectGraph", reader.get_tensor(objects.GRAPH_KEY))
        numbers = [0]
        for node in proto.nodes:
            numbers += [child.node_id for child in node.children]
            for slot in node.slot_variables:
                numbers += [slot.original_variable_node_id, slot.slot_variable_node_id]
        if min(numbers) < 0 or max(numbers) >= len(proto.nodes):
            raise ValueError(f"it refers to objects beyond the {len(proto.nodes)} that it has")
    return proto


def _some(names: Iterable[str]) -> str:
    names = sorted(names)
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


class Status:
    """What a restore returns. This one is for when there was no checkpoint."""

    def assert_consumed(self) -> Self:
        """Check that every saved value has found an object, and every object a value."""
        return self.assert_existing_objects_matched()

    def assert_existing_objects_matched(self) -> Self:
        """Check that every object that exists so far has found a value."""
        return self.assert_nontrivial_match()

    def assert_nontrivial_match(self) -> Self:
        """Check that something besides the root has matched."""
        raise AssertionError("nothing was restored, because save_path is None")

    def expect_partial(self) -> Self:
        """Don't warn about saved values that never find an object."""
        return self

    def run_restore_ops(self, session: Any = None) -> None:
        """Nothing is left to run: values are restored as soon as they are matched."""
        self.assert_nontrivial_match()

    def initialize_or_restore(self, session: Any = None) -> None:
        """Nothing is left to do: variables have a value from the start."""


class _Restore(Status):
    def __init__(self, reader: CheckpointReader, root: Any, children: Children) -> None:
        self._reader, self._root, self._children = reader, root, children
        self._matched: dict[int, Any] = {}  # By id, which stays unique while the object is held.

    def _load(self, key: str) -> Tensor:
        if mode.executing_eagerly():
            return wrap(self._reader.read(key))
        dtype, shape = self._reader.describe(key)
        inputs = map(convert_to_tensor, (self._reader.prefix, [key], [""]))
        (value,) = ops.RESTORE(*inputs, dtypes=[dtype])
        value.set_shape(shape)
        return value

    def _assign(self, variable: Any, key: str) -> None:
        ops.check_dtype(self._reader, key, objects.dtype_of(variable))
        _, shape = self._reader.describe(key)
        if not shapes.compatible(shapes.as_dims(variable.shape), shape):
            raise ValueError(
                f"{key} has the shape {shape} in {self._reader.prefix}, which does not fit "
                f"the variable {variable.name} of shape {variable.shape}"
            )
        if (distributed := replication.distributed_variable(variable)) is not None:
            return distributed._restore(self._load(key))
        # Keras' variables wrap one of ours, which they lack while Keras is inferring shapes.
        inner, value = getattr(variable, "_value", variable), self._load(key)
        if inner is None:
            variable._initializer = lambda shape, dtype: value
        else:
            resource_variables.ASSIGN_VARIABLE(inner.handle, value)

    def _unmatched(self, slots: bool = True) -> dict[str, Any]:
        graph = ObjectGraph(self._root, self._children, slots)
        return {
            path: obj
            for path, obj in zip(graph.paths, graph.objects)
            if id(obj) not in self._matched and (objects.is_variable(obj) or objects.values_of(obj))
        }

    def _fail_for(self, paths: Iterable[str], problem: str) -> None:
        if paths:
            raise AssertionError(f"{self._reader.prefix}: {problem}: {_some(paths)}")

    def run_restore_ops(self, session: Any = None) -> None:
        pass


class ByName(_Restore):
    """Restores from a checkpoint without an object graph, by the names of the variables."""

    def __init__(self, reader: CheckpointReader, root: Any, children: Children) -> None:
        super().__init__(reader, root, children)
        self.optional: Any = None
        self._watched: dict[int, Any] = {}

    def start(self, obj: Any) -> None:
        for each in ObjectGraph(obj, self._children).objects:
            if id(each) in self._watched:
                continue
            self._watched[id(each)] = each
            if not objects.is_variable(each):
                trackable.watch(each, self._adopt)
            elif self._reader.has_tensor(each._shared_name):
                self._assign(each, each._shared_name)
                self._matched[id(each)] = each

    def _adopt(self, name: str, child: Any) -> bool:
        with mode.init_scope():
            self.start(child)
        return True

    def assert_nontrivial_match(self) -> Self:
        missing = [path for path, obj in self._unmatched().items() if obj is not self.optional]
        self._fail_for(missing, "no saved tensor has the name of")
        return self


class ByGraph(_Restore):
    """Restores by walking the saved graph and the objects side by side."""

    def __init__(
        self, reader: CheckpointReader, root: Any, children: Children, slots: bool = True
    ) -> None:
        super().__init__(reader, root, children)
        proto = read_graph(reader)
        self._nodes, self._with_slots = proto.nodes, slots
        self._valuable = objects.leading_to_values(proto)
        self.objects: dict[int, Any] = {}  # By their numbers in the saved graph.
        # For a variable and for an optimizer: its slots, each with the number of the optimizer.
        self._slots = collections.defaultdict(list)
        self._unused = {
            attribute.checkpoint_key
            for node in self._nodes
            for attribute in node.attributes
            if attribute.name != _LAYER_DESCRIPTION
        }
        for number, node in enumerate(self._nodes):
            for slot in node.slot_variables:
                if slots:
                    self._slots[number].append((number, slot))
                    self._slots[slot.original_variable_node_id].append((number, slot))
                else:
                    attributes = self._nodes[slot.slot_variable_node_id].attributes
                    self._unused -= {attribute.checkpoint_key for attribute in attributes}
        self._warning = weakref.finalize(self, _warn_of_unused, reader.prefix, self._unused)

    def start(self, obj: Any, number: int = 0) -> None:
        """Restore `obj`, and what it depends on, from the saved object with this number."""
        pending = collections.deque([(number, obj)])
        while pending:
            number, obj = pending.popleft()
            if number in self.objects:
                if self.objects[number] is not obj and self._nodes[number].attributes:
                    get_logger().warning(
                        "Two objects match %s. Only the first is restored.",
                        self._nodes[number].attributes[0].checkpoint_key,
                    )
                continue
            self.objects[number] = obj
            self._restore_values(obj, self._nodes[number].attributes)
            children = self._children(obj)
            named = {child.local_name: child.node_id for child in self._nodes[number].children}
            pending += [
                (child, children[name]) for name, child in named.items() if name in children
            ]
            self._wait(obj, {name: child for name, child in named.items() if name not in children})
            pending += self._existing_slots(number)

    def _existing_slots(self, number: int) -> Iterable[tuple[int, Any]]:
        for owner, slot in self._slots[number]:
            if owner in self.objects and slot.original_variable_node_id in self.objects:
                optimizer = self.objects[owner]
                variable = self.objects[slot.original_variable_node_id]
                found = objects.find_slot(optimizer, variable, slot.slot_name)
                if found is None:
                    key = trackable.slot_key(slot.slot_name, variable)
                    self._wait(optimizer, {key: slot.slot_variable_node_id})
                else:
                    yield slot.slot_variable_node_id, found

    def _wait(self, obj: Any, named: Mapping[str, int]) -> None:
        awaited = {name: number for name, number in named.items() if number in self._valuable}

        def adopt(name: str, child: Any) -> bool:
            if name in awaited:
                with mode.init_scope():
                    self.start(child, awaited.pop(name))
            return bool(awaited)

        if awaited:
            trackable.watch(obj, adopt)

    def _restore_values(self, obj: Any, attributes: Sequence[Any]) -> None:
        keys = {each.name: each.checkpoint_key for each in attributes}
        if objects.is_variable(obj):
            used = [keys[objects.VARIABLE_VALUE]] if objects.VARIABLE_VALUE in keys else []
            for key in used:
                self._assign(obj, key)
        elif self._unused.isdisjoint(keys.values()):
            return
        else:
            used = self._restore_state(obj, keys)
        if used:
            self._matched[id(obj)] = obj
            self._unused.difference_update(used)

    def _restore_state(self, obj: Any, keys: Mapping[str, str]) -> list[str]:
        names, shared = list(objects.values_of(obj)), objects.shared_attribute(obj)
        if not names:
            return []
        if shared and shared in keys:
            obj._restore_from_tensors({name: self._load(keys[shared] + name) for name in names})
            return [keys[shared]]
        if missing := [name for name in names if name not in keys]:
            raise errors.NotFoundError.of(
                f"{self._reader.prefix} has no {_some(missing)} for a {type(obj).__name__}, "
                f"only {_some(keys.values())}"
            )
        obj._restore_from_tensors({name: self._load(keys[name]) for name in names})
        return [keys[name] for name in names]

    def assert_consumed(self) -> Self:
        self.assert_existing_objects_matched()
        self._fail_for(self._unused, "no object has taken")
        return self

    def assert_existing_objects_matched(self) -> Self:
        self._fail_for(self._unmatched(self._with_slots), "no value was saved for")
        return self

    def assert_nontrivial_match(self) -> Self:
        if len(self.objects) <= 1:
            raise AssertionError(f"{self._reader.prefix}: nothing but the root object has matched")
        return self

    def expect_partial(self) -> Self:
        self._warning.detach()
        return self


def _warn_of_unused(prefix: str, unused: set[str]) -> None:
    if unused:
        get_logger().warning(
            "These values in %s were never restored: %s. If that is meant, "
            "call expect_partial() on what restore returns.",
            prefix,
            _some(unused),
        )


def restore(
    prefix: str, root: Any, children: Children = TrackableView.children, slots: bool = True
) -> ByName | ByGraph:
    """Restore `root`, and all that it depends on, from either kind of checkpoint."""
    with mode.init_scope():
        if not mode.executing_eagerly():
            raise NotImplementedError("objects cannot be restored in a Graph; use train.Saver")
    reader = CheckpointReader(prefix)
    status: ByName | ByGraph
    if reader.has_tensor(objects.GRAPH_KEY):
        status = ByGraph(reader, root, children, slots)
    else:
        status = ByName(reader, root, children)
    try:
        with mode.using(mode.current()._replace(recorders=())):
            status.start(root)
    except BaseException:
        status.expect_partial()  # The error says it all.
        raise
    return status
