"""From Python and NumPy values to tensors, by TensorFlow's rules."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, mode, shapes, types
from tensorbrook._src.core.dtypes import OF_STORAGE, DType
from tensorbrook._src.core.mode import EAGER
from tensorbrook._src.core.op import OPS
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import EagerTensor, Tensor, wrap

_DEEPEST_NESTING = 64  # NumPy's limit on rank.
_REMEMBERED_SCALARS = 4096
_FITS_FLOAT32 = 3.4e38
_ONLY_INT = frozenset([int])
_converters: list[tuple[int, Any, Callable[..., Any]]] = []

# For each kind of Python value, the kinds of dtype that may be asked for.
_ACCEPTED_KINDS = {
    "bool": ("bool", "int", "uint", "float", "complex"),
    "int": ("int", "uint", "float", "complex", "quantized"),
    "float": ("float", "complex"),
    "complex": ("complex",),
    "string": ("string",),
}


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, a variable, or a composite with a dtype, unlike a dataset."""
    return isinstance(x, types.Tensor) or (hasattr(type(x), "_type_spec") and hasattr(x, "dtype"))


def is_symbolic_tensor(tensor: Any) -> bool:
    """Whether it is a tensor of a graph, which has no value while its function is traced."""
    return isinstance(tensor, Tensor) and not isinstance(tensor, EagerTensor)


def _converts_itself(x: Any) -> bool:
    return hasattr(type(x), "__tf_tensor__")


def register_tensor_conversion_function(
    base_type: Any, conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Have `conversion_func(value, dtype, name, as_ref)` convert instances of `base_type`."""
    if not callable(conversion_func):
        raise TypeError(f"conversion_func must be callable, not {conversion_func!r}")
    _converters.append((priority, base_type, conversion_func))
    _converters.sort(key=lambda converter: converter[0])


def convert_to_tensor(
    value: Any, dtype: Any = None, dtype_hint: Any = None, name: str | None = None
) -> Tensor:
    """`value` as a tensor: of `dtype` or else an error, and of `dtype_hint` if that is possible."""
    if dtype is None:
        if type(value) is EagerTensor:
            return value
    elif type(dtype) is not DType:
        dtype = dtypes.as_dtype(dtype)
    if _converts_itself(value):
        return value.__tf_tensor__(dtype, name)
    for _, base_type, convert in _converters:
        if isinstance(value, base_type):
            converted = convert(value, dtype=dtype, name=name, as_ref=False)
            if converted is not NotImplemented:
                return converted.__tf_tensor__(dtype)
    hint = dtype_hint and dtypes.as_dtype(dtype_hint)
    if isinstance(value, (list, tuple)) and (first := _first_tensor(value)) is not None:
        own = dtypes.as_dtype(first.dtype)
        if own is dtypes.int32 and hint is dtypes.int64:
            own = dtypes.int64
        return _pack(value, dtype or own, dtype is not None, name)
    return from_array(to_array(value, dtype, hint), name)


def convert_alike(values: Iterable[Any], dtype_hint: Any = None) -> list[Tensor]:
    """Operands that should share a dtype: that of the first tensor among them, or of the first."""
    tensors, hint, all_done = list(values), None, True
    for index, each in enumerate(tensors):
        if not isinstance(each, Tensor):
            if not hasattr(each, "__tf_tensor__"):
                all_done = False
                continue
            each = tensors[index] = each.__tf_tensor__(None, None)
        hint = hint or each.dtype
    if not all_done:
        narrowing, hint = hint is dtypes.int32, hint or dtype_hint
        for index, each in enumerate(tensors):
            tensor = tensors[index] = convert_to_tensor(each, None, hint)
            if narrowing and tensor.dtype is dtypes.int64 and _holds_tensors(each):
                tensors[index] = OPS["Cast"](tensor, DstT=hint)  # As in concat([shape, [n]], 0).
            hint = hint or tensors[0].dtype
    return tensors


def convert_to_indices(value: Any) -> Tensor:
    """A shape, axis or index argument. An empty one is int32, and NumPy's other integers int64."""
    kind = type(value)
    if kind is int or ((kind is list or kind is tuple) and _ONLY_INT.issuperset(map(type, value))):
        if kind is not int and len(value) > _DEEPEST_NESTING:
            return from_array(_index_array(value))
        known = _index_tensor(value if kind is int else tuple(value))
        return known if mode.current() is EAGER else from_array(known.storage)
    if kind is EagerTensor:
        return value
    tensor = convert_to_tensor(value)
    if is_tensor(value) or tensor.dtype in dtypes.INDICES:
        return tensor
    if tensor.dtype.is_bool and not _holds_tensors(value):
        return convert_to_tensor(value, dtypes.int32)
    if tensor.dims == (0,):
        return from_array(np.zeros(0, np.int32))
    if tensor.dtype.is_floating and _holds_tensors(value):
        return OPS["Cast"](tensor, DstT=dtypes.int32)  # Keras computes kernel sizes as floats.
    return convert_to_tensor(value, dtypes.int64) if tensor.dtype.is_integer else tensor


def _index_array(value: int | Sequence[int]) -> np.ndarray:
    try:
        return np.array(value, np.int32)
    except OverflowError:
        return np.array(value, np.int64)


@functools.lru_cache(_REMEMBERED_SCALARS)
def _index_tensor(value: int | tuple[int, ...]) -> Tensor:
    return wrap(_index_array(value))


def _holds_tensors(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and _first_tensor(value) is not None


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const") -> Tensor:
    """A tensor holding `value`, which is reshaped to `shape` or, if it is one number, fills it."""
    dtype = dtype and dtypes.as_dtype(dtype)
    if isinstance(value, Tensor):
        if not isinstance(value, EagerTensor) or dtype not in (None, value.dtype):
            raise TypeError(f"tf.constant cannot make a constant of dtype {dtype!r} from {value!r}")
        if shape is None and mode.executing_eagerly():
            return value
    array = to_array(value, dtype)
    if shape is not None:
        dims = shapes.as_dims(shape) or ()
        if array.size not in (1, shapes.element_count(dims)):
            raise TypeError(
                f"tf.constant: {array.size} values do not fit shape {shapes.show(dims)}"
            )
        array = np.full(dims, array.reshape(())) if array.size == 1 else array.reshape(dims)
    return from_array(array, name)


def from_array(array: np.ndarray, name: str | None = None) -> Tensor:
    """A tensor that takes over `array`: an eager one, or a constant in the graph being traced."""
    current = mode.current()
    if current is EAGER:
        return wrap(array)
    if current.graph is not None:
        return current.graph.constant(array, OF_STORAGE[array.dtype], name)
    return wrap(array) if current.executor is None else current.executor.constant(array)


def _first_tensor(values: Sequence[Any], depth: int = 0) -> Any:
    if depth > _DEEPEST_NESTING:
        raise ValueError(f"a tensor cannot be nested more than {_DEEPEST_NESTING} deep")
    if {*map(type, values)} <= {int, float, bool, str, bytes}:
        return None
    for value in values:
        if _converts_itself(value):
            return value
        if (
            isinstance(value, (list, tuple))
            and (found := _first_tensor(value, depth + 1)) is not None
        ):
            return found
    return None


def _pack(values: Sequence[Any], dtype: DType, casting: bool, name: str | None = None) -> Tensor:
    """Tensors are cast to a dtype that was asked for, and otherwise only between index types."""
    items = []
    for value in values:
        if isinstance(value, (list, tuple)) and _first_tensor(value) is not None:
            item = _pack(value, dtype, casting)
        else:
            item = convert_to_tensor(value, None if _converts_itself(value) else dtype)
        if item.dtype is not dtype and (casting or {item.dtype, dtype} == dtypes.INDICES):
            item = OPS["Cast"](item, DstT=dtype)
        items.append(item)
    return OPS["Pack"](*items, name=name or "packed")


class _Scalars(dict[Any, np.ndarray]):
    """The arrays for Python numbers of one type. Programs use the same few again and again."""

    def __init__(self, dtype: DType | None, hint: DType | None) -> None:
        self._dtype, self._hint = dtype, hint

    def __missing__(self, value: Any) -> np.ndarray:
        key = value or repr(value)  # 0.0 and -0.0 are equal as keys.
        array = self.get(key)
        if array is None:
            if len(self) >= _REMEMBERED_SCALARS:
                self.clear()
            convert = mode.kernel_context().run
            array = self[key] = convert(_from_python, value, self._dtype, self._hint)
        return array


_TYPES = set(dtypes.BY_NAME.values())
# By the number's type, since 1 and 1.0 are equal as keys too, and then by dtype or hint.
SCALARS = {kind: {each: _Scalars(each, None) for each in _TYPES} for kind in (float, int, bool)}
_HINTED = {kind: {each: _Scalars(None, each) for each in (None, *_TYPES)} for kind in SCALARS}


def to_array(value: Any, dtype: DType | None = None, hint: DType | None = None) -> np.ndarray:
    """An array of a tensor dtype that shares no memory with `value`."""
    if type(value) in SCALARS:
        kind = type(value)
        return (_HINTED[kind][hint] if dtype is None else SCALARS[kind][dtype])[value]
    if type(value) is np.ndarray and value.dtype.kind in "fib" and value.dtype.isnative:
        own = OF_STORAGE.get(value.dtype)
        if own is not None and (dtype or hint or own) is own:
            return value.astype(own.numpy, order="C")
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise ValueError(f"the partly known shape {value} cannot become a tensor")
        value, hint = value.as_list(), hint or (None if len(value) else dtypes.int32)
    is_array = hasattr(value, "__array__") or hasattr(value, "__array_interface__")
    from_numpy = is_array and not isinstance(value, (str, bytes))
    return mode.kernel_context().run(
        _from_numpy if from_numpy else _from_python, value, dtype, hint
    )


def _from_numpy(value: Any, dtype: DType | None, hint: DType | None) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind in "OSUT":
        if not array.size:
            return np.empty(array.shape, (dtype or dtypes.string).numpy)
        return _from_python(array.tolist(), dtype, hint)
    try:
        own = dtypes.as_dtype(array.dtype)
    except TypeError:
        raise ValueError(f"an array of {array.dtype} cannot become a tensor") from None
    if dtype is None:
        dtype = hint if hint is not None and _can_cast(own, hint) else own
    if not _can_cast(own, dtype):
        raise TypeError(f"an array of {own.name} cannot become a tensor of dtype {dtype.name}")
    return array.astype(dtype.numpy, order="C")


def _can_cast(source: DType, target: DType) -> bool:
    return not target.numpy.hasobject and (target.is_complex or not source.is_complex)


def _leaves(value: Any) -> list[Any]:
    level = [value]
    for _ in range(_DEEPEST_NESTING + 1):
        if not level or not isinstance(level[0], (list, tuple, range)):
            return level
        level = [item for each in level if isinstance(each, Iterable) for item in each]
    raise ValueError(f"a tensor cannot be nested more than {_DEEPEST_NESTING} deep")


def _from_python(value: Any, dtype: DType | None, hint: DType | None) -> np.ndarray:
    leaves = _leaves(value)
    if leaves and hasattr(type(leaves[0]), "_type_spec"):
        raise ValueError(f"a {type(leaves[0]).__name__} cannot become a dense tensor here")
    if leaves and _is_text(leaves[0]):
        if dtype not in (None, dtypes.string):
            raise TypeError(f"the string {leaves[0]!r} cannot become a tensor of dtype {dtype!r}")
        return np.asarray(_encode(np.array(value, object)), object)
    try:
        array = np.array(value)
    except ValueError:
        raise ValueError("a sequence whose rows differ in length cannot become a tensor") from None
    if array.dtype.hasobject and dtype in dtypes.INEXACT and {*map(type, leaves)} <= {int, float}:
        array = array.astype(np.float64)  # Integers too large for 64 bits.
    if array.dtype.kind in "OSUTMm":
        plain = (int, float, complex, np.number, np.bool_)
        odd = next((leaf for leaf in leaves if not isinstance(leaf, plain)), value)
        raise ValueError(f"{odd!r:.80} of type {type(odd).__name__} cannot become a tensor here")
    kind = dtypes.as_dtype(array.dtype).kind.replace("uint", "int")
    if dtype is None:
        fits = hint is not None and (not array.size or hint.kind in _ACCEPTED_KINDS[kind])
        dtype = hint if fits and hint else _default_dtype(array, leaves)
    elif array.size and dtype.kind not in _ACCEPTED_KINDS[kind]:
        raise TypeError(f"{value!r:.80} cannot become a tensor of dtype {dtype.name}")
    return array.astype(dtype.numpy)


def _default_dtype(array: np.ndarray, leaves: list[Any]) -> DType:
    """Within a list, the first float sets the precision, and NumPy's integers count as Python's."""
    own = dtypes.as_dtype(array.dtype)
    if not array.size:
        return dtypes.float32
    if own.is_integer:
        if array.max() >= 2**63:
            raise ValueError(f"{array.max()} is too large for int64; ask for dtype uint64")
        return dtypes.int32 if array.min() >= -(2**31) and array.max() < 2**31 else dtypes.int64
    if own is dtypes.float64:
        kinds = (
            dtypes.as_dtype(getattr(leaf, "dtype", float if isinstance(leaf, float) else int))
            for leaf in leaves
        )
        first = next((each for each in kinds if each.is_floating), dtypes.float32)
        if first is not dtypes.float32:
            return first
        if np.vdot(array, array) < _FITS_FLOAT32**2:  # The quickest sign that all is in range.
            return first
        largest = np.abs(array[np.isfinite(array)]).max(initial=0)
        if math.isinf(np.float32(largest)):
            raise ValueError(f"{largest} is too large for float32; ask for dtype float64")
        return dtypes.float32
    return own


def _is_text(leaf: Any) -> bool:
    return isinstance(leaf, (str, bytes)) or (
        isinstance(leaf, np.ndarray) and leaf.dtype.kind in "OSU"
    )


def _encode_one(text: Any) -> bytes:
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, bytes):
        return bytes(text)
    raise ValueError(f"{text!r:.80} cannot be an element of a string tensor")


_encode = np.frompyfunc(_encode_one, 1, 1)
