import contextlib
import threading

import numpy as np
import pytest

import tensorbrook


def replica_id(tf):
    return tf.distribute.get_replica_context().replica_id_in_sync_group


def per_replica(tf, strategy, *parts):
    return strategy.experimental_distribute_values_from_function(
        lambda context: tf.constant(parts[context.replica_id_in_sync_group])
    )


def test_run_gives_each_replica_its_part(tf, strategy, local, call):
    x, shared = per_replica(tf, strategy, 1, 10), tf.constant(5)

    def step(pair, scale):
        return {"sum": pair[0] + pair[1] + replica_id(tf), "more": (scale * pair[0],)}

    result = call(lambda: strategy.run(step, ([x, shared],), {"scale": 2}))
    assert isinstance(result["sum"], tf.types.experimental.distributed.PerReplica)
    assert local(result) == [{"sum": 6, "more": (2,)}, {"sum": 16, "more": (20,)}]


def test_what_all_replicas_share_is_not_wrapped(tf, strategy):
    shared = tf.constant(1)
    assert strategy.run(lambda: shared) is shared and strategy.run(lambda: None) is None
    assert strategy.experimental_local_results(shared) == (shared,)
    assert strategy.extended.worker_devices[1] == "/job:localhost/replica:0/task:0/device:CPU:1"


def test_a_tf_function_is_traced_once_for_all_replicas(tf, strategy, local):
    traces = []

    @tf.function
    def step(x):
        traces.append(1)
        return tf.distribute.get_replica_context().all_reduce("SUM", x)

    for parts in ((1, 2), (3, 4)):
        assert local(strategy.run(step, [per_replica(tf, strategy, *parts)])) == [sum(parts)] * 2
    assert len(traces) == 2


def test_reduce_and_gather(tf, strategy, call):
    even, uneven = (
        per_replica(tf, strategy, [1.0, 2], [3.0, 6]),
        per_replica(tf, strategy, [[1.0, 2], [3, 4]], [[5.0, 6]]),
    )
    for op, value, axis, expected in [
        ("SUM", even, None, [4, 8]),
        ("mean", even, None, [2, 4]),
        ("SUM", uneven, 0, [9, 12]),
        ("MEAN", uneven, 0, [3, 4]),
        ("MEAN", uneven, (0, 1), 3.5),
        ("MEAN", tf.constant(7.0), None, 7),
        ("SUM", tf.constant([1.0, 2]), 0, 6),
    ]:
        assert call(lambda: strategy.reduce(op, value, axis)).numpy().tolist() == expected
    assert call(lambda: strategy.gather(uneven, 0)).numpy().tolist() == [[1, 2], [3, 4], [5, 6]]


def test_bad_reductions(tf, strategy):
    scalars = per_replica(tf, strategy, 1.0, 2.0)
    for op, value, axis in [("SUM", tf.constant(1.0), None), ("MEAN", scalars, 0), ("MAX", 1, 0)]:
        with pytest.raises(ValueError):
            strategy.reduce(op, value, axis)
    with pytest.raises(NotImplementedError):
        strategy.gather(tf.IndexedSlices(tf.ones([1]), tf.constant([0])), 0)


def test_methods_across_replicas_are_refused_in_one(tf, strategy):
    for misuse in (
        lambda: strategy.reduce("SUM", 0.0, None),
        lambda: strategy.gather(tf.ones([1]), 0),
        lambda: strategy.run(lambda: 0),
    ):
        with pytest.raises(RuntimeError):
            strategy.run(misuse)


def test_collectives_and_their_gradients(tf, strategy, local, call):
    def step(x):
        context, weight = (
            tf.distribute.get_replica_context(),
            tf.cast(replica_id(tf) + 1, "float32"),
        )
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            mean = context.all_reduce("MEAN", {"x": tf.reduce_sum(x * x)})["x"]
            joined = context.all_gather(x, 0)
            losses = mean * weight, joined * [1.0, 2, 3] * weight
        return mean, joined, *[tf.convert_to_tensor(tape.gradient(each, x)) for each in losses]

    x = per_replica(tf, strategy, [1.0, 2], [3.0])
    assert local(call(lambda: strategy.run(step, [x]))) == [
        (7, [1, 2, 3], [3, 6], [3, 6]),
        (7, [1, 2, 3], [9], [9]),
    ]


def test_only_a_tensor_that_replicas_share_counts_once(tf, strategy, local, call):
    shared = tf.constant(1.0)
    with strategy.scope():
        variable = tf.Variable(1.0)

    def step():
        with tf.GradientTape() as tape:
            loss = tf.identity(variable)
        parts = [shared, tape.gradient(loss, variable), tf.ones([]), tf.constant(1.0)]
        return [tf.distribute.get_replica_context().all_reduce("SUM", x) for x in parts]

    assert local(call(lambda: strategy.run(step))) == [[1, 2, 2, 2]] * 2


def test_indexed_slices_stay_sparse(tf, strategy, local):
    def step():
        slices = tf.IndexedSlices(tf.ones([1, 1]), replica_id(tf)[None] * 2, tf.constant([3, 1]))
        mean = tf.distribute.get_replica_context().all_reduce("MEAN", slices)
        assert isinstance(mean, tf.IndexedSlices)
        return mean

    assert local(strategy.run(step)) == [[[0.5], [0], [0.5]]] * 2


def test_merge_call_runs_once_between_the_replicas(tf, strategy, local):
    events = []

    def merge(given, x, *, twice):
        events.append((given is strategy, tf.distribute.in_cross_replica_context(), local(x)))
        return given.reduce("SUM", x, None), twice

    def step():
        events.append(int(number := replica_id(tf)))
        result = tf.distribute.get_replica_context().merge_call(
            merge, [number], {"twice": 2 * number}
        )
        events.append(int(number))
        return result

    assert local(strategy.run(step)) == [(1, 0), (1, 2)]
    assert events == [0, 1, (True, True, [0, 1]), 0, 1]


@pytest.mark.parametrize("odd_one", [0, 1])
def test_failures_in_a_replica_end_the_run(tf, strategy, odd_one):
    def meet():
        return tf.distribute.get_replica_context().all_reduce("SUM", replica_id(tf))

    def fails():
        meet()
        return 1 / 0 if replica_id(tf) == odd_one else meet()

    with pytest.raises(ZeroDivisionError):
        strategy.run(fails)
    with pytest.raises(RuntimeError):
        strategy.run(lambda: meet() if replica_id(tf) == odd_one else 0)
    with pytest.raises(RuntimeError):
        strategy.run(lambda: tf.function(meet)())
    assert not any(each.name == "replica" for each in threading.enumerate())
    assert not tf.distribute.has_strategy()


def test_a_given_way_to_reduce_is_used():
    tf = tensorbrook
    ops = tf.distribute.ReductionToOneDevice(accumulation_fn=lambda parts: parts[0] * parts[1])
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], ops)
    assert strategy.reduce("SUM", per_replica(tf, strategy, 3.0, 4.0), None) == 12


def test_reduce_to_and_update(tf, strategy):
    extended, x = strategy.extended, per_replica(tf, strategy, 1.0, 3.0)
    with strategy.scope() as entered:
        variable = tf.Variable(10.0)
        (total,) = extended.batch_reduce_to("SUM", [(x, variable)])
        again = extended.reduce_to("SUM", x, x)
        assert isinstance(total, tf.types.experimental.distributed.Mirrored)
        assert float(total + again) == 8 and extended.reduce_to("MEAN", x, variable).numpy() == 2
        extended.update(variable, lambda copy, delta: copy.assign_sub(delta), [total])
        assert extended.update(variable, lambda copy: float(copy), group=False) == (6, 6)
    assert entered is strategy and extended.variable_created_in_scope(variable)
    assert not extended.variable_created_in_scope(tf.Variable(0))
    assert extended.value_container(variable.values[1]) is variable


def test_losses_are_scaled_for_all_replicas(tf, strategy, local):
    def step():
        return tf.nn.compute_average_loss([1.0, 3.0]), tf.nn.scale_regularization_loss([2.0, 4.0])

    assert local(strategy.run(step)) == [(1, 3)] * 2
    with strategy.scope(), pytest.raises(RuntimeError):
        step()


def test_only_the_first_replica_records_summaries(tf, strategy, local, tmp_path):
    with tf.summary.create_file_writer(str(tmp_path)).as_default(step=0):
        assert local(strategy.run(tf.summary.should_record_summaries)) == [True, False]


@pytest.mark.parametrize("tf", ["tensorbrook"], indirect=True)
def test_a_scope_can_be_used_again(tf, strategy):
    scope = strategy.scope()
    for _ in range(2):
        with scope, scope:
            assert len(tf.Variable(1).values) == 2
        assert not tf.distribute.has_strategy()


def test_a_replica_can_be_on_an_xla_device():
    pytest.importorskip("jaxlib", reason="needs the extra 'xla'")
    tf = tensorbrook
    strategy = tf.distribute.MirroredStrategy(["/device:XLA_CPU:0", "CPU:0"])
    with strategy.scope():
        total = tf.Variable(1.0, aggregation=tf.VariableAggregation.SUM)
    step = lambda x: total.assign_add(x * total)
    for each in (step, tf.function(step)):
        strategy.run(each, [per_replica(tf, strategy, 1.0, 2.0)])
    assert [(x.device.split(":")[-2], x.numpy()) for x in total.values] == [
        ("XLA_CPU", 16),
        ("CPU", 16),
    ]


def test_set_strategy(tf, strategy):
    tf.distribute.experimental_set_strategy(strategy)
    try:
        assert len(tf.Variable(1).values) == 2
    finally:
        tf.distribute.experimental_set_strategy(None)
    assert not tf.distribute.has_strategy()


def test_a_training_step_over_two_replicas_is_one_native_function():
    tf = tensorbrook
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    with strategy.scope():
        weights = tf.Variable([1.0, 2.0])

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(tf.reduce_sum(x * weights, 1) ** 2)
        gradient = tape.gradient(loss, weights)
        weights.assign_sub(0.1 * tf.distribute.get_replica_context().all_reduce("SUM", gradient))
        return loss

    train = tf.function(lambda x: strategy.reduce("SUM", strategy.run(step, [x]), None))
    report = train.explain(per_replica(tf, strategy, [[1.0, 0]], [[0.0, 1]]))
    assert len(report.parts) == 1 and not report.interpreted
    np.testing.assert_allclose([each.numpy() for each in weights.values], [[0.9, 1.8]] * 2)


def test_a_repeated_step_on_logical_cpus_takes_the_short_way(own_context, monkeypatch):
    tf = tensorbrook
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    with strategy.scope():
        total = tf.Variable(0, aggregation=tf.VariableAggregation.SUM)
    step = tf.function(lambda x: strategy.run(lambda x: total.assign_add(tf.reduce_sum(x)), [x]))
    for parts in [(1, 2), ([1, 1], 2), (1, [2, 2])]:
        step(per_replica(tf, strategy, *parts))
    monkeypatch.setattr(step, "_call", None)
    for parts in [(1, [20, 20]), (100, 200)]:
        step(per_replica(tf, strategy, *parts))
    assert [each.numpy() for each in total.values] == [353, 353]
    assert total.values[1].device.endswith("CPU:1")


@pytest.mark.parametrize("culprit", ["other replica", "merge_fn"])
def test_a_replica_cannot_swallow_the_failure_of_a_meeting(culprit):
    tf = tensorbrook

    def fail(*_):
        raise ZeroDivisionError

    def step():
        if culprit == "other replica" and replica_id(tf) == 1:
            fail()
        for _ in range(2):
            with contextlib.suppress(ZeroDivisionError):
                tf.distribute.get_replica_context().merge_call(fail)

    with pytest.raises(ZeroDivisionError):
        tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).run(step)


def test_an_empty_list_of_devices_means_the_default_ones(tf):
    assert tf.distribute.MirroredStrategy([]).num_replicas_in_sync == 1


def test_traced_replicas_keep_their_own_scopes_across_a_meeting():
    strategy, seen = tensorbrook.distribute.MirroredStrategy(["CPU:0", "CPU:1", "CPU:2"]), []

    def note(label):
        op = tensorbrook.identity(1.0).op
        seen.append((label, op.device[-5:], len(op.control_inputs)))

    def step():
        with tensorbrook.control_dependencies([tensorbrook.no_op()]):
            tensorbrook.distribute.get_replica_context().merge_call(lambda _: note("merge"))
            note("inside")
        note("after")

    tensorbrook.function(lambda: [strategy.run(step), note("outside")]).get_concrete_function()
    own = [(x, f"CPU:{n}", int(x == "inside")) for n in range(3) for x in ("inside", "after")]
    assert seen == [("merge", "CPU:0", 1), *own, ("outside", "", 0)]
