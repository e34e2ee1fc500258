"""The names of tf.compat.v1 that TensorFlow 1 programs use, against TensorFlow."""

import subprocess
import sys

import numpy as np
import pytest

import tensorbrook

X = np.arange(96, dtype=np.float32).reshape(2, 4, 4, 3) % 7
M = X[0, :, :, 0]
WORDS = ["a b,c", "", " d  e"]
ONES = np.ones((2, 2, 3, 1), np.float32)
CALLS = [
    lambda v1: v1.bincount([1, 1, 3], None, 5),
    lambda v1: v1.confusion_matrix([0, 1], [1, 1], 3, v1.float32, "name", [2.0, 3.0]),
    lambda v1: v1.count_nonzero(M, reduction_indices=1, keep_dims=True),
    lambda v1: v1.reduce_logsumexp(M, reduction_indices=0),
    lambda v1: v1.norm(M, axis=1, keep_dims=True),
    lambda v1: v1.reverse_sequence(M, [1, 2, 3, 4], seq_dim=1, batch_dim=0),
    lambda v1: v1.random_poisson([1.0, 5.0], [3], seed=1),
    lambda v1: v1.verify_tensor_all_finite(M, "finite"),
    lambda v1: v1.sparse_add(v1.sparse.eye(4), v1.constant(M)),
    lambda v1: v1.sparse_reduce_sum(v1.sparse.eye(2), reduction_axes=0),
    lambda v1: v1.decode_csv(["1,?"], [[0], [7]], ",", True, "name", "?"),
    lambda v1: v1.decode_raw(bytes=b"ab", out_type=v1.uint8),
    lambda v1: [v1.strings.length(WORDS), v1.substr(WORDS[0], 1, 2, "name")],
    lambda v1: v1.reduce_join(WORDS, 0, True, "-"),
    lambda v1: [v1.string_to_number("1.5"), v1.string_to_hash_bucket(WORDS, 9)],
    lambda v1: v1.image.crop_and_resize(X, [[0, 0, 1, 1]], box_ind=[1], crop_size=[2, 3]),
    lambda v1: v1.extract_image_patches(X, [1, 2, 2, 1], [1, 2, 2, 1], [1] * 4, "SAME"),
    lambda v1: v1.depth_to_space(v1.space_to_depth(X, 2, "name") + 1, 2),
    lambda v1: v1.nn.conv1d(X[0], ONES[0], 1, "SAME", True),
    lambda v1: v1.nn.conv3d(X[None], ONES[None], [1] * 5, "VALID"),
    lambda v1: v1.nn.depthwise_conv2d(X, ONES, [1] * 4, "SAME", [2, 2]),
    lambda v1: v1.nn.separable_conv2d(X, ONES, ONES[:1, :1], [1] * 4, "SAME", rate=[2, 2]),
    lambda v1: v1.nn.pool(X, [2, 2], "AVG", "VALID", strides=[2, 2]),
    lambda v1: list(v1.nn.max_pool_with_argmax(X, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")),
    lambda v1: v1.nn.crelu(M - 3, "name", 0),
    lambda v1: v1.nn.weighted_cross_entropy_with_logits(targets=M / 7, logits=M, pos_weight=2.0),
    lambda v1: v1.nn.weighted_moments(M, [0], M + 1, keep_dims=True),
    lambda v1: v1.nn.xw_plus_b(M, M, M[0]),
    lambda v1: v1.losses.hinge_loss(M > 3, M / 3 - 1),
    lambda v1: [v1.div([-7, 7], 2), v1.div(7.0, 2), v1.floor_div(7.0, 2.0)],
    lambda v1: v1.batch_gather(M, [[0], [1], [3], [2]]),
    lambda v1: list(v1.setdiff1d([1, 2, 3], [2], v1.int64)),
    lambda v1: v1.sparse_to_dense([[0, 1]], [2, 2], 1.5),
    lambda v1: [v1.string_split(WORDS), v1.string_split(WORDS, ", ", False)],
    lambda v1: v1.string_split(WORDS, delimiter="", result_type="RaggedTensor"),
    lambda v1: [v1.strings.split(WORDS), v1.strings.split("a,b", ","), v1.strings.split([WORDS])],
    lambda v1: [v1.image.resize_images(X[0], [3, 7], m, m % 2 == 0) for m in range(4)],
    lambda v1: v1.image.resize(X.astype(np.uint8), [4, 4]),
    lambda v1: v1.image.resize_bicubic(X, [5, 6], half_pixel_centers=True),
    lambda v1: v1.glorot_normal_initializer(1)([3, 2, 4]),
    lambda v1: [v1.glorot_uniform_initializer(1)(shape) for shape in ([], [5], [2, 3])],
    lambda v1: [v1.initializers.he_normal(1)([3, 2]), v1.initializers.lecun_uniform(1)([3, 2])],
    lambda v1: v1.variance_scaling_initializer(3.0, "fan_out", "untruncated_normal", 1)([3, 2]),
    lambda v1: [v1.orthogonal_initializer(2.0, 1)(shape) for shape in ([2, 5], [2, 3, 2])],
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__code__.co_firstlineno)
def test_older_functions(oracle, call, request):
    def results(tf):
        tf.random.set_seed(3)
        request.addfinalizer(lambda: tf.random.set_seed(None))
        return [x.numpy() for x in tf.nest.flatten(call(tf.compat.v1), expand_composites=True)]

    for ours, theirs in zip(results(tensorbrook), results(oracle), strict=True):
        if np.asarray(theirs).dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.fixture
def v1(tf):
    with tf.Graph().as_default():
        yield tf.compat.v1


@pytest.fixture
def session(v1):
    with v1.Session() as session:
        yield session


def drained(v1, session, element, feeds=None):
    found = []
    with pytest.raises(v1.errors.OutOfRangeError):
        while len(found) < 99:
            found.append(np.asarray(session.run(element, feeds)).tolist())
    return found


def test_one_shot_iterators(v1, session):
    dataset = v1.data.Dataset.from_tensor_slices(v1.range(5)).map(lambda x: x * 2)
    dataset = dataset.batch(2)
    assert (dataset.output_types, dataset.output_shapes.as_list()) == (v1.int32, [None])
    element = dataset.make_one_shot_iterator().get_next()
    assert drained(v1, session, element) == [[0, 2], [4, 6], [8]]
    with v1.Session() as another:
        assert another.run(element + 1).tolist() == [1, 3]
    for stateful in (v1.placeholder(v1.int64, []), v1.Variable(np.int64(1))):
        with pytest.raises(ValueError):
            v1.data.make_one_shot_iterator(v1.data.Dataset.range(stateful))


def test_initializable_iterators(tf, v1, session):
    count = v1.placeholder(v1.int64, [])
    iterator = v1.data.make_initializable_iterator(tf.data.Dataset.range(count))
    element = iterator.get_next()
    with pytest.raises(v1.errors.FailedPreconditionError):
        session.run(element)
    for wanted in (2, 3):
        session.run(iterator.initializer, {count: wanted})
        assert drained(v1, session, element) == list(range(wanted))


def test_the_oldest_iterator_op(tf, v1, session):
    element = {"output_types": [v1.int64], "output_shapes": [[]]}
    iterator = tf.raw_ops.Iterator(shared_name="", container="", **element)
    dataset = tf.data.experimental.to_variant(tf.data.Dataset.range(3))
    session.run(tf.raw_ops.MakeIterator(dataset=dataset, iterator=iterator))
    (value,) = tf.raw_ops.IteratorGetNext(iterator=iterator, **element)
    assert drained(v1, session, value) == [0, 1, 2]


def test_iterators_that_switch_datasets(v1, session, tmp_path):
    (tmp_path / "lines").write_text("7\n8\n")
    lines = v1.data.TextLineDataset(str(tmp_path / "lines"))
    datasets = [v1.data.Dataset.range(2), lines.map(lambda x: v1.string_to_number(x, v1.int64))]
    shared = v1.data.Iterator.from_structure(v1.int64, [])
    handle = v1.placeholder(v1.string, [])
    fed = v1.data.Iterator.from_string_handle(handle, v1.int64).get_next()
    for dataset, expected in zip(datasets, ([0, 1], [7, 8])):
        session.run(shared.make_initializer(dataset))
        assert drained(v1, session, shared.get_next()) == expected
        own = session.run(dataset.make_one_shot_iterator().string_handle())
        assert drained(v1, session, fed, {handle: own}) == expected
    with pytest.raises(TypeError):
        shared.make_initializer(lines)
    with pytest.raises(v1.errors.InvalidArgumentError):
        session.run(fed, {handle: "nonsense"})


def test_iterators_work_eagerly(tf):
    assert tf.compat.v1.data.Dataset.range(4, 6).make_one_shot_iterator().get_next() == 4


def test_metrics_add_up_batches(v1, session):
    labels, guesses = v1.placeholder(v1.float32, [None]), v1.placeholder(v1.float32, [None, 1])
    expected = {
        "accuracy": 0.25,
        "precision": 1 / 3,
        "recall": 0.5,
        "mean_absolute_error": 0.75,
        "root_mean_squared_error": 0.75**0.5,
        "true_negatives": 0,
        "false_positives": 4,
    }
    metrics = [getattr(v1.metrics, name)(labels, guesses, 2.0) for name in expected]
    metrics.append(v1.metrics.mean(labels, [1, 3], updates_collections=["updates"]))
    values, updates = zip(*metrics)
    session.run(v1.local_variables_initializer())
    assert not any(session.run(values))
    session.run(updates, {labels: [1, 0], guesses: [[1], [1]]})
    last = session.run(updates, {labels: [0, 1], guesses: [[1], [0]]})
    np.testing.assert_allclose([last, session.run(values)], [[*expected.values(), 0.5]] * 2)
    assert len(v1.get_collection("updates")) == 1
    names = [each.name for each in v1.local_variables()[:3]]
    assert names == ["accuracy/total:0", "accuracy/count:0", "precision/true_positives/count:0"]
    assert not v1.global_variables()


def test_assertions_show_their_data(v1, session):
    x = v1.placeholder(v1.int32)
    checks = [
        v1.assert_less(x, 3, [v1.constant(4242)], message="late"),
        v1.assert_rank(x, 1, [v1.constant(4242)]),
        v1.assert_negative(x, data=["4242"]),
    ]
    session.run(checks, {x: [-1]})
    for check in checks:
        with pytest.raises(v1.errors.InvalidArgumentError, match="4242"):
            session.run(check, {x: 3})
    session.run(v1.assert_equal(1, 1))


def test_templates_scatters_and_adadelta(v1, session):
    def weights(start):
        return v1.get_variable("w", initializer=start)

    template = v1.make_template("layer", weights, start=[1.0, 2.0, 3.0])
    w = template()
    assert template() is w
    assert v1.make_template("layer", weights)([0.0]).name == "layer_1/w:0"
    step = v1.train.AdadeltaOptimizer(1.0, epsilon=0.01).minimize(v1.reduce_sum(w * w))
    session.run(v1.initialize_all_variables())
    assert session.run(v1.scatter_add(w, [0, 0], [1.0, 2.0])).tolist() == [4, 2, 3]
    assert session.run(v1.scatter_nd_update(w, [[2]], [0.0])).tolist() == [4, 2, 0]
    session.run(step)
    np.testing.assert_allclose(session.run(w), [3.553483, 1.555556, 0], rtol=1e-5)


def test_print_passes_its_input_on(v1, session, capfd):
    assert session.run(v1.Print(v1.constant(1), [v1.constant(4242)], "seen: ")) == 1
    assert "seen: [4242]" in capfd.readouterr().err


def test_flags_and_app():
    pytest.importorskip("absl")
    program = """if True:
        import tensorbrook.compat.v1 as tf
        tf.app.flags.DEFINE_integer("steps", 1, "")
        early = tf.flags.FLAGS.steps
        def main(rest): print(early, tf.flags.FLAGS.steps, rest[1:]); return 3
        tf.app.run()"""
    command = [sys.executable, "-c", program, "--steps=5", "--other"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout) == (3, "5 5 ['--other']\n")
