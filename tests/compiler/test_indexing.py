"""Simplified positions equal the arithmetic that they stand for."""

import itertools

import numpy as np
import pytest

from tensorbrook._src.compiler.cpu.indexing import Digit, Index, Loop


def evaluate(index, counters):
    def atom(each):
        if type(each) is Digit:
            whole = evaluate(each.of, counters)
            assert whole >= 0  # The generated code divides without sign.
            return whole // each.pitch % each.extent
        return counters[each]

    return index.offset + sum(atom(each) * factor for each, factor in index.terms)


@pytest.mark.parametrize("seed", range(5))
def test_digits_of_digits(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return int(rng.choice(options))

    for _ in range(100):
        loops = [Loop(number, pick(2, 3, 4, 6)) for number in range(3)]
        parts = [(Index.of(loop), pick(1, 2, 3, 4, 6, 12, 24, -1, -4)) for loop in loops]
        index = Index.combine(parts, pick(40, 48, 53))
        steps = [(pick(1, 2, 3, 4, 8, 12), pick(2, 4, 5, 6, 24, 100)) for _ in range(2)]
        simplified = index.digit(*steps[0]).digit(*steps[1])
        low, high = simplified.bounds()
        for values in itertools.product(*(range(loop.extent) for loop in loops)):
            counters = dict(zip(loops, values))
            expected = evaluate(index, counters)
            for pitch, extent in steps:
                expected = expected // pitch % extent
            assert low <= evaluate(simplified, counters) == expected <= high
