"""Real worker processes, on loopback or in network namespaces of their own."""

import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import tensorbrook
from tensorbrook._src.distribute.workers.collectives import buckets

pytest.importorskip("jaxlib", reason="needs the extra 'xla'")
PROGRAMS = Path(__file__).with_name("worker_programs.py")
ON_DEVICES = PROGRAMS.with_name("device_programs.py")
DEVICE = os.environ.get("TENSORBROOK_TEST_DEVICE", "XLA_CPU")  # `make gpu-check` makes it "GPU".
DIGITS = os.environ.get("TENSORBROOK_TEST_DIGITS", "synthetic")
LIMIT = 900  # Seconds. It only ends a test that hangs.


def loopback(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


@pytest.fixture
def start():
    """Starts a program as a task of a cluster, and kills what is left of them afterwards."""
    started = []

    def start(arguments, cluster, job="worker", index=0, namespace=None, file=PROGRAMS, **given):
        variables = os.environ | {
            "TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": job, "index": index}}),
            "TENSORBROOK_WORKER_TIMEOUT": str(LIMIT),
            "TENSORBROOK_THREADS": "1",
            "no_grpc_proxy": "*",
        }
        prefix = ["ip", "netns", "exec", namespace] if namespace else []
        process = subprocess.Popen(
            [*prefix, sys.executable, file, *map(str, arguments)],
            env=variables | given,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        with process:
            pass


def output_of(process, status=0):
    """The rest of it. A process that waits for its input goes on."""
    output = process.communicate(timeout=LIMIT)[0]
    assert process.returncode == status, output
    return output


def read_until(process, wanted):
    lines = []
    while wanted not in (line := process.stdout.readline()):
        assert line, "".join(lines)
        lines.append(line)
    return "".join(lines)


def ip(command):
    return subprocess.check_output(["ip", *command.split()], stderr=subprocess.PIPE, text=True)


@pytest.fixture
def namespaces():
    """Two network namespaces that a cable joins, and the cluster of a worker in each."""
    names = [f"tensorbrook-{uuid.uuid4().hex[:12]}" for _ in range(2)]
    with ExitStack() as stack:
        try:
            for name in names:
                ip(f"netns add {name}")
                stack.callback(ip, f"netns delete {name}")
            ip(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"cannot make network namespaces: {error}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 192.0.2.{number}/24 dev cable")
            ip(f"-n {name} link set cable up")
            ip(f"-n {name} link set lo up")
        yield names, {"worker": ["192.0.2.1:2222", "192.0.2.2:2222"]}


def assert_same_arrays(path, expected_path):
    with np.load(path) as found, np.load(expected_path) as expected:
        for name in expected:
            np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, atol=1e-6)


def test_buckets_have_one_dtype_and_close_when_full():
    vectors = [np.zeros(size, kind) for size, kind in [(2, "f"), (1, "i"), (3, "f"), (1, "f")]]
    assert list(buckets(vectors, 16)) == [[0, 2], [1], [3]]


def test_collectives_variables_datasets_and_ctrl_c(start, tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.txt").write_text(f"{number}\n" * (number + 1))
    chief, *workers = loopback(3)
    cluster = {"worker": workers, "chief": [chief]}
    tasks = [("worker", 1), ("worker", 0), ("chief", 0)]
    waiting, *others = [start(["collectives", tmp_path], cluster, *task) for task in tasks]
    for process in (waiting, *others):
        read_until(process, "ready")
    with pytest.raises(subprocess.TimeoutExpired):
        waiting.wait(0.3)
    waiting.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in output_of(waiting, -signal.SIGINT)
    for process in others:
        output_of(process)


def test_two_workers_train_as_one_resume_and_tell_late_from_unreachable(
    start, namespaces, tmp_path, capsys, monkeypatch
):
    names, cluster = namespaces

    def job(program, *extra_for_first):
        arguments = [program, tmp_path, DIGITS]
        both = [*arguments, *extra_for_first], arguments
        return [start(both[i], cluster, index=i, namespace=names[i]) for i in range(2)]

    victim, survivor = job("digits", 15)
    monkeypatch.delenv("TF_CONFIG", raising=False)
    runpy.run_path(PROGRAMS)["digits"](tmp_path / "alone", DIGITS)
    assert "interpreted []" in capsys.readouterr().out
    output_of(victim, -signal.SIGKILL)
    complaint = output_of(survivor, 1).splitlines()[-1]
    assert "UnavailableError" in complaint and "/job:worker/task:0 at 192.0.2.1:2222" in complaint
    for name in names:
        assert not ip(f"netns pids {name}")

    workers = job("digits_and_waits")
    for index, process in enumerate(workers):
        output = read_until(process, "met")
        assert "from step 10" in output and "interpreted ['WorkersAllReduce']" in output
        assert_same_arrays(tmp_path / f"weights_{index}.npz", tmp_path / "alone/weights_0.npz")
    listening = ip(f"netns exec {names[0]} ss -Hltn").splitlines()
    assert listening and all("192.0.2.1" in line.split()[3] for line in listening)
    ip(f"-n {names[1]} link set cable down")
    complaint = output_of(workers[0], 1).splitlines()[-1]
    assert "UnavailableError" in complaint and "task:1" in complaint and "for 0.5 s" in complaint


@pytest.mark.parametrize("index", [0, 1])
def test_a_worker_that_never_starts_is_named(monkeypatch, index):
    addresses = loopback(2)
    config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    monkeypatch.setenv("TENSORBROOK_STARTUP_TIMEOUT", "0.1")
    with pytest.raises(tensorbrook.errors.UnavailableError, match=addresses[1 - index]):
        tensorbrook.distribute.MultiWorkerMirroredStrategy()
    port = int(addresses[index].split(":")[1])
    with (
        socket.create_server(("127.0.0.1", port)),
        pytest.raises(tensorbrook.errors.UnknownError, match="listen"),
    ):
        tensorbrook.distribute.MultiWorkerMirroredStrategy()


def test_values_stay_on_devices_and_a_worker_lost_there_is_named(start, tmp_path, monkeypatch):
    if DEVICE == "GPU" and len(tensorbrook.config.list_physical_devices("GPU")) < 2:
        pytest.skip("NCCL needs a GPU for each of two workers")
    cluster, cards = {"worker": loopback(2)}, os.environ.get("CUDA_VISIBLE_DEVICES") or "0,1"
    cards = cards.split(",") if DEVICE == "GPU" else ["", ""]
    victim, survivor = [
        start(
            ["on_devices", tmp_path],
            cluster,
            index=index,
            file=ON_DEVICES,
            TENSORBROOK_DEVICE=DEVICE,
            CUDA_VISIBLE_DEVICES=cards[index],
        )
        for index in range(2)
    ]
    monkeypatch.delenv("TF_CONFIG", raising=False)
    alone = tensorbrook.distribute.MirroredStrategy(["CPU:0"])
    runpy.run_path(PROGRAMS)["digits"](tmp_path / "alone", strategy=alone)
    assert "interpreted ['WorkersAllReduce']" in output_of(victim, -signal.SIGKILL)
    complaint = survivor.communicate(timeout=LIMIT)[0]
    assert survivor.returncode in (1, -signal.SIGALRM), complaint
    assert "UnavailableError" in complaint and f"task:0 at {cluster['worker'][0]}" in complaint
    for index in range(2):
        assert_same_arrays(tmp_path / f"weights_{index}.npz", tmp_path / "alone/weights_0.npz")


@pytest.mark.skipif(DEVICE == "GPU", reason="its GPUs are mocks")
def test_mock_gpus_connect_or_say_why_not_and_never_hang(start, monkeypatch):
    monkeypatch.delenv("NCCL_SOCKET_IFNAME", raising=False)
    cluster = {"worker": loopback(2)}
    first, second = [start(["on_mock_gpus"], cluster, index=i, file=ON_DEVICES) for i in range(2)]
    for process in (first, second):
        read_until(process, "stuck")
    first.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in first.communicate(timeout=LIMIT)[0]
    complaint = output_of(second, -signal.SIGALRM)
    assert "UnavailableError" in complaint and "task:0" in complaint


def test_keras_fits_evaluates_predicts_and_resumes(start, tmp_path):
    cluster, arguments = {"worker": loopback(2)}, ["keras_fit", tmp_path, 2]
    for process in [start(arguments, cluster, index=index) for index in range(2)]:
        output_of(process)
    for name in ("mirrored", "worker_0", "worker_1"):
        assert_same_arrays(tmp_path / f"{name}.npz", tmp_path / "plain.npz")
