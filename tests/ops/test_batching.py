"""vectorized_map of every record, and of its gradient, against a Python loop."""

import numpy as np
import pytest

import tensorbrook as tb
from tests.ops.harness import RECORDS, assert_same
from tests.ops.test_records import arrays, leaves, tensors, with_gradients


def examples(array):
    """Two that are both valid: integers are often shapes or indices, and so are left alone."""
    return np.stack([array, array * array.dtype.type(0.75) if array.dtype.kind in "fc" else array])


def is_plain(result):
    return all(each is None or isinstance(each, tb.Tensor) for each in tb.nest.flatten(result))


@pytest.mark.parametrize("record", RECORDS, ids=lambda each: f"{each.family}:{each.name}")
def test_batched_matches_a_loop(record):
    """With all arrays varying, and with only the first or only the last."""
    for sample in record.samples[:2]:
        count, inputs = len(sample.arrays), tensors(tb, sample)
        function = with_gradients(record, sample)
        if not count or not is_plain(function(*inputs)):
            continue
        everything = tuple(range(count))
        choices = {everything, everything[:1], everything[-1:]}
        for varying in sorted(choices) if sample is record.samples[0] else [everything]:

            def of_rows(rows):
                given = dict(zip(varying, rows))
                return leaves(tb, function(*(given.get(i, x) for i, x in enumerate(inputs))))

            batches = [tb.constant(examples(sample.arrays[index])) for index in varying]
            columns = zip(*(arrays(tb, of_rows([x[row] for x in batches])) for row in range(2)))
            columns = list(columns)
            if any(a is not None and a.shape != b.shape for a, b in columns):
                continue
            expected = [None if pair[0] is None else np.stack(pair) for pair in columns]
            found = arrays(tb, tb.vectorized_map(of_rows, batches, warn=False))
            assert_same(found, expected, 2 * record.tolerance, (sample, varying))
