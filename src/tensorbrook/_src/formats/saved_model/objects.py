"""Rebuilding the objects of a TensorFlow 2 SavedModel."""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Sequence
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.core import errors
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.files import gfile
from tensorbrook._src.formats.checkpoints.objects import GRAPH_KEY, VARIABLE_VALUE
from tensorbrook._src.formats.checkpoints.reading import CheckpointReader
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.formats.graphs.replay import Replay
from tensorbrook._src.formats.graphs.state import State
from tensorbrook._src.formats.saved_model import structures
from tensorbrook._src.formats.saved_model.folder import Model
from tensorbrook._src.formats.saved_model.functions import (
    RestoredFunction,
    SavedTrace,
    fill,
    parameters_of,
)
from tensorbrook._src.formats.saved_model.options import LoadOptions, VariablePolicy
from tensorbrook._src.ops import creation
from tensorbrook._src.ops.lookup import Table
from tensorbrook._src.ops.tensor_protos import dtype_from_enum, shape_from_proto
from tensorbrook._src.state.trackable import AutoTrackable, Trackable, tracked
from tensorbrook._src.state.variable import Variable
from tensorbrook._src.tracing.parameters import CallType, Parameters
from tensorbrook._src.tracing.tensor_lists.lists import zero_item

_SEQUENCES = ("trackable_list_wrapper", "trackable_tuple_wrapper")
_JIT_COMPILE_ON = 1
# A list's items that are not saved leave gaps, whose size the file declares.
_LONGEST_GAP = 1 << 16


class Asset(Trackable):
    """A file that a model depends on."""

    def __init__(self, path: Any) -> None:
        self.asset_path = convert_to_tensor(
            path if isinstance(path, Tensor) else gfile.as_path(path)
        )

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return self.asset_path


class RestoredObject(AutoTrackable):
    """Has the variables, functions and other objects that the saved one had."""

    resource_handle: Tensor  # Only one that was a table or another resource has it.


class _CallableObject(RestoredObject):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return vars(self)["__call__"](*args, **kwargs)


class ObjectLoader:
    def __init__(self, model: Model, options: LoadOptions) -> None:
        self._model, self._graph, self._options = model, model.meta_graph.object_graph_def, options
        self._replay = Replay({}, State(), {})
        self._keys: dict[int, dict[str, str]] = {}
        if not options.experimental_skip_checkpoint:
            self._reader = CheckpointReader(model.checkpoint)
            self._keys = self._checkpoint_keys()
        self._objects: list[Any] = []
        self._signatures: dict[str, Any] = {}
        # Why a resource could not be made. It matters only to the functions that use it.
        self._failures: dict[int, Unsupported] = {}

    def load(self) -> Any:
        saved = self._graph.nodes
        names = {child.node_id: child.local_name for each in saved for child in each.children}
        for index, each in enumerate(saved):
            self._objects.append(self._create(index, each, names.get(index, "root")))
        for index, each in enumerate(saved):
            self._connect(self._objects[index], each)
        self._register_gradients()
        for step in (self._create_resource, self._restore, self._initialize_resource):
            for index, each in enumerate(saved):
                try:
                    step(index, each)
                except Unsupported as error:
                    self._failures[index] = error
        if self._options.experimental_load_function_aliases:
            self._objects[0].function_aliases = self._aliases()
        return self._objects[0]

    def _aliases(self) -> dict[str, Any]:
        """For each alias, the function whose traces have it, or else a list of those traces."""
        names: dict[str, list[str]] = {}
        for name, alias in sorted(self._model.meta_graph.meta_info_def.function_aliases.items()):
            names.setdefault(alias, []).append(name)
        functions = {
            tuple(sorted(saved.function.concrete_functions)): obj
            for saved, obj in zip(self._graph.nodes, self._objects)
        }
        bare = protos.SavedFunction()
        return {
            alias: functions.get(tuple(own)) or [self._trace(x, bare, parameters_of()) for x in own]
            for alias, own in names.items()
        }

    def _checkpoint_keys(self) -> dict[int, dict[str, str]]:
        """For each object, the checkpoint's key for each of its values."""
        data = self._reader.get_tensor(GRAPH_KEY)
        stored, keys = protos.parse("TrackableObjectGraph", data).nodes, {}
        pending = [(0, 0)]
        while pending:
            index, twin = pending.pop()
            if index not in keys:
                saved = self._graph.nodes[index]
                keys[index] = {each.name: each.checkpoint_key for each in stored[twin].attributes}
                twins = {each.local_name: each.node_id for each in stored[twin].children}
                children = [each for each in saved.children if each.local_name in twins]
                pending += [(each.node_id, twins[each.local_name]) for each in children]
                pending += [
                    (own.slot_variable_node_id, other.slot_variable_node_id)
                    for own, other in zip(saved.slot_variables, stored[twin].slot_variables)
                ]
        return keys

    def _create(self, index: int, saved: Any, name: str) -> Any:
        match saved.WhichOneof("kind"):
            case "variable":
                return self._variable(index, saved.variable)
            case "constant":
                return wrap(self._model.nodes[saved.constant.operation].attrs["value"])
            case "asset":
                return Asset(self._model.assets[saved.asset.asset_file_def_index][1])
            case "function":
                return self._function(name, saved.function)
            case "bare_concrete_function":
                bare = saved.bare_concrete_function
                return self._trace(bare.concrete_function_name, bare, _parameters(bare))
        identifier = saved.user_object.identifier
        if identifier in _SEQUENCES:
            return tracked([])
        if identifier == "trackable_dict_wrapper":
            return tracked({})
        if identifier == "signature_map":
            return types.MappingProxyType(self._signatures)
        is_callable = any(each.local_name == "__call__" for each in saved.children)
        return _CallableObject() if is_callable else RestoredObject()

    def _connect(self, parent: Any, saved: Any) -> None:
        for each in saved.children:
            name, child = each.local_name, self._objects[each.node_id]
            if isinstance(parent, types.MappingProxyType):
                self._signatures[name] = child
            elif isinstance(parent, list) and name.isdecimal():
                if int(name) > len(parent) + len(saved.children) + _LONGEST_GAP:
                    raise IndexError(f"a list of {len(saved.children)} objects has an item {name}")
                parent.extend([None] * (int(name) + 1 - len(parent)))
                parent[int(name)] = child
            elif isinstance(parent, dict):
                parent[name] = child
            elif isinstance(parent, RestoredObject):
                # A name from a file must not reach a descriptor such as `__class__`.
                vars(parent)[name] = child
                if isinstance(child, Trackable):
                    parent._track_trackable(child, name, overwrite=True)

    def _variable(self, index: int, saved: Any) -> Variable:
        key = self._keys.get(index, {}).get(VARIABLE_VALUE)
        options = self._options
        dtype, dims = dtype_from_enum(saved.dtype), shape_from_proto(saved.shape)
        if key is not None and self._reader.has_tensor(key):
            value = self._reader.read(key)
        elif options.allow_partial_checkpoint or options.experimental_skip_checkpoint:
            key, value = None, zero_item([size or 0 for size in dims or ()], dtype)
        else:
            raise errors.NotFoundError.of(f"{self._model.checkpoint} lacks {saved.name!r}")
        is_placed = saved.device and options.experimental_variable_policy is not VariablePolicy.NONE
        with context.device(saved.device) if is_placed else contextlib.nullcontext():
            variable = Variable(
                wrap(value),
                saved.trainable,
                name=f"{saved.name or 'Variable'}/",
                dtype=dtype,
                synchronization=saved.synchronization,
                aggregation=saved.aggregation,
                shape=TensorShape(dims),
            )
        if key is None:
            variable.handle.contents.array = None
        return variable

    def _create_resource(self, index: int, saved: Any) -> None:
        if saved.HasField("resource"):
            self._objects[index].resource_handle = self._objects[index]._create_resource()

    def _initialize_resource(self, index: int, saved: Any) -> None:
        if saved.HasField("resource"):
            self._objects[index]._initialize()
            contents = getattr(self._objects[index].resource_handle, "contents", None)
            if isinstance(contents, Table):  # We save no initializer for an empty table.
                contents.is_initialized = True

    def _restore(self, index: int, saved: Any) -> None:
        """Hand its stored values to an object that is no variable, such as a mutable table."""
        for name, key in self._keys.get(index, {}).items():
            if name in saved.saveable_objects and not saved.HasField("variable"):
                keys = [
                    key + x for x in ("", "-keys", "-values") if self._reader.has_tensor(key + x)
                ]
                restore = self._objects[saved.saveable_objects[name].restore_function]
                if isinstance(restore, RestoredFunction):
                    restore = restore.get_concrete_function()
                if len(keys) != len(restore.graph.inputs):
                    raise Unsupported.of(f"the state under {key!r} cannot be restored")
                restore.call_flat([wrap(self._reader.read(each)) for each in keys])

    def _function(self, name: str, saved: Any) -> RestoredFunction:
        parameters = _parameters(saved)
        return RestoredFunction(
            name,
            parameters,
            lambda: [self._trace(each, saved, parameters) for each in saved.concrete_functions],
        )

    def _trace(self, name: str, owner: Any, parameters: Parameters) -> SavedTrace:
        args, kwargs = structures.decode(
            self._graph.concrete_functions[name].canonicalized_input_signature
        )
        call_type = CallType.of(parameters, parameters.bind(args, kwargs))
        jit = owner.function_spec.jit_compile == _JIT_COMPILE_ON
        return SavedTrace(name, call_type, functools.partial(self._call, name), jit)

    def _register_gradients(self) -> None:
        library = self._model.library
        for each in library.proto.registered_gradients:
            rule = functools.partial(self._gradient, each.gradient_func)
            library.gradients[each.registered_op_type] = rule
        for each in self._graph.nodes:
            if each.HasField("captured_tensor"):  # Nothing but a gradient may need it.
                function = library[each.captured_tensor.concrete_function]
                function.effects.append(each.captured_tensor.name.partition(":")[0])

    def _gradient(self, name: str, find: Any, call: Any, *gradients: Tensor | None) -> list[Any]:
        # The saved function has a parameter for each output, even for an integer one.
        given = [
            creation.zeros_like(y) if g is None and y.dtype.kind != "opaque" else g
            for g, y in zip(gradients, call.outputs)
        ]
        results = self._call(name, given, find)
        return list(results) if isinstance(results, (list, tuple)) else [results]

    def _call(self, name: str, inputs: Sequence[Any], find: Any = None) -> Any:
        saved = self._graph.concrete_functions[name]
        captured = [self._tensor_of(index, find) for index in saved.bound_inputs]
        results = self._replay.call(self._model.library[name], [*inputs, *captured])
        return fill(structures.decode(saved.output_signature), results)

    def _tensor_of(self, index: int, find: Any) -> Tensor:
        if self._graph.nodes[index].HasField("captured_tensor"):
            inner = self._graph.nodes[index].captured_tensor
            return find(inner.concrete_function, inner.name)
        if index in self._failures:
            raise self._failures[index]
        value = self._objects[index]
        if isinstance(value, Variable):
            return value.handle
        return (
            value.resource_handle if isinstance(value, RestoredObject) else convert_to_tensor(value)
        )


def _parameters(saved: Any) -> Parameters:
    described = saved.HasField("function_spec")
    return parameters_of(structures.signature(saved.function_spec) if described else None)
