"""What two workers run whose replicas are on devices: `python device_programs.py NAME ...`."""

import atexit
import contextlib
import functools
import json
import os
import signal
import sys
import threading
from unittest import mock

import numpy as np
import pytest
from jaxlib import _jax, xla_client
from worker_programs import digits

import tensorbrook as tf
from tensorbrook._src.compiler.stablehlo import pjrt
from tensorbrook._src.core import log
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.tensor import HandleTensor
from tensorbrook._src.distribute.workers import collectives, gloo, group, host_route, liveness
from tensorbrook._src.distribute.workers.communicator import Communicator
from tensorbrook._src.runtime.xla import cuda, discovery
from tensorbrook._src.runtime.xla.device import XlaDevice

OWN = json.loads(os.environ["TF_CONFIG"])["task"]["index"]
Options = tf.distribute.experimental.CommunicationOptions


def strategy_with(implementation):
    options = Options(bytes_per_pack=40, implementation=implementation)
    return tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)


def resident(array):
    """A tensor of which the host has no copy."""
    tensor = tf.constant(array)
    return HandleTensor(tensor.handle.owner.copy_of(tensor.handle))


@contextlib.contextmanager
def downloads():
    """A list of the shapes that come to the host."""
    seen, real = [], XlaDevice.download
    with mock.patch.object(XlaDevice, "download", lambda a, x: seen.append(x.shape) or real(a, x)):
        yield seen


def on_devices(folder):
    """Collectives, then training. Then the first worker dies in the middle of a collective."""
    tf.config.experimental.enable_tensor_float_32_execution(False)
    strategy = strategy_with("NCCL")
    kinds = (tf.float32, tf.int16, tf.bfloat16, tf.float32, tf.float64, tf.uint8, tf.float32)
    shapes = [(2, 3), (3,), (2,), (5,), (), (4,), (0, 2)]

    def values(own):
        return [
            (np.arange(np.prod(shape)).reshape(shape) * (own + 1) + 200).astype(kind.as_numpy_dtype)
            for shape, kind in zip(shapes, kinds)
        ]

    parts, rows = list(map(resident, values(OWN))), resident(np.full((2, OWN * 2 + 1), bool(OWN)))
    firsts = [np.array([-0.0, np.nan, 1], np.float16), np.array([True, False]), np.array(-0.0)]
    starts = [resident(np.ones_like(x) if OWN else x) for x in firsts]
    with downloads() as seen, mock.patch.object(gloo.Gloo, "all_reduce", None):
        sums = [f("SUM", parts, None) for f in (strategy.reduce, tf.function(strategy.reduce))]
        joined = [f(rows, -1) for f in (strategy.gather, tf.function(strategy.gather))]
        uneven = strategy.gather(parts[0] if OWN else tf.zeros([0, 3]), 0)
        mixed = strategy.reduce("SUM", parts[3] if OWN else np.ones(5, np.float32), None)
        with strategy.scope():
            variables = list(map(tf.Variable, starts))
    assert not seen, seen
    for totals in sums:
        for total, a, b in zip(totals, values(0), values(1), strict=True):
            assert total.device == rows.device and total.numpy().dtype == a.dtype
            assert total.numpy().tolist() == np.add(a, b).tolist()
    assert [x.numpy().tolist() for x in joined] == [[[False, True, True, True]] * 2] * 2
    assert uneven.numpy().tolist() == values(1)[0].tolist()
    assert mixed.numpy().tolist() == (values(1)[3] + 1).tolist()
    assert [x.numpy().tobytes() for x in variables] == [x.tobytes() for x in firsts]

    both = strategy.reduce("SUM", [parts[3], tf.constant([1j] * 40)], None)
    assert both[0].numpy().tolist() == sums[0][3].numpy().tolist() and both[1].numpy()[0] == 2j
    with downloads() as seen:
        ring = strategy.extended.reduce_to(
            "SUM", resident(np.ones(99)), "CPU:0", Options(0, 0, "RING")
        )
    assert seen == [(99,)] and ring.values[0].numpy().tolist() == [2] * 99
    with pytest.raises(tf.errors.InvalidArgumentError, match="another collective"):
        strategy.reduce("SUM", parts[OWN], None)

    with mock.patch.object(host_route.HostRoute, "sum", None):
        digits(folder)
    os.environ["TENSORBROOK_WORKER_TIMEOUT"] = "5"
    if OWN == 0:
        Communicator.all_reduce = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    strategy.reduce("SUM", parts[0], None)


def mock_cuda():
    """Two GPUs, whose clients are the CPU's. Returns the options of each client that is made."""
    made = []

    def make(name, options, directory):
        made.append(options)
        return xla_client.make_cpu_client(
            distributed_client=directory,
            node_id=options.get("node_id", 0),
            num_nodes=options.get("num_nodes", 1),
            collectives=directory and _jax.make_gloo_tcp_collectives(directory, "127.0.0.1"),
            num_devices=len(options["visible_devices"]),
        )

    cuda.cards = lambda: [cuda.Card("Mock", (9, 0), 1 << 30, bytes([OWN, n])) for n in range(2)]
    discovery._cuda_client = functools.cache(cuda.Client)
    xla_client.pjrt_plugin_initialized, xla_client.make_c_api_client = bool, make
    context.set_default_device("GPU:0")
    return made


def on_mock_gpus():
    """Ways to fail to connect, a step on four replicas, and a collective that never ends."""
    made, x = mock_cuda(), resident(np.arange(100.0))

    def check_obstacle(reason):
        with mock.patch.object(log.get_logger(), "warning") as warning, downloads() as seen:
            total = strategy_with("AUTO").extended._sum_over_workers([resident(np.ones(99))], None)
            assert seen == [(99,)] and total[0].numpy()[0] == 2
            strategy_with("RING"), strategy_with("AUTO")
        assert warning.call_count == 1 and reason in warning.call_args.args[1]
        with pytest.raises(tf.errors.InternalError, match=f"{reason}.*RING"):
            strategy_with("NCCL")
        collectives._links.clear()

    with mock.patch.object(discovery.gpus()[0], "uuid", b"shared"):
        check_obstacle("CUDA_VISIBLE_DEVICES")
    broken = mock.Mock(side_effect=OSError("no libnccl")) if OWN else pjrt.nccl_client
    with mock.patch.object(pjrt, "nccl_client", broken):
        check_obstacle("failed: no libnccl")

    def step():
        replica = tf.distribute.get_replica_context()
        return replica.all_reduce("SUM", x * tf.cast(replica.replica_id_in_sync_group, x.dtype))

    both = [(strategy_with("NCCL"), 6), (tf.distribute.MirroredStrategy(), 1)]
    for strategy, factor in both:
        with downloads() as seen:
            results = [strategy.run(f).values for f in (step, tf.function(step))]
        assert not seen, seen
        for each in results:
            assert [y.device[-5:] for y in each] == ["GPU:0", "GPU:1"]
            assert [y.numpy()[1] for y in each] == [factor] * 2
    wanted = {"node_id": OWN, "num_nodes": 2, "preallocate": False, "visible_devices": [0, 1]}
    assert wanted.items() <= made[-1].items() and os.environ["NCCL_SOCKET_IFNAME"] == "=lo"

    # As under NCCL, a collective does not notice that a worker is lost, and holds up the exit.
    def for_ever(*_):
        os.environ["TENSORBROOK_WORKER_TIMEOUT"] = "1"
        print("stuck", flush=True)
        threading.Event().wait()

    Communicator.all_reduce, group._PARTING_SECONDS = for_ever, 0.1
    liveness._LONGEST_PROBE = 600  # However busy the machine is, an answer is in time.
    if OWN:
        atexit.register(for_ever)
    both[0][0].extended._sum_over_workers([x], None)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
