"""Gamma, Poisson and binomial numbers, by methods that may take several tries for each.

Each result has a stream of its own, and all the unfinished ones make their next try together.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.ops.random import distributions
from tensorbrook._src.ops.random.bits import BLOCKS_PER_NUMBER, ArraySource, Replay

# From the indices of some results to the next number in each one's stream.
Draw = Callable[[np.ndarray], np.ndarray]
_BLOCKS_PER_INVERSION = 42
_log_gamma = np.vectorize(math.lgamma, [np.float64])


def _draws(source: ArraySource, positions: np.ndarray, distribution: Any) -> Draw:
    """Takes blocks at `positions`, which it advances, and gives their two numbers backwards."""
    numbers, left = np.empty((len(positions), 2)), np.zeros(len(positions), int)

    def draw(which: np.ndarray) -> np.ndarray:
        empty = which[left[which] == 0]
        if empty.size:
            blocks = Replay(source.blocks_at(positions[empty]))
            numbers[empty] = distribution(blocks, 2 * len(empty), dtypes.float64).reshape(-1, 2)
            positions[empty] += 1
            left[empty] = 2
        left[which] -= 1
        return numbers[which, left[which]]

    return draw


def gamma(source: ArraySource, order: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """By Marsaglia and Tsang (2000). `order` numbers the streams."""
    positions, alpha = order * BLOCKS_PER_NUMBER, alpha.astype(np.float64)
    results = np.where(alpha == np.inf, np.inf, np.nan)
    is_one = abs(alpha - 1) < np.finfo(np.float64).eps
    uniform = _draws(source, positions, distributions.uniform)
    normal = _draws(source, positions, distributions.normal)
    results[is_one] = -np.log(1 - uniform(np.flatnonzero(is_one)))
    valid = (alpha >= 0) & (alpha < np.inf) & ~is_one
    shifted = alpha + np.where(alpha < 1, 2 / 3, -1 / 3)
    pending = np.flatnonzero(valid)
    while pending.size:
        x = normal(pending)
        cubes = (1 + x / 3 / np.sqrt(shifted[pending])) ** 3
        done = cubes > 0
        which, x, cubes = pending[done], x[done], cubes[done]
        results[which] = shifted[which] * cubes
        limit = x * x / 2 + shifted[which] * (1 - cubes + np.log(cubes))
        done[done] = np.log(uniform(which)) < limit
        pending = pending[~done]
    small = np.flatnonzero(valid & (alpha < 1))
    results[small] *= uniform(small) ** (1 / alpha[small])
    return results


def _transformed_rejection(
    uniform: Draw, which: np.ndarray, hat: list[np.ndarray], log_mass: Callable[..., np.ndarray]
) -> np.ndarray:
    """By Hörmann (1993). `hat` is his a, b, c, v_r and alpha; `log_mass` takes (k, positions)."""
    results, pending = np.empty(len(which)), np.arange(len(which))
    while pending.size:
        a, b, centre, sure, scale = (each[pending] for each in hat)
        u, v = uniform(which[pending]) - 0.5, uniform(which[pending])
        margin = 0.5 - abs(u)
        k = results[pending] = np.floor((2 * a / margin + b) * u + centre)
        done = (margin >= 0.07) & (v <= sure)
        unsure = ~done & (k >= 0) & np.isfinite(k)
        height = np.log(v * scale / (a / (margin * margin) + b))
        done[unsure] = height[unsure] <= log_mass(k[unsure], which[pending[unsure]])
        pending = pending[~done]
    return results


def poisson(source: ArraySource, order: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """By Knuth's product of uniform numbers below a rate of 10, and by rejection above."""
    rate = rate.astype(float)
    uniform = _draws(source, order * BLOCKS_PER_NUMBER, distributions.uniform)
    results, products = np.where(rate < 10, 0.0, rate), np.ones_like(rate)
    pending = np.flatnonzero(rate < 10)
    while pending.size:
        products[pending] *= uniform(pending)
        pending = pending[products[pending] > np.exp(-rate[pending])]
        results[pending] += 1

    def log_mass(k: np.ndarray, which: np.ndarray) -> np.ndarray:
        return k * np.log(rate[which]) - rate[which] - _log_gamma(k + 1)

    large = np.flatnonzero((rate >= 10) & (rate < 2.0**100))
    b = 0.931 + 2.53 * np.sqrt(rate[large])
    sure, scale = 0.9277 - 3.6224 / (b - 2), 1.1239 + 1.1328 / (b - 3.4)
    hat = [0.02483 * b - 0.059, b, rate[large] + 0.43, sure, scale]
    results[large] = _transformed_rejection(uniform, large, hat, log_mass)
    return results


def binomial(
    source: ArraySource, order: np.ndarray, counts: np.ndarray, probs: np.ndarray
) -> np.ndarray:
    """By summing geometric gaps below a mean of 10, and by rejection above."""
    counts, flipped = counts.astype(float), probs > 0.5
    p = np.where(flipped, 1 - probs, probs).astype(float)
    mean = np.where((counts <= 0) | (p <= 0), 0, counts * p)
    spacing = np.where(mean >= 10, BLOCKS_PER_NUMBER, _BLOCKS_PER_INVERSION)
    uniform = _draws(source, order * spacing, distributions.uniform)
    results, trials = np.where(mean < 10, 0, mean), np.zeros(len(p))
    pending = np.flatnonzero((mean > 0) & (mean < 10))
    while pending.size:
        trials[pending] += np.ceil(np.log(uniform(pending)) / np.log1p(-p[pending]))
        pending = pending[trials[pending] <= counts[pending]]
        results[pending] += 1

    def log_mass(k: np.ndarray, which: np.ndarray) -> np.ndarray:
        n, odds = counts[which], p[which] / (1 - p[which])
        mode, rest = np.floor((n + 1) * p[which]), np.maximum(n - k, 0)
        ways = _log_gamma([mode + 1, n - mode + 1]) - _log_gamma([k + 1, rest + 1])
        return np.where(k > n, -np.inf, ways.sum(0) + (k - mode) * np.log(odds))

    large = np.flatnonzero((mean >= 10) & (mean < 2.0**100))
    deviation = np.sqrt(mean[large] * (1 - p[large]))
    b = 1.15 + 2.53 * deviation
    a, scale = 0.0248 * b + 0.01 * p[large] - 0.0873, (2.83 + 5.1 / b) * deviation
    hat = [a, b, mean[large] + 0.5, 0.92 - 4.2 / b, scale]
    results[large] = _transformed_rejection(uniform, large, hat, log_mass)
    return np.where(flipped & (counts > 0), counts - results, results)
