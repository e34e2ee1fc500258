"""Discrete Fourier transforms over the last one, two or three axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    creation,
    gathering,
    joining,
    layout,
    rearranging,
    reductions,
    selection,
    shaping,
)

_REAL_TYPES = frozenset({dtypes.float32, dtypes.float64})
_FEWEST_TOGETHER = 1 << 11
# By rank, and by whether it is the inverse.
_COMPLEX_TRANSFORMS: dict[tuple[int, bool], Op] = {}


def resized(x: Tensor, sizes: Sequence[Any], fill: Any = 0) -> Tensor:
    """`x` with its last axes cut or padded, at their ends, to `sizes`."""
    present = _last_sizes(x, len(sizes))
    if all(type(size) is int for size in (*present, *sizes)) and present == list(sizes):
        return x
    widths = [[0, arithmetic.maximum(size - have, 0)] for size, have in zip(sizes, present)]
    others = creation.zeros([shaping.rank_of(x) - len(sizes), 2], dtypes.int32)
    padded = layout.pad(x, joining.concat([others, widths], 0), constant_values=fill)
    result = padded[(..., *map(slice, sizes))]
    if x.dims is not None:
        known = [size if type(size) is int else shaping.static_axis(size) for size in sizes]
        result.set_shape([*x.dims[: -len(sizes)], *known])
    return result


def _last_sizes(x: Tensor, rank: int) -> list[Any]:
    return [shaping.size_along(x, axis) for axis in range(-rank, 0)]


def _op_name(prefix: str, rank: int) -> str:
    return f"{prefix}FFT{rank}D".replace("1D", "")


def _transformed(transform: Rule, x: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    axes = range(-len(sizes), 0)
    if x.size < _FEWEST_TOGETHER:
        return transform(x, sizes, axes)
    # NumPy takes several rows at once only if they need no padding.
    if x.shape[-1] < (length := sizes[-1] // 2 + 1 if transform is np.fft.irfftn else sizes[-1]):
        x = np.concatenate([x, np.zeros((*x.shape[:-1], length - x.shape[-1]), x.dtype)], -1)
    if transform in (np.fft.ifftn, np.fft.irfftn) or x.real.itemsize == 8:
        return transform(x, sizes, axes)
    # Unless it has to scale them, it converts single precision to double and back.
    result = transform(x, sizes, axes, "forward")
    result *= math.prod(sizes)
    return result


def _complex_transform(rank: int, inverse: bool) -> Rule:
    transform = np.fft.ifftn if inverse else np.fft.fftn

    def gradient(call: Call, g: Tensor) -> list[Tensor]:
        count = casts.cast(shaping.size_between(g, -rank, None), g.dtype)
        back = _COMPLEX_TRANSFORMS[rank, not inverse](g)
        return [back / count if inverse else back * count]

    op = _COMPLEX_TRANSFORMS[rank, inverse] = Op(
        _op_name("I" if inverse else "", rank) + "(input: Tcomplex) -> output: Tcomplex",
        kernel=lambda x: _transformed(transform, x, x.shape[-rank:]) if x.size else x,
        shape=lambda x: shapes.with_rank_at_least(x.dims, rank),
        gradient=gradient,
        types={"Tcomplex": dtypes.COMPLEX},
    )

    def function(input: Any, name: str | None = None) -> Tensor:
        return op(as_complex(input), name=name)

    function.__doc__ = f"The {'inverse ' * inverse}{rank}-D Fourier transform, over the last axes."
    return function


def as_complex(value: Any) -> Tensor:
    """Real numbers that are not yet a tensor become complex64."""
    x = convert_to_tensor(value)
    return x if x.dtype.is_complex or x is value else casts.cast(x, dtypes.complex64)


def _real_dims(rank: int, inverse: bool) -> Rule:
    def rule(x: Tensor, length: Tensor, **attrs: DType) -> Dims:
        dims = shapes.with_rank_at_least(x.dims, rank)
        shapes.merge(length.dims, (rank,))
        *sizes, last = static.dims(length) or (None,) * rank
        return dims and (*dims[:-rank], *sizes, last if inverse else last and last // 2 + 1)

    return rule


def _real_kernel(transform: Rule, inverse: bool) -> Rule:
    def kernel(x: np.ndarray, length: np.ndarray, **attrs: DType) -> np.ndarray:
        (dtype,), sizes = attrs.values(), length.tolist()
        if x.size and all(sizes):
            return _transformed(transform, x, sizes).astype(dtype.numpy, copy=False)
        last = sizes[-1] if inverse else sizes[-1] and sizes[-1] // 2 + 1
        return np.zeros((*x.shape[: -len(sizes)], *sizes[:-1], last), dtype.numpy)

    return kernel


def _lengths(length: Tensor, rank: int) -> list[Any]:
    known = static.ints(length) or (None,) * rank
    return [length[axis] if size is None else size for axis, size in enumerate(known)]


def _real_transform(rank: int) -> Rule:
    def gradient(call: Call, g: Tensor) -> list[Tensor | None]:
        x, length = call.inputs
        back = casts.real(_COMPLEX_TRANSFORMS[rank, True](resized(g, _lengths(length, rank))))
        count = casts.cast(reductions.reduce_prod(length), x.dtype)
        return [resized(back * count, _last_sizes(x, rank)), None]

    op = Op(
        _op_name("R", rank)
        + "(input: Treal, fft_length: int32, *, Tcomplex: type = complex64) -> output: Tcomplex",
        kernel=_real_kernel(np.fft.rfftn, False),
        shape=_real_dims(rank, False),
        gradient=gradient,
        types={"Treal": _REAL_TYPES, "Tcomplex": dtypes.COMPLEX},
    )

    def function(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
        x = convert_to_tensor(input_tensor, dtype_hint=dtypes.float32)
        if x.dtype not in _REAL_TYPES:
            raise ValueError(f"a real transform needs float32 or float64, not {x.dtype.name}")
        shapes.with_rank_at_least(x.dims, rank)
        length = convert_to_tensor(
            _last_sizes(x, rank) if fft_length is None else fft_length, dtypes.int32
        )
        return op(x, length, Tcomplex=casts.complex_dtype(x.dtype), name=name)

    function.__doc__ = (
        f"The {rank}-D Fourier transform of real input, cut or padded to `fft_length`. "
        "The last axis keeps only the frequencies that are not negative."
    )
    return function


def _inverse_real_transform(rank: int, forward: Rule) -> Rule:
    def gradient(call: Call, g: Tensor) -> list[Tensor | None]:
        """Every frequency but zero and the highest stands for its mirror image too."""
        x, length = call.inputs
        last = _lengths(length, rank)[-1]
        uses = selection.where(2 * creation.range_(last // 2 + 1) % last == 0, 1, 2)
        weights = casts.cast(uses / reductions.reduce_prod(length), x.dtype)
        return [resized(forward(g, length) * weights, _last_sizes(x, rank)), None]

    op = Op(
        _op_name("IR", rank)
        + "(input: Tcomplex, fft_length: int32, *, Treal: type = float32) -> output: Treal",
        kernel=_real_kernel(np.fft.irfftn, True),
        shape=_real_dims(rank, True),
        gradient=gradient,
        types={"Treal": _REAL_TYPES, "Tcomplex": dtypes.COMPLEX},
    )

    def function(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
        x = convert_to_tensor(input_tensor, dtype_hint=dtypes.complex64)
        if not x.dtype.is_complex:
            raise ValueError(f"an inverse transform needs complex input, not {x.dtype.name}")
        shapes.with_rank_at_least(x.dims, rank)
        if fft_length is None:
            *sizes, last = _last_sizes(x, rank)
            fft_length = [*sizes, arithmetic.maximum(2 * (last - 1), 0)]
        length = convert_to_tensor(fft_length, dtypes.int32)
        return op(x, length, Treal=x.dtype.real_dtype, name=name)

    function.__doc__ = f"The inverse of the {rank}-D real transform. By default its length is even."
    return function


fft, fft2d, fft3d = (_complex_transform(rank, False) for rank in (1, 2, 3))
ifft, ifft2d, ifft3d = (_complex_transform(rank, True) for rank in (1, 2, 3))
rfft, rfft2d, rfft3d = (_real_transform(rank) for rank in (1, 2, 3))
irfft, irfft2d, irfft3d = map(_inverse_real_transform, (1, 2, 3), (rfft, rfft2d, rfft3d))


def _shifted(x: Any, axes: Any, direction: int, name: str | None) -> Tensor:
    x = convert_to_tensor(x)
    axes = creation.range_(shaping.rank(x)) if axes is None else convert_to_indices(axes)
    sizes = gathering.gather(shaping.shape(x), axes % casts.cast(shaping.rank(x), axes.dtype))
    return rearranging.roll(x, direction * (sizes // 2), axes, name)


def fftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    """Move the zero frequency to the middle of `axes`, or of every axis."""
    return _shifted(x, axes, 1, name)


def ifftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1, name)
