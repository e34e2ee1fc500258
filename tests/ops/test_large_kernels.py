"""The algorithms that kernels keep for large inputs, which the records' samples never reach."""

import numpy as np
import pytest

import tensorbrook as tb
from tensorbrook._src.core.op import NATIVE_FROM
from tensorbrook._src.runtime import eager_kernels


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def agree(oracle):
    def check(function, tolerance=0):
        ours, theirs = (tf.nest.flatten(function(tf), True) for tf in (tb, oracle))
        for got, wanted in zip(ours, theirs, strict=True):
            got, wanted = np.asarray(got), np.asarray(wanted)
            if tolerance:
                np.testing.assert_allclose(got, wanted, tolerance, tolerance, strict=True)
            else:
                np.testing.assert_array_equal(got, wanted, strict=True)

    return check


@pytest.mark.parametrize("most", [0, 3, 70, 1000])
@pytest.mark.parametrize("limit", [0.0, 0.3, 0.8])
def test_suppression_over_several_groups(agree, rng, most, limit):
    corners = rng.random((600, 2), np.float32)
    boxes = np.concatenate([corners, corners + rng.normal(0, 0.15, (600, 2)).astype("f")], 1)
    boxes[::50, 2:] = boxes[::50, :2]
    scores = rng.integers(0, 100, 600).astype("f")
    agree(lambda tf: tf.image.non_max_suppression(boxes, scores, most, limit, 5.0))


def scattered_boxes(rng, *shape):
    corners = rng.random((*shape, 2), np.float32)
    return np.concatenate([corners, corners + rng.random((*shape, 2), np.float32) * 0.3], -1)


@pytest.mark.parametrize("most", [1, 10, 60])
@pytest.mark.parametrize(("limit", "sigma"), [(0.02, 0.0), (0.5, 0.0), (1.0, 0.05), (1.0, 0.5)])
def test_suppression_among_many_candidates(agree, rng, most, limit, sigma):
    boxes, scores = scattered_boxes(rng, 6000), rng.random(6000, np.float32)
    arguments = boxes, scores, most, limit, 0.01, sigma
    agree(lambda tf: tf.image.non_max_suppression_with_scores(*arguments), 1e-5)


@pytest.mark.parametrize("box_sets", [1, 7])
@pytest.mark.parametrize(("per_class", "size"), [(1, 20), (5, 12), (100, 100)])
@pytest.mark.parametrize("limit", [0.02, 0.5])
def test_combined_suppression_among_many_candidates(agree, rng, box_sets, per_class, size, limit):
    boxes = scattered_boxes(rng, 2, 900, box_sets)
    scores = rng.permutation(2 * 900 * 7).reshape(2, 900, 7).astype("f")
    arguments = boxes, scores, per_class, size, limit, 50.0
    agree(lambda tf: tf.image.combined_non_max_suppression(*arguments))


@pytest.mark.parametrize("width", [1, 4, 50])
def test_ctc_decoders_on_long_inputs(agree, rng, width):
    logits, lengths = rng.normal(0, 3, (40, 6, 8)).astype("f"), [40, 0, 1, 17, 33, 40]
    agree(lambda tf: tf.nn.ctc_greedy_decoder(logits, lengths, width > 1), 1e-5)
    agree(lambda tf: tf.nn.ctc_beam_search_decoder(logits, lengths, width), 1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int32", "uint32", "int8"])
@pytest.mark.parametrize("shape", [(1, 5000), (7, 300), (90, 20)])
@pytest.mark.parametrize("distinct", [1, 6, 4000])
def test_top_k_is_a_stable_sort(rng, dtype, shape, distinct):
    x = (rng.integers(0, distinct, shape) - distinct // 2).astype(dtype)
    if x.dtype.kind == "f":
        odd = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 0.0]
        x.ravel()[rng.integers(0, x.size, 18)] = odd * 3
    order = shape[1] - 1 - x[:, ::-1].argsort(kind="stable")[:, ::-1]
    for k in (2, 9, shape[1] // 3, shape[1]):
        values, indices = tb.math.top_k(x, k)
        np.testing.assert_array_equal(indices, order[:, :k])
        np.testing.assert_array_equal(values, np.take_along_axis(x, order[:, :k], 1))


@pytest.mark.parametrize("count", [40, 3000])
def test_unique(agree, rng, count):
    numbers = rng.integers(-count // 4, count // 4, count)
    floats = np.where(numbers % 9 == 1, np.nan, numbers).astype("f")
    for x in (numbers, floats, numbers.astype("S").astype(object)):
        agree(lambda tf, x=x: tf.unique_with_counts(x))


@pytest.mark.parametrize("kind", ["add", "sub", "mul", "div", "min", "max"])
def test_scatters_keep_the_order_of_updates(rng, kind):
    ids = rng.zipf(1.3, 900) % 300
    start, updates = (1 + rng.random((rows, 48), np.float32) / 9 for rows in (300, 900))
    variable = tb.Variable(start)
    getattr(variable, f"scatter_{kind}")(tb.IndexedSlices(tb.constant(updates), ids))
    names = {"sub": "subtract", "mul": "multiply", "div": "divide", "min": "minimum"}
    getattr(np, {**names, "max": "maximum"}.get(kind, kind)).at(start, ids, updates)
    np.testing.assert_array_equal(variable, start)


@pytest.mark.parametrize("kind", ["sum", "mean", "max", "min"])
def test_segments_of_wide_rows(agree, rng, kind):
    ids, rows = rng.zipf(1.3, 900) % 300, rng.normal(size=(900, 6, 8)).astype("f")
    agree(lambda tf: getattr(tf.math, f"unsorted_segment_{kind}")(rows, ids - 2, 300), 1e-5)
    agree(lambda tf: getattr(tf.math, f"segment_{kind}")(rows, np.sort(ids)), 1e-5)


@pytest.mark.parametrize("axes", [-1, 0, [1, 2], [0, 1, 2], [0, 2], [-1, 2], [], [0, 1, 2, 3]])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions_with_short_rows(agree, rng, axes, keepdims):
    x = rng.normal(size=(2, 37, 41, 3)).astype("f")
    for name in ("reduce_sum", "reduce_mean", "reduce_max"):
        agree(lambda tf, name=name: getattr(tf, name)(x, axes, keepdims), 1e-3)
    agree(lambda tf: tf.reduce_any(x > 2, axes, keepdims))
    agree(lambda tf: tf.reduce_sum((x * 50).astype(np.int8), axes, keepdims))


def test_an_axis_is_reduced_only_once():
    with pytest.raises(tb.errors.InvalidArgumentError, match="twice"):
        tb.reduce_sum(tb.ones([5000, 3]), [1, -1])


def test_where(agree, rng):
    x, mask = rng.normal(size=(5, 40, 30)).astype("f"), rng.random((5, 40, 30)) < 0.5
    x[0, 0, :3] = np.nan, np.inf, -0.0
    agree(lambda tf: [tf.where(mask, x, 2.0), tf.where(mask, 1, 7), tf.where(mask, x[0, 0], x)])
    agree(lambda tf: [tf.where(mask), tf.where(np.where(mask, x, 0))])


@pytest.mark.parametrize("largest", [100, 2**20, 2**31])
def test_products_of_integers_wrap_around(agree, rng, largest):
    x = rng.integers(-largest, largest, (40, 40)).astype(np.int32)
    agree(lambda tf: tf.matmul(x, x))


def test_edit_distances_of_long_sequences(agree, rng):
    pair = [[rng.integers(0, 3, rng.integers(0, 150)).tolist() for _ in range(30)] for _ in "ab"]
    agree(lambda tf: tf.edit_distance(*[tf.ragged.constant(x).to_sparse() for x in pair], False))


def test_many_strings_are_hashed_together(agree, rng):
    texts = np.array([rng.bytes(size % 200) for size in [*range(600), *range(20)] * 6], object)
    agree(lambda tf: tf.strings.to_hash_bucket_fast(texts.reshape(2, -1), 2**40 + 1))
    agree(lambda tf: [tf.fingerprint(texts), tf.fingerprint(texts.reshape(-1, 2))])
    agree(lambda tf: tf.strings.to_hash_bucket_fast([""] * 300, 7))


@pytest.mark.parametrize("name", ["math.tanh", "math.erf", "nn.elu", "nn.softmax"])
def test_slow_kernels_turn_native_on_large_tensors(agree, rng, monkeypatch, name):
    monkeypatch.setattr(eager_kernels, "_runners", {})
    monkeypatch.setattr(eager_kernels, "_compiled", {})
    module, _, function = name.partition(".")
    x = rng.normal(size=(NATIVE_FROM * 4, 8)).astype("f")
    getattr(getattr(tb, module), function)(x[:9])
    assert not eager_kernels._runners
    for _ in range(13):
        agree(lambda tf: getattr(getattr(tf, module), function)(x)[::99], 1e-5)
    assert eager_kernels._compiled


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_thin_products_turn_native(agree, rng, monkeypatch, batch, dtype):
    monkeypatch.setattr(eager_kernels, "_compiled", {})
    a, b = (rng.normal(size=(*batch, rows, 19)).astype(dtype) for rows in (1001, 1203))
    a[..., 0, 0], b[..., 0, 0] = np.inf, 0
    for _ in range(7):
        agree(lambda tf: tf.matmul(a, b, transpose_b=True)[..., ::100, :], 1e-5)
    assert eager_kernels._compiled


def test_blas_keeps_views_and_products_with_only_long_sides(monkeypatch):
    monkeypatch.setattr(eager_kernels, "_runners", {})
    square, thin = tb.ones([512, 512]), tb.ones([512, 40])
    assert (square @ square)[0, 0] == (tb.transpose(thin) @ square)[0, 0] == 512
    assert not eager_kernels._runners


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_arithmetic_on_halves_turns_native(agree, rng, monkeypatch, dtype):
    monkeypatch.setattr(eager_kernels, "_runners", {})
    monkeypatch.setattr(eager_kernels, "_compiled", {})
    wide = rng.normal(size=NATIVE_FROM * 64).astype("f")

    def results(tf):
        x = tf.cast(wide, dtype)
        return tf.cast(tf.abs(3 - x * x)[::999], "float32")

    for _ in range(8):
        agree(results)
    assert {key[0].name for key in eager_kernels._compiled} == {"Cast", "Mul", "Sub", "Abs"}


@pytest.mark.parametrize("length", [64, 96, 128])
def test_transforms_of_many_rows(agree, rng, length):
    x = rng.normal(size=(3, 20, 96)).astype("f")
    z = (x + 1j * x[::-1]).astype("F")
    agree(lambda tf: [tf.signal.rfft(x, [length]), tf.signal.rfft2d(x, [24, length])], 1e-4)
    agree(lambda tf: tf.signal.irfft(tf.signal.rfft(x), [length]), 1e-4)
    agree(lambda tf: tf.signal.fft2d(tf.transpose(z[..., :length], [2, 0, 1])), 1e-4)


def test_hot_eager_code_is_only_for_its_own_attrs(rng):
    x = rng.normal(size=NATIVE_FROM * 64).astype("f")
    for alpha in [0.5] * 8 + [0.25, 0.5]:
        np.testing.assert_array_equal(
            tb.nn.leaky_relu(x, alpha)[:99], np.maximum(x, x * alpha)[:99]
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_inverse_error_functions_reach_the_tails(rng, dtype):
    special = pytest.importorskip("scipy.special")
    limits = np.finfo(dtype)
    tails = np.geomspace(limits.tiny, 0.5, 3000).astype(dtype)
    x = np.concatenate([tails, 1 - tails, -tails, [0, 1, -1, 2, np.nan]], dtype=dtype)
    for name in ("erfinv", "ndtri"):
        function, wanted = getattr(tb.math, name), getattr(special, name)(x.astype(float))
        for run in (function, tb.function(function, jit_compile=True)):
            np.testing.assert_allclose(run(x), wanted, 60 * limits.eps, 4 * limits.tiny)
