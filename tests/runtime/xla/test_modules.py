"""Functions that were converted from JAX run and train."""

import importlib

import numpy as np
import pytest

import tensorbrook as tf

jax = pytest.importorskip("jax")


def layer(x, w):
    return jax.numpy.tanh(x @ w).mean(0), w.argmax(1)


@pytest.fixture(scope="module")
def saved(oracle, tmp_path_factory):
    converted = importlib.import_module("jax.experimental.jax2tf").convert(
        layer, polymorphic_shapes=["b, 3", None], native_serialization_platforms=["tpu", "cpu"]
    )
    model, folder = oracle.Module(), str(tmp_path_factory.mktemp("jax"))
    model.w = oracle.Variable([[1.0, 0.5], [-0.5, 0.25], [0.0, 1.0]])
    signature = [oracle.TensorSpec([None, 3])]
    model.apply = oracle.function(lambda x: converted(x, model.w), signature, autograph=False)
    oracle.saved_model.save(model, folder)
    return folder


@pytest.mark.parametrize("rows", [1, 5])
def test_a_saved_model_gives_tensorflows_results_and_gradients(oracle, saved, rows):
    x = np.random.default_rng(rows).normal(size=(rows, 3)).astype(np.float32)

    def run(tf):
        model = tf.saved_model.load(saved)
        with tf.GradientTape() as tape:
            results = model.apply(x)
            loss = tf.reduce_sum(results[0] ** 2)
        return *results, tape.gradient(loss, model.w)

    for ours, theirs in zip(run(tf), run(oracle), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-6)


def test_tensorflow_runs_a_model_that_was_saved_again(oracle, saved, tmp_path):
    model, x = tf.saved_model.load(saved), np.eye(3, dtype=np.float32)
    tf.saved_model.save(model, tmp_path)
    again = oracle.saved_model.load(str(tmp_path))
    np.testing.assert_allclose(again.apply(x)[0], model.apply(x)[0], 1e-5)


def call(*args, function=lambda x: x[::2] + x[1::2], platforms=("cpu",), **changes):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2 * n"), np.float32)
    exported = jax.export.export(jax.jit(function), platforms=platforms)(shape)
    attrs = {
        "version": exported.calling_convention_version,
        "module": bytes(exported.mlir_module_serialized),
        "platforms": [each.upper() for each in platforms],
        "Tout": [tf.float32],
        "Sout": [[None]],
    }
    return tf.raw_ops.XlaCallModule(args=list(map(tf.constant, args)), **attrs | changes)


def test_sizes_are_worked_out_from_the_arguments():
    assert call([1.0, 2.0, 3.0, 4.0])[0].numpy().tolist() == [3, 7]


def test_a_module_may_call_lapack():
    def root(x):
        return jax.numpy.linalg.cholesky(jax.numpy.diag(x[:2])).sum(0)

    assert call([4.0, 9.0], function=root)[0].numpy().tolist() == [2, 3]


@pytest.mark.parametrize(
    ("args", "changes", "error"),
    [
        ([[1.0, 2.0, 3.0]], {}, tf.errors.InvalidArgumentError),
        ([[[1.0, 2.0]]], {}, tf.errors.InvalidArgumentError),
        ([[1, 2]], {}, tf.errors.InvalidArgumentError),
        ([[1.0, 2.0]] * 2, {}, tf.errors.InvalidArgumentError),
        ([[1.0, 2.0]], {"module": b"\xff junk"}, tf.errors.InvalidArgumentError),
        ([[1.0, 2.0]], {"Tout": [tf.int32]}, tf.errors.InvalidArgumentError),
        ([[1.0, 2.0]], {"version": 4}, tf.errors.UnimplementedError),
        ([[1.0, 2.0]], {"platforms": ["tpu"]}, tf.errors.NotFoundError),
    ],
)
def test_a_call_that_does_not_fit_is_refused(args, changes, error):
    with pytest.raises(error, match="XlaCallModule"):
        call(*args, **changes)
