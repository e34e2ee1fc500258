"""Time an all-reduce between two workers on this machine, and estimate it for up to 64.

The workers are two processes on loopback. Each time is the median of `Strategy.reduce` on one
float32 vector, in a tf.function, so it includes all that a training step pays for its gradients.

The estimate is the usual model of a ring. For n workers and b bytes, an all-reduce takes

    3 (n - 1) * latency + 2 (n - 1) / n * b / bandwidth

because Gloo passes each share around the ring twice, after a header has gone around once. The
latency is fitted to the smallest measurement and the bandwidth to the largest. A network is slower
than loopback: give its figures with --latency-us and --gigabits, and the slower of each is used.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import time

SIZES = (1 << 10, 1 << 16, 1 << 20, 1 << 23, 1 << 26)
WORKERS = (2, 4, 8, 16, 32, 64)


def measure(sizes, rounds):
    import tensorbrook as tf

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    reduce = tf.function(lambda x: strategy.reduce("SUM", x, None))
    medians = []
    for size in sizes:
        vector, times = tf.ones([size // 4]), []
        # A few short calls would all fall in one spell of the scheduler's, good or bad.
        count = rounds * (10 if size <= 1 << 20 else 1)
        for _ in range(2 + count // 10 + count):
            start = time.perf_counter()
            total = reduce(vector)
            times.append(time.perf_counter() - start)
        assert total[0] == total[-1] == 2
        medians.append(statistics.median(times[-count:]))
    print(json.dumps(medians))


def run_workers():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)]}
    workers = []
    for index in range(2):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        variables = os.environ | {"TF_CONFIG": config, "TENSORBROOK_STARTUP_TIMEOUT": "120"}
        command = [sys.executable, *sys.argv, "--worker"]
        workers.append(subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True))
    outputs = [worker.communicate()[0] for worker in workers]
    if any(worker.returncode for worker in workers):
        sys.exit("a worker failed")
    return json.loads(next(line for line in outputs[0].splitlines() if line[1].isdigit()))


def ring_seconds(workers, size, latency, bandwidth):
    return 3 * (workers - 1) * latency + 2 * (workers - 1) / workers * size / bandwidth


def readable(size):
    return f"{size / 2**20:g} MiB" if size >= 1 << 20 else f"{size / 2**10:g} KiB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="in bytes")
    parser.add_argument("--rounds", type=int, default=30, help="ten times as many up to 1 MiB")
    parser.add_argument("--step-ms", type=float, default=100, help="a worker's compute in a step")
    parser.add_argument("--gradient-mib", type=float, default=8)
    parser.add_argument("--latency-us", type=float, default=0, help="the network's, one way")
    parser.add_argument("--gigabits", type=float, default=float("inf"), help="the network's")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    sizes = sorted(options.sizes)
    if options.worker:
        return measure(sizes, options.rounds)

    times = run_workers()
    latency, bandwidth = times[0] / 3, sizes[-1] / max(times[-1] - times[0], times[-1] / 10)
    print("| bytes | all-reduce between two workers | the model gives |\n|---|---|---|")
    for size, seconds in zip(sizes, times):
        modelled = ring_seconds(2, size, latency, bandwidth)
        print(f"| {readable(size)} | {seconds * 1e3:.2f} ms | {modelled * 1e3:.2f} ms |")

    latency = max(latency, options.latency_us / 1e6)
    bandwidth = min(bandwidth, options.gigabits * 1e9 / 8)
    size, step = options.gradient_mib * 2**20, options.step_ms / 1e3
    print(
        f"\nAn estimate, for a latency of {latency * 1e6:.0f} us, {bandwidth / 1e9:.2f} GB/s, "
        f"{readable(size)} of gradients and {options.step_ms:g} ms of compute in a step:\n"
    )
    print("| workers | all-reduce | speed-up over one worker | efficiency |\n|---|---|---|---|")
    for workers in WORKERS:
        seconds = ring_seconds(workers, size, latency, bandwidth)
        share = step / (step + seconds)
        print(f"| {workers} | {seconds * 1e3:.1f} ms | {workers * share:.1f} | {share:.0%} |")


if __name__ == "__main__":
    main()
