import io

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import tensorbrook
from tensorbrook._src import protos


def written(tf, folder):
    (path,) = folder.iterdir()
    events = tf.compat.v1.train.summary_iterator(str(path))
    return [(event.step, value) for event in events for value in event.summary.value]


def steps(tf, folder):
    return [(step, value.tag) for step, value in written(tf, folder)]


def write_every_kind(tf):
    data = np.random.default_rng(0).uniform(-0.2, 1.2, (4, 3, 2, 3)).astype("float32")
    tf.summary.scalar("loss (train)", 2, 1, description="*mean*")
    with tf.name_scope("inner"):
        tf.summary.text("notes", [["a", "b"]], 2)
    for index, values in enumerate([data, [5, 5], np.zeros(0)]):
        tf.summary.histogram("weights", values, index, buckets=None if index else 7)
    tf.summary.image("pictures", data, 3)
    tf.summary.audio("sounds", data[..., 0], 8000, 4, max_outputs=2)
    tf.summary.write("raw", [1, 2], 5)


@pytest.mark.parametrize("traced", [False, True])
def test_events_are_tensorflows(oracle, tmp_path, traced):
    for tf in (tensorbrook, oracle):
        with tf.summary.create_file_writer(str(tmp_path / tf.__name__)).as_default():
            (tf.function(write_every_kind, autograph=False) if traced else write_every_kind)(tf)
    ours = written(oracle, tmp_path / "tensorbrook")
    theirs = written(tensorbrook, tmp_path / "tensorflow")
    for (step, value), (other_step, other) in zip(ours, theirs, strict=True):
        assert (step, value.tag) == (other_step, other.tag)
        assert value.metadata.SerializeToString() == other.metadata.SerializeToString()
        actual, expected = oracle.make_ndarray(value.tensor), oracle.make_ndarray(other.tensor)
        if value.tag == "pictures":
            actual, expected = (
                [*x[:2], *(Image.open(io.BytesIO(png)).tobytes() for png in x[2:])]
                for x in (actual, expected)
            )
            assert actual == expected
        elif actual.dtype == object:
            assert actual.tolist() == expected.tolist()
        else:
            np.testing.assert_allclose(actual, expected, rtol=1e-12, strict=True)


def test_tensorboard_reads_them(tmp_path):
    with tensorbrook.summary.create_file_writer(tmp_path).as_default():
        write_every_kind(tensorbrook)
    run = EventAccumulator(str(tmp_path)).Reload()
    assert set(run.ActivePlugins()) == {"scalars", "text", "histograms", "images", "audio"}
    assert tensorbrook.make_ndarray(run.Tensors("loss (train)")[0].tensor_proto) == 2


def test_conditions_and_steps_in_a_function(tf, tmp_path):
    writer, step = tf.summary.create_file_writer(str(tmp_path)), tf.Variable(0, dtype=tf.int64)

    @tf.function
    def train():
        with writer.as_default(step), tf.summary.record_if(lambda: step % 2 == 0):
            for _ in tf.range(1):
                tf.summary.scalar("x", 1.0)
        step.assign_add(1)

    for _ in range(5):
        train()
    assert [step for step, _ in written(tf, tmp_path)] == [0, 2, 4]
    assert tf.summary.experimental.get_step() is None


def test_when_nothing_is_written(tf, tmp_path):
    assert not tf.summary.scalar("x", 1.0) and not tf.summary.should_record_summaries()
    with tf.summary.create_noop_writer().as_default():
        assert not tf.summary.scalar("x", 1.0, 0)
    writer = tf.summary.create_file_writer(str(tmp_path), max_queue=0)
    with writer.as_default():
        with tf.summary.record_if(False):
            assert not tf.summary.scalar("x", 1.0, 0)
        with pytest.raises(ValueError):
            tf.summary.scalar("x", 1.0)
        with pytest.raises(ValueError):
            tf.summary.scalar("x", [1.0, 2.0], 0)
        raw = tf.compat.v1.Summary(value=[{"tag": "y", "simple_value": 1}]).SerializeToString()
        assert tf.summary.experimental.write_raw_pb(raw, 3)
        assert steps(tf, tmp_path) == [(3, "y")]
    writer.close()
    with pytest.raises(RuntimeError), writer.as_default():
        pass


def test_graph_mode_summaries(oracle, tmp_path):
    def run(tf):
        v1, folder = tf.compat.v1, tmp_path / tf.__name__
        with tf.Graph().as_default() as graph, v1.Session() as session:
            x = v1.placeholder(tf.float32, [None])
            v1.summary.scalar("the sum", tf.reduce_sum(x))
            v1.summary.histogram("x", x, family="inputs")
            with v1.summary.FileWriter(str(folder), graph) as writer:
                writer.add_summary(session.run(v1.summary.merge_all(), {x: [0, 1, 1, -3]}), 7)
        assert v1.gfile.Glob(str(folder / "events.*"))
        return [(step, value.SerializeToString()) for step, value in written(oracle, folder)]

    assert run(tensorbrook) == run(oracle)


def test_traced_graphs(tf, tmp_path):
    tf.summary.trace_on()
    tf.function(lambda x: tf.tanh(x))(tf.constant(1.0))
    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        tf.summary.trace_export("trace", 0)
        with pytest.raises(ValueError):
            tf.summary.trace_export("again", 0)
    ((_, value),) = written(tf, tmp_path)
    assert value.metadata.plugin_data.plugin_name == "graph_run_metadata_graph"
    graphs = protos.parse("RunMetadata", value.tensor.string_val[0]).function_graphs
    assert "Tanh" in [node.op for each in graphs for node in each.pre_optimization_graph.node]
