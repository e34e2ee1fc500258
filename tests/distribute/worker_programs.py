"""What the workers of test_workers.py run: `python worker_programs.py NAME ARGUMENTS...`."""

import contextlib
import gzip
import os
import signal
import sys
import time

import numpy as np
import pytest

import tensorbrook as tf
from tensorbrook._src.distribute.workers import liveness

BATCH, STEPS = 64, 30


def collectives(folder):
    """A chief and two workers."""
    options = tf.distribute.experimental.CommunicationOptions(bytes_per_pack=4000)
    strategy = tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)
    own = strategy.experimental_distribute_values_from_function(
        lambda c: c.replica_id_in_sync_group
    )
    (own,) = strategy.experimental_local_results(own)
    task = strategy.cluster_resolver
    assert own == (0 if task.task_type == "chief" else 1 + task.task_id)
    assert strategy.num_replicas_in_sync == 3
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        policies = []
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                policies.append(os.sched_getscheduler(int(thread)))
        assert policies.count(os.SCHED_BATCH) == 1  # Gloo's, and no other.

    for size in (0, 3, 700):
        kinds = (tf.float32, tf.int64, tf.bfloat16, tf.complex128, tf.float32, tf.uint8)
        parts = [tf.cast(tf.fill([size, 1], own + 1), kind) for kind in kinds]
        for kind, total in zip(kinds, tf.function(strategy.reduce)("SUM", parts, None)):
            assert total.dtype == kind and total.numpy().tolist() == [[6]] * size
    assert strategy.gather(tf.fill([1, own], own), 1).numpy().tolist() == [[1, 2, 2]]
    assert strategy.reduce("MEAN", tf.fill([own], float(own)), 0) == np.float32(5 / 3)

    with strategy.scope():
        table, flag = tf.Variable(tf.fill([100, 2], own + 1.0)), tf.Variable(own == 0)
        first = tf.Variable(0, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)
        seen = tf.Variable(
            0,
            aggregation=tf.VariableAggregation.SUM,
            synchronization=tf.VariableSynchronization.ON_READ,
        )
    assert (table.numpy() == 1).all() and flag

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            rows = tf.gather(table, tf.range(own + 1))
        first.assign(own + 7), seen.assign_add(own)
        return tf.distribute.get_replica_context().all_reduce("SUM", tape.gradient(rows, table))

    assert tf.convert_to_tensor(strategy.run(step))[:4, 0].numpy().tolist() == [3, 2, 1, 0]
    assert (first.numpy(), seen.numpy()) == (7, 3)

    def steps(dataset):
        distributed = strategy.experimental_distribute_dataset(dataset)
        return [each.values[0].numpy().tolist() for each in distributed]

    assert (
        steps(tf.data.Dataset.range(8).batch(6))
        == [[[0, 1], [6]], [[2, 3], [7]], [[4, 5], []]][own]
    )
    paths = [f"{folder}/{number}.txt" for number in range(3)]
    names = tf.data.Dataset.list_files(paths, seed=own)
    for lines in (tf.data.TextLineDataset(paths), names.interleave(tf.data.TextLineDataset)):
        numbers = lines.map(lambda line: tf.strings.to_number(line, tf.int32)).batch(3)
        assert steps(numbers) == [[[0], [], []], [[1], [1], []], [[2], [2], [2]]][own]

    with pytest.raises(tf.errors.InvalidArgumentError, match="another collective"):
        strategy.reduce("SUM", tf.ones([1000 + own]), None)
    assert strategy.reduce("SUM", tf.ones([]), None) == 3

    if (child := os.fork()) == 0:
        try:
            strategy.reduce("SUM", tf.ones([]), None)
        except tf.errors.FailedPreconditionError:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

    # The chief is late for good. One worker gives up, and the test interrupts the other.
    if own == 1:
        hurried = tf.distribute.experimental.CommunicationOptions(timeout_seconds=0.2)
        with pytest.raises(tf.errors.DeadlineExceededError):
            strategy.extended.reduce_to("SUM", tf.ones([]), "CPU:0", hurried)
        with pytest.raises(tf.errors.UnavailableError, match="out of step"):
            strategy.reduce("SUM", tf.ones([]), None)
    print("ready", flush=True)
    if own == 2:
        strategy.reduce("SUM", tf.ones([]), None)
    sys.stdin.read()


def _digits(source):
    if source == "synthetic":
        random = np.random.default_rng(0)
        labels = random.integers(0, 10, BATCH * STEPS)
        images = random.random((10, 784))[labels] / 2 + random.random((len(labels), 784)) / 2
    else:
        with gzip.open(source) as file:
            rows = np.random.default_rng(0).permutation(np.loadtxt(file, delimiter=","))
        images, labels = rows[:, :-1] / 255, rows[:, -1].astype(np.int64)
    return tf.data.Dataset.from_tensor_slices((images.astype(np.float32), labels))


def digits(folder, source="synthetic", last_step=None, strategy=None):
    """Trains with momentum from the latest checkpoint, and is killed after `last_step`."""
    strategy = strategy or tf.distribute.MultiWorkerMirroredStrategy()
    own = getattr(strategy.cluster_resolver, "task_id", None) or 0
    random = np.random.default_rng(own)  # Only the first worker's initial values may count.
    with strategy.scope():
        shapes = (784, 64), (64,), (64, 10), (10,)
        weights = [tf.Variable(random.normal(0, 0.05, x).astype(np.float32)) for x in shapes]
        speeds, done = [tf.Variable(tf.zeros(x)) for x in shapes], tf.Variable(0)
    checkpoint = tf.train.Checkpoint(weights=weights, speeds=speeds, done=done)
    manager = tf.train.CheckpointManager(checkpoint, f"{folder}/checkpoints", 1)
    checkpoint.restore(manager.latest_checkpoint)
    print("from step", int(done), flush=True)

    def step(images, labels):
        with tf.GradientTape() as tape:
            logits = tf.nn.relu(images @ weights[0] + weights[1]) @ weights[2] + weights[3]
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            loss = tf.nn.compute_average_loss(losses, global_batch_size=BATCH)
        context = tf.distribute.get_replica_context()
        gradients = context.all_reduce("SUM", tape.gradient(loss, weights))
        for weight, speed, gradient in zip(weights, speeds, gradients):
            weight.assign_sub(0.03 * speed.assign(0.9 * speed + gradient))
        return loss

    train = tf.function(
        lambda batch: strategy.reduce("SUM", strategy.run(step, batch), None), jit_compile=True
    )
    batches = _digits(source).batch(BATCH).take(STEPS).skip(int(done))
    for batch in strategy.experimental_distribute_dataset(batches):
        loss = train(batch)
        if done.assign_add(1) % 10 == 0 and own == 0:
            manager.save()
        if str(int(done)) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)
    np.savez(f"{folder}/weights_{own}", *[each.numpy() for each in weights])
    interpreted = sorted({kind for kind, _ in train.explain(batch).interpreted})
    print("loss", float(loss), "interpreted", interpreted, flush=True)
    return strategy


def digits_and_waits(folder, source):
    """Then the second worker comes later than the timeout to a collective, and never to a next."""
    strategy = digits(folder, source)
    is_late, usual = strategy.cluster_resolver.task_id, liveness._LONGEST_PROBE
    os.environ["TENSORBROOK_WORKER_TIMEOUT"] = "0.5"
    liveness._LONGEST_PROBE = 600  # However busy the machine is, an answer is in time.
    time.sleep(3 * is_late)
    strategy.reduce("SUM", tf.ones([]), None)
    liveness._LONGEST_PROBE = usual
    print("met", flush=True)
    sys.stdin.readline()
    strategy.reduce("SUM", tf.ones([]), None)


def keras_fit(folder, last_epoch=None):
    """On two workers. Then one does the same on one replica, and the other on two logical CPUs."""
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    keras, random = tf.keras, np.random.default_rng(0)
    x, y = random.random((44, 5), np.float32), random.integers(0, 3, 44)

    class Crash(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            if str(epoch) == last_epoch:
                raise InterruptedError

    def fit(strategy, name):
        def attempt(*callbacks):
            keras.utils.set_random_seed(0)
            with strategy.scope():
                layers = [
                    keras.Input([5]),
                    keras.layers.Dense(4, "tanh"),
                    keras.layers.Dense(3, "softmax"),
                ]
                model = keras.Sequential(layers)
                model.compile(
                    "adam",
                    "sparse_categorical_crossentropy",
                    metrics=["accuracy"],
                    steps_per_execution=2,
                )
            backup = keras.callbacks.BackupAndRestore(f"{folder}/backup_{name}")
            history = model.fit(
                x, y, 8, 3, verbose=0, shuffle=False, callbacks=[backup, *callbacks]
            )
            return model, history

        with pytest.raises(InterruptedError):
            attempt(Crash())
        model, history = attempt()
        assert history.epoch == [2]
        scores = model.evaluate(x, y, 8, verbose=0)
        np.savez(
            f"{folder}/{name}", history.history["loss"], scores, model.predict(x, 8, verbose=0)
        )

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    fit(strategy, f"worker_{strategy.cluster_resolver.task_id}")
    if strategy.cluster_resolver.task_id:
        fit(tf.distribute.get_strategy(), "plain")
    else:
        fit(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]), "mirrored")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
