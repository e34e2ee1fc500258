"""Checks of a graph's gradients against finite differences, in the default session."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.autodiff.symbolic import gradients
from tensorbrook._src.compat.placeholders import placeholder
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.formats.graphs.defaults import get_default_session


def _reals(array: np.ndarray) -> np.ndarray:
    """A flat view, in which a complex number is two items."""
    return array.reshape(-1).view(array.real.dtype)


def _point(x: Any, shape: Any, given: Any) -> np.ndarray:
    if x.dtype not in dtypes.INEXACT:
        raise ValueError(f"an input of dtype {x.dtype.name} has no gradient")
    if given is None:
        given = np.random.random_sample(shape)
        if x.dtype.is_complex:
            given = given + 1j * np.random.random_sample(shape)
    if np.shape(given) != tuple(shape):
        raise ValueError(f"x_init_value has shape {np.shape(given)}, not {tuple(shape)}")
    return np.array(given, x.dtype.numpy, order="C")


def _jacobians(
    run: Callable[..., Any], x: Any, point: np.ndarray, y: Any, y_shape: Any, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    seed, fed_seed = np.zeros(y_shape, y.dtype.numpy), placeholder(y.dtype, y_shape)
    found = gradients(y, x, fed_seed, unconnected_gradients="zero")[0]
    gradient, numbers = convert_to_tensor(found), _reals(point)
    analytic, numeric = np.zeros((2, numbers.size, _reals(seed).size), numbers.dtype)
    for column in range(analytic.shape[1]):
        _reals(seed)[column] = 1
        analytic[:, column] = _reals(run(gradient, {x: point, fed_seed: seed}))
        _reals(seed)[column] = 0
    for row, number in enumerate(numbers.copy()):
        for sign in (1, -1):
            numbers[row] = number + sign * delta
            numeric[row] += sign * _reals(run(y, {x: point}))
        numbers[row] = number
    return analytic, numeric / (2 * delta)


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """The Jacobian of `y` by its gradient rules and by differences, or such a pair for each `x`.

    Each has a row for each real number in `x`, and a column for each in `y`.
    """
    session = get_default_session()
    if session is None:
        raise ValueError("compute_gradient needs a default session")
    if init_targets:
        session.run(init_targets)

    def run(fetch: Any, feeds: dict[Any, Any]) -> np.ndarray:
        return np.array(session.run(fetch, {**(extra_feed_dict or {}), **feeds}), order="C")

    def pair(source: Any, shape: Any, given: Any) -> tuple[np.ndarray, np.ndarray]:
        with y.graph.as_default():
            return _jacobians(run, source, _point(source, shape, given), y, y_shape, delta)

    if not isinstance(x, list):
        return pair(x, x_shape, x_init_value)
    points = [None] * len(x) if x_init_value is None else x_init_value
    return [pair(*each) for each in zip(x, x_shape, points, strict=True)]


def compute_gradient_error(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """The largest difference between the two Jacobians of `compute_gradient`."""
    found = compute_gradient(
        x, x_shape, y, y_shape, x_init_value, delta, init_targets, extra_feed_dict
    )
    pairs = found if isinstance(found, list) else [found]
    return np.max([abs(analytic - numeric).max(initial=0) for analytic, numeric in pairs])
