"""The parallel device, and the collectives that meet on it."""

import threading

import pytest

import tensorbrook as tf
from tensorbrook._src.core.devices.device import LogicalCpu
from tensorbrook._src.distribute import parallel_device
from tensorbrook._src.ops import collectives

TASK = "/job:localhost/replica:0/task:0/device:"
InvalidArgument = tf.errors.InvalidArgumentError


@pytest.fixture(params=["sync", "async"])
def device(own_context, request):
    tf.config.experimental.set_synchronous_execution(request.param == "sync")
    return tf.experimental.ParallelDevice(["CPU:0", "CPU:1"])


def packed(device, *values):
    return device.pack([tf.constant(each) for each in values])


def values(device, tensor):
    return [each.numpy().tolist() for each in device.unpack(tensor)]


def total(x, **options):
    return collectives.all_reduce_v2(x, 2, 1, 1, **options)


def test_an_op_runs_on_each_component(device):
    x = packed(device, 1.0, 4.0)
    with device:
        y = x * x + 1
    assert values(device, y) == [2, 17]
    assert [each.device for each in parallel_device.unpack(y)] == list(device.components)
    assert values(device, device.device_ids) == [0, 1] and device.device_ids.dtype == tf.int32


def test_an_index_may_differ_between_components(device):
    x, index = packed(device, [1, 2], [3, 4]), device.device_ids
    with device:
        picked = x[index] + x[tf.constant(0)]
    assert values(device, picked) == [2, 7]


def test_printing(own_context, device):
    assert str(packed(device, 1.0, 4.0)) == (
        'tf.Tensor({"CPU:0": 1, "CPU:1": 4}, shape=(), dtype=float32)'
    )
    assert repr(packed(device, [1, 2], [1])) == (
        '<tf.Tensor: shape=(None,), dtype=int32, value={"CPU:0": [1 2], "CPU:1": [1]}>'
    )
    own_context.add_device(far := LogicalCpu("/job:far/replica:0/task:1/device:CPU:0"))
    spread = tf.experimental.ParallelDevice(["CPU:0", far.name])
    assert f'{{"{TASK}CPU:0": "a", "{far.name}": "b"}}' in str(packed(spread, "a", "b"))


def test_structures_are_packed_leaf_by_leaf(device):
    rows = [{"x": tf.ragged.constant(each)} for each in ([[1], []], [[2, 3], [4]])]
    unpacked = device.unpack(device.pack(rows))
    assert [each["x"].to_list() for each in unpacked] == [[[1], []], [[2, 3], [4]]]


def test_misuse(device):
    x, plain = packed(device, 1.0, 2.0), tf.constant(1.0)

    def inside(function):
        with device:
            function()

    for error, use in [
        (ValueError, lambda: device.pack([plain])),
        (ValueError, lambda: device.pack([1.0, 2.0])),
        (ValueError, lambda: tf.experimental.ParallelDevice([])),
        (AssertionError, lambda: inside(device.__enter__)),
        (InvalidArgument, lambda: inside(lambda: tf.raw_ops.TPUReplicatedInput(inputs=[plain]))),
        (
            InvalidArgument,
            lambda: inside(lambda: tf.raw_ops.TPUReplicatedOutput(input=x, num_replicas=3)),
        ),
        (InvalidArgument, lambda: device.pack([x, x])),
        (InvalidArgument, lambda: device.unpack(plain)),
        (InvalidArgument, lambda: inside(lambda: x + plain)),
        (tf.errors.InternalError, lambda: packed(device, 1, 1.0)),
        (tf.errors.InternalError, lambda: x + x),
        (tf.errors.UnimplementedError, x.numpy),
    ]:
        with pytest.raises(error):
            use()


def test_components_must_give_equally_many_outputs(own_context):
    class Doubling(LogicalCpu):
        def execute(self, op, inputs, attrs):
            return super().execute(op, inputs, attrs) * 2

    own_context.add_device(odd := Doubling(TASK + "CPU:9"))
    device = tf.experimental.ParallelDevice(["CPU:0", odd.name])
    x = device.pack([tf.constant(1), tf.constant(2)])
    with device, pytest.raises(tf.errors.InternalError, match="output count"):
        x + x


def test_each_component_keeps_a_thread_of_its_own(device):
    x = packed(device, 0, 1)
    thread = tf.function(
        lambda x: tf.numpy_function(lambda _: threading.get_ident(), [x], tf.int64)
    )
    with device:
        ids = [thread(x), thread(x)]
    first, again = (values(device, each) for each in ids)
    assert first == again and len({*first, threading.get_ident()}) == 3


def test_components_may_differ_in_rank(device):
    x = packed(device, [1, 2], 3)
    with device:
        y = x + x
    assert values(device, y) == [[2, 4], 6]
    with pytest.raises(tf.errors.UnimplementedError, match="rank"):
        _ = y.shape


def test_variables_functions_and_gradients(device):
    x = packed(device, [1.0, 2.0], [3.0, 4.0])
    with device:
        weight = tf.Variable(2.0)
        for loss in (
            lambda: tf.reduce_sum(weight * x),
            tf.function(lambda: tf.reduce_sum(weight * x)),
        ):
            with tf.GradientTape() as tape:
                y = loss()
            weight.assign_sub(tape.gradient(y, weight))
    assert values(device, weight) == [-4, -12]
    assert 'value={"CPU:0": -4, "CPU:1": -12}' in repr(weight)


def test_a_function_may_create_its_variables(device):
    made = []

    @tf.function
    def count(step):
        made[:] = made or [tf.Variable(tf.zeros([], tf.int32))]
        return made[0].assign_add(step)

    with device:
        results = [count(device.device_ids + 1) for _ in range(2)]
    assert values(device, results[1]) == [2, 4]


def test_gradients_pass_through_pack_and_unpack(device):
    parts = [tf.constant(2.0), tf.constant(3.0)]
    with tf.GradientTape() as tape:
        tape.watch(parts)
        unpacked = device.unpack(device.pack(parts))
        y = unpacked[0] * unpacked[1]
    assert [each.numpy() for each in tape.gradient(y, parts)] == [3, 2]


@pytest.mark.parametrize("traced", [False, True])
def test_collectives(device, traced):
    keys = {"group_size": 2, "group_key": 1, "instance_key": 1}
    v2, add = keys | {"ordering_token": []}, {"merge_op": "Add", "final_op": "Id"}
    x, raw = packed(device, [1, -4], [2, 1]), tf.raw_ops
    for function, expected in [
        (total, [[3, -3]] * 2),
        (lambda x: total(x, final_op="Div"), [[1, -1]] * 2),
        (lambda x: total(x, merge_op="Max"), [[2, 1]] * 2),
        (lambda x: raw.CollectiveReduce(input=x, subdiv_offsets=[], **keys, **add), [[3, -3]] * 2),
        (lambda x: raw.CollectiveGather(input=x, shape=[2], **keys), [[1, -4, 2, 1]] * 2),
        (lambda x: collectives.all_gather_v2(x, 2, 1, 1), [[1, -4, 2, 1]] * 2),
        (lambda x: raw.CollectiveAllToAllV2(input=x, **v2), [[1, 2], [-4, 1]]),
        (lambda x: raw.CollectiveReduceScatterV2(input=x, **v2, **add), [[3], [-3]]),
    ]:
        with device:
            result = (tf.function(function) if traced else function)(x)
        assert values(device, result) == expected


def test_a_hot_function_with_a_collective(device):
    step = tf.function(lambda x: tf.tanh(total(x * x) - 5) + x, jit_compile=True)
    x = packed(device, 1.0, 2.0)
    with device:
        results = [step(x) for _ in range(5)]
    assert values(device, results[-1]) == [1, 2]


def test_the_first_failure_cancels_the_other_components(device):
    @tf.function
    def checked(x):
        tf.debugging.assert_less(x, 2)
        return total(x)

    bad, good = packed(device, 1, 2), packed(device, 0, 1)
    with device:
        with pytest.raises(InvalidArgument, match="test_parallel_device"):
            checked(bad)
        result = checked(good)
    assert values(device, result) == [1, 1]


def test_members_that_disagree_all_fail(device):
    x = packed(device, [1], [1, 2])
    with device, pytest.raises(InvalidArgument, match=r"int32\[2\]"):
        total(x)


def test_a_collective_times_out(tf):
    with pytest.raises(tf.errors.DeadlineExceededError):
        tf.raw_ops.CollectiveReduceV2(
            input=1.0,
            group_size=2,
            group_key=77,
            instance_key=77,
            ordering_token=[],
            merge_op="Add",
            final_op="Id",
            timeout_seconds=0.01,
        )


def test_collectives_meet_between_the_devices_of_one_function(own_context):
    @tf.function
    def exchange(x):
        with tf.device("CPU:0"):
            first = total(x) + 1
            sent = collectives.broadcast_send_v2(first, 2, 1, 2)
        with tf.device("CPU:1"):
            second = total(x * 2)
            return sent, second, collectives.broadcast_recv_v2([], tf.int32, 2, 1, 2)

    for _ in range(2):
        assert [each.numpy() for each in exchange(tf.constant(1))] == [4, 3, 4]


def test_parallel_devices_nest(device):
    outer = tf.experimental.ParallelDevice([device._name, "CPU:2"])
    x = outer.pack([packed(device, 1, 2), tf.constant(3)])
    with outer:
        y = collectives.all_reduce_v2(x, 3, 2, 1) * x
    inner, last = outer.unpack(y)
    assert (values(device, inner), last.numpy()) == ([6, 12], 18)


def test_the_threads_stop_with_the_device(own_context):
    before = set(threading.enumerate())
    with tf.experimental.ParallelDevice(["CPU:0", "CPU:1"]):
        tf.ones([2]) + 1
    own_context.close()
    assert set(threading.enumerate()) <= before


def test_a_functions_results_stay_on_the_devices_that_made_them(own_context):
    @tf.function
    def exchange(x):
        results = []
        for name in ("CPU:2", "CPU:1"):
            with tf.device(name):
                results.append(total(x))
        return results

    assert [each.device[-5:] for each in exchange(tf.constant(1))] == ["CPU:2", "CPU:1"]
