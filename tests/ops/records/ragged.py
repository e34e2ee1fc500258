from tests.ops.harness import Record, Sample

Record(
    "ragged.constant",
    [
        Sample([[1, 2], [], [3]]),
        Sample([[[1.5, 2]], []], ragged_rank=1),
        Sample([[[1, 2]], [[3, 4], [5, 6]]], inner_shape=(2,), dtype="float64"),
        Sample([["a"], []], row_splits_dtype="int32"),
        Sample([[[]], []]),
        Sample([], ragged_rank=2),
        Sample([]),
        Sample([1, 2]),
        Sample(1),
    ],
    [
        Sample([1, [2]]),
        Sample([[1], [2]], ragged_rank=2),
        Sample([[[1], [2, 3]]], ragged_rank=1),
        Sample([[1], ["a"]]),
    ],
    compiled=False,
)
