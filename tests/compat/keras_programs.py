"""Keras programs that run on either runtime. Each returns numbers to compare.

As a script, it runs the programs named after an output path, and pickles their results there.
"""

import pickle
import sys
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

PROGRAMS = {}
rng = np.random.default_rng(0)
ROWS = rng.normal(size=(22, 6)).astype("float32")
IMAGES = rng.normal(size=(22, 8, 8, 2)).astype("float32")
TOKENS = rng.integers(0, 9, (22, 5))
LABELS = rng.integers(0, 3, 22)


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def run(name):
    keras.utils.set_random_seed(0)
    return [np.asarray(each) for each in tf.nest.flatten(PROGRAMS[name]())]


def classifier(*body, optimizer="adam", **options):
    model = keras.Sequential([*body, layers.Dense(3, "softmax")])
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], **options)
    return model


def trained(model, x, **options):
    history = model.fit(x, LABELS, batch_size=8, epochs=2, shuffle=False, verbose=0, **options)
    return history.history, model.predict(x, batch_size=8, verbose=0)


@program
def dense():
    model = classifier(layers.Dense(8, "relu"), layers.Dropout(0.3))
    options = {"class_weight": {0: 1.0, 1: 2.0, 2: 0.5}, "validation_split": 0.25}
    return trained(model, ROWS, **options), model.evaluate(ROWS, LABELS, verbose=0)


@program
def convolutional():
    body = layers.Conv2D(4, 3, use_bias=False), layers.BatchNormalization(), layers.MaxPooling2D()
    optimizer = tf.optimizers.SGD(0.05, momentum=0.9, clipnorm=1.0)
    return trained(classifier(*body, layers.Flatten(), optimizer=optimizer), IMAGES)


@program
def recurrent():
    return trained(classifier(layers.Embedding(9, 4, mask_zero=True), layers.LSTM(4)), TOKENS)


@program
def attention():
    tokens = keras.Input((5,), dtype="int32")
    x = layers.Embedding(9, 4)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 2)(x, x, use_causal_mask=True))
    body = keras.Model(tokens, layers.GlobalAveragePooling1D()(x))
    return trained(classifier(body, optimizer="sgd"), TOKENS)


@program
def other_inputs():
    model = classifier(steps_per_execution=2)
    dataset = tf.data.Dataset.from_tensor_slices((ROWS, LABELS)).batch(8)
    batches = ((ROWS[i : i + 8], LABELS[i : i + 8]) for i in (0, 8, 16))
    history = model.fit(dataset, epochs=2, shuffle=False, verbose=0).history
    return history, model.evaluate(batches, verbose=0), model.predict(tf.constant(ROWS), verbose=0)


@program
def custom_step():
    class Halve(layers.Layer):
        def call(self, x):
            return tf.reshape(x, [tf.shape(x)[0], 2, 3])[:, 0] / 2

    class Regression(keras.Model):
        def train_step(self, data):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.losses.mse(tf.one_hot(data[1], 3), self(data[0])))
            self.optimizer.apply(tape.gradient(loss, self.weights), self.weights)
            return {"error": loss}

    x = keras.Input((6,))
    model = Regression(x, layers.Dense(3)(Halve()(x)))
    model.compile(tf.optimizers.AdamW(0.01, use_ema=True))
    return trained(model, ROWS, callbacks=[keras.callbacks.ReduceLROnPlateau("error", mode="min")])


@program
def text():
    lines = ["The cat sat.", "A dog, a cat", "dog"]
    vectorize = layers.TextVectorization(output_sequence_length=4)
    vectorize.adapt(lines)
    dataset = tf.data.Dataset.from_tensor_slices(lines).batch(2).map(vectorize)
    return list(dataset), layers.StringLookup(vocabulary=["a", "b"])(["b", "z"])


@program
def saved():
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        model = classifier(keras.Input((6,)))
    model.train_on_batch(ROWS, LABELS)
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.keras")
        return keras.models.load_model(f"{folder}/model.keras")(ROWS)


@program
def private_functions():
    ops, block = keras.ops, np.ones((2, 3), "float32")
    sparse = tf.sparse.from_dense(np.maximum(ROWS[:6], 0))
    return (
        [ops.slice_update(tf.constant(ROWS), start, block) for start in ([1, 2], [21, -1])],
        ops.select([ROWS > 1, ROWS > 0], [ROWS, -ROWS], 7),
        tf.sparse.to_dense(pickle.loads(pickle.dumps(ops.matmul(sparse, sparse)))),
    )


if __name__ == "__main__":
    with open(sys.argv[1], "wb") as file:
        pickle.dump({name: run(name) for name in sys.argv[2:] or PROGRAMS}, file)
