"""Discrete Fourier transforms over the last one, two or three axes, or over any."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import OPS, Call, Op, Rule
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
    sorting,
)

_REAL_TYPES = frozenset({dtypes.float32, dtypes.float64})


def resized(x: Tensor, sizes: Sequence[Any], fill: Any = 0) -> Tensor:
    """`x` with its last axes cut or padded, at their ends, to `sizes`."""
    present = [shaping.size_along(x, axis) for axis in range(-len(sizes), 0)]
    if all(type(size) is int for size in (*present, *sizes)) and present == list(sizes):
        return x
    widths = [[0, arithmetic.maximum(size - have, 0)] for size, have in zip(sizes, present)]
    others = creation.zeros([shaping.rank_of(x) - len(sizes), 2], dtypes.int32)
    padded = layout.pad(x, joining.concat([others, widths], 0), constant_values=fill)
    result = padded[(..., *map(slice, sizes))]
    if x.dims is not None:
        known = [size if type(size) is int else static.ints(size)[0] for size in sizes]  # type: ignore[index]
        result.set_shape([*x.dims[: -len(sizes)], *known])
    return result


def _last_sizes(x: Tensor, rank: int) -> list[Any]:
    return [shaping.size_along(x, axis) for axis in range(-rank, 0)]


def _op_name(prefix: str, rank: int) -> str:
    return f"{prefix}FFT{rank}D".replace("1D", "")


def _complex_transform(rank: int, inverse: bool) -> Rule:
    axes, transform = tuple(range(-rank, 0)), np.fft.ifftn if inverse else np.fft.fftn

    def gradient(call: Call, g: Tensor) -> list[Tensor]:
        count = casts.cast(shaping.size_between(g, -rank, None), g.dtype)
        back = OPS[_op_name("" if inverse else "I", rank)](g)
        return [back / count if inverse else back * count]

    op = Op(
        _op_name("I" if inverse else "", rank) + "(input: Tcomplex) -> output: Tcomplex",
        kernel=lambda x: transform(x, axes=axes) if x.size else x,
        shape=lambda x: shapes.with_rank_at_least(x.dims, rank),
        gradient=gradient,
        types={"Tcomplex": dtypes.COMPLEX},
    )

    def function(input: Any, name: str | None = None) -> Tensor:
        return op(_as_complex(input), name=name)

    function.__doc__ = f"The {'inverse ' * inverse}{rank}-D Fourier transform, over the last axes."
    return function


def _as_complex(value: Any) -> Tensor:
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
            return transform(x, sizes, range(-len(sizes), 0)).astype(dtype.numpy, copy=False)
        last = sizes[-1] if inverse else sizes[-1] and sizes[-1] // 2 + 1
        return np.zeros((*x.shape[: -len(sizes)], *sizes[:-1], last), dtype.numpy)

    return kernel


def _lengths(length: Tensor, rank: int) -> list[Any]:
    known = static.ints(length) or (None,) * rank
    return [length[axis] if size is None else size for axis, size in enumerate(known)]


def _real_transform(rank: int) -> Rule:
    def gradient(call: Call, g: Tensor) -> list[Tensor | None]:
        x, length = call.inputs
        back = casts.real(OPS[_op_name("I", rank)](resized(g, _lengths(length, rank))))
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


def _over_axes(prefix: str, doc: str) -> Rule:
    """A transform over any axes, as one for each. A real one acts on the last of them."""
    inverse, is_real = "I" in prefix, "R" in prefix

    def step(x: Tensor, size: Any, real: bool, norm: str | None) -> Tensor:
        if real:
            y = (irfft if inverse else rfft)(x, None if size is None else [size])
        else:
            y = (ifft if inverse else fft)(x if size is None else resized(x, [size]))
        power = {"ortho": 0.5, "forward": 1.0}.get(norm or "")
        if power is None:
            return y
        count = shaping.size_along(y if inverse else x, -1) if size is None else size
        scale = casts.cast(count, dtypes.float64) ** (power if inverse else -power)
        return y * casts.cast(scale, y.dtype)

    def function(
        input_tensor: Any,
        fft_length: Any = None,
        axes: Any = None,
        norm: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        if norm not in (None, "backward", "ortho", "forward"):
            raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
        x = (convert_to_tensor if prefix == "R" else _as_complex)(input_tensor)
        sizes: Any = None if fft_length is None else joining.unstack(convert_to_indices(fft_length))
        if axes is None:
            axes = list(range(-len(x.shape if sizes is None else sizes), 0))
        axes = joining.unstack(convert_to_indices(axes))
        steps = list(enumerate(zip(axes, sizes or [None] * len(axes), strict=True), 1))
        for position, (axis, size) in steps if inverse else steps[::-1]:
            real = is_real and position == len(steps)
            x = sorting.swap_with_last(
                step(sorting.swap_with_last(x, axis), size, real, norm), axis
            )
        return shaping.identity(x, name)

    function.__doc__ = doc
    return function


fftnd = _over_axes("", "The Fourier transform over `axes`, or over all of them.")
ifftnd = _over_axes("I", "The inverse of `fftnd`.")
rfftnd = _over_axes("R", "`fftnd` of real input, without the last axis's negative frequencies.")
irfftnd = _over_axes("IR", "The inverse of `rfftnd`.")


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
