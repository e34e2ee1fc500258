"""Every call into jaxlib, whose PJRT clients compile StableHLO and own the devices' memory.

The clients are our own. JAX's list of back ends and its settings are neither used nor changed.
"""

from __future__ import annotations

import contextlib
import functools
import ipaddress
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue

from tensorbrook._src.core import errors, extras, settings

jax = extras.require("jax", "xla")
_jaxlib = extras.require("jaxlib._jax", "xla")
_clients = extras.require("jaxlib.xla_client", "xla")
_result_handler = extras.require("jax._src.interpreters.pxla", "xla").global_aval_to_result_handler

Error = _jaxlib.JaxRuntimeError
# A jax.Array on one device.
Array = Any
# By default XLA drops a cast to a narrow float and back.
OPTIONS: dict[str, Any] = {"xla_allow_excess_precision": False}
_MOST_PROGRAMS = 4096
# XLA would stop at three quarters. The rest is for CUDA's libraries and compiled code.
_MEMORY_FRACTION = 0.94


def translate(error: Exception) -> errors.OpError:
    """The error of ours for one of XLA's."""
    text = str(error)
    exhausted = "RESOURCE_EXHAUSTED" in text or "out of memory" in text.lower()
    return (errors.ResourceExhaustedError if exhausted else errors.InternalError).of(text)


@functools.cache
def cpu_client() -> Any:
    return _clients.make_cpu_client(asynchronous=True)


def coordination_service(address: str, count: int) -> Any:
    """The key-value store through which `count` processes find each other, until its `shutdown`."""
    return _jaxlib.get_distributed_runtime_service(address, count)


class Meeting(NamedTuple):
    """This process's connection to the coordination service, and where its collectives listen."""

    directory: Any
    host: str
    own: int
    total: int


@contextlib.contextmanager
def meeting(address: str, host: str, index: int, count: int, seconds: int) -> Iterator[Meeting]:
    """A scope in which to make a client, and a first collective, at which Gloo and NCCL connect.

    A process that stayed connected would abort on losing the service, even with `recoverable`.
    """
    directory = _jaxlib.get_distributed_runtime_client(
        address, index, init_timeout=seconds, shutdown_on_destruction=False
    )
    directory.connect()
    yield Meeting(directory, host, index, count)
    directory.shutdown()


@contextlib.contextmanager
def _starting_patient_threads() -> Iterator[None]:
    """A thread that starts in this scope does not take a core from another when it wakes.

    Gloo's would take it from the one that holds its lock, and spin for the whole time slice.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(AttributeError, OSError):  # Only Linux has the policy.
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


def gloo_client(meeting: Meeting) -> Any:
    """A CPU client that has a device in each process of the meeting."""
    with _starting_patient_threads():
        gloo = _jaxlib.make_gloo_tcp_collectives(meeting.directory, hostname=meeting.host)
    return _jaxlib.get_tfrt_cpu_client(
        asynchronous=False,
        distributed_client=meeting.directory,
        node_id=meeting.own,
        num_nodes=meeting.total,
        collectives=gloo,
        num_devices=1,
    )


def load_cuda_plugin() -> bool:
    """Whether the plug-in loads and finds the CUDA libraries that it needs. If not, it logs why."""
    extras.require("jax._src.xla_bridge", "xla")._discover_and_register_pjrt_plugins()
    return bool(_clients.pjrt_plugin_loaded("cuda"))


def cuda_client(ordinals: Sequence[int], memory_fraction: float | None) -> Any:
    """A client for some GPUs. It takes memory as needed, unless XLA's variables say otherwise."""
    return _cuda_client(_cuda_options(ordinals, memory_fraction))


def nccl_client(ordinals: Sequence[int], meeting: Meeting) -> Any:
    """A further client for the GPUs of `cuda_client`, which also has those of the other processes.

    XLA keeps the first client's GPUs for the whole process, so `ordinals` must be the same.
    """
    if ipaddress.ip_address(meeting.host).is_loopback:
        os.environ.setdefault("NCCL_SOCKET_IFNAME", "=lo")  # NCCL would try all others first.
    options = _cuda_options(ordinals, None) | {"node_id": meeting.own, "num_nodes": meeting.total}
    # It needs room for only a bucket, and would take the end of the meeting for a failure.
    options |= {"preallocate": False, "abort_collectives_on_failure": False}
    return _cuda_client(options, meeting.directory)


def _cuda_options(ordinals: Sequence[int], memory_fraction: float | None) -> dict[str, Any]:
    options = {"preallocate": False, "memory_fraction": _MEMORY_FRACTION}
    options |= _clients.generate_pjrt_gpu_plugin_options() | {"visible_devices": list(ordinals)}
    return options if memory_fraction is None else options | {"memory_fraction": memory_fraction}


def _cuda_client(options: dict[str, Any], directory: Any = None) -> Any:
    try:
        if not _clients.pjrt_plugin_initialized("cuda"):
            _clients.initialize_pjrt_plugin("cuda")
        return _clients.make_c_api_client("cuda", options, directory)
    except Error as error:
        raise translate(error) from None


def _compile_options(devices: Sequence[Any], wishes: dict[str, Any]) -> Any:
    """For a replica on each of the devices."""
    options = _clients.CompileOptions()
    options.num_replicas = len(devices)
    ids = np.array([[device.id] for device in devices])
    options.device_assignment = _clients.DeviceAssignment.create(ids)
    options.env_option_overrides = list((OPTIONS | wishes).items())
    debug_options = options.executable_build_options.debug_options
    debug_options.xla_detailed_logging = False
    if cuda_path := extras.require("jax._src.lib", "xla").cuda_path:
        debug_options.xla_gpu_cuda_data_dir = cuda_path
    return options


def hlo(text: str) -> Any:
    """The HloModule of a StableHLO module."""
    return _jaxlib.mlir.mlir_module_to_xla_computation(text, False, False).as_hlo_module()


def optimized_hlo(processor: Processor, text: str) -> Any:
    return processor.compile(text).hlo_modules()[0]


def render(module: Any, form: str) -> str | bytes:
    """An HloModule as text, or in a form that ends the name of one of TensorFlow's stages."""
    proto = module.as_serialized_hlo_module_proto()
    match form:
        case "serialized":
            return proto
        case "proto_serialized":  # An HloProto, whose first field is the module.
            return BytesValue(value=proto).SerializeToString()
        case "dot":
            return _clients.XlaComputation(proto).as_hlo_dot_graph()
        case "no_metadata":
            return _clients.XlaComputation(proto).as_hlo_text()
    return module.to_string()


class Processor:
    """One device of a client."""

    def __init__(self, client: Any, position: int = 0) -> None:
        self.client, self.device = client, client.local_devices()[position]
        self._devices = _jaxlib.DeviceList((self.device,))
        self._sharding = jax.sharding.SingleDeviceSharding(self.device)
        self._process = os.getpid()
        self._compile = functools.lru_cache(_MOST_PROGRAMS)(self._compile_afresh)

    def compile(self, text: str) -> Any:
        """A LoadedExecutable. Equal modules share one."""
        if os.getpid() != self._process:
            raise errors.FailedPreconditionError.of(
                "XLA's threads do not survive a fork; start the process with 'spawn'"
            )
        return self._compile(text, settings.op_determinism)

    def _compile_afresh(self, text: str, deterministic: bool) -> Any:
        wishes = {"xla_gpu_deterministic_ops": True} if deterministic else {}
        options = _compile_options([self.device], wishes)
        return self.client.compile_and_load(text, self._devices, options)

    def launcher(self, text: str, results: Sequence[Any]) -> Callable[..., list[Array]]:
        """A function that starts a module on a list of arrays, and ignores a second argument.

        Each of `results` has the shape and the DType of one of the module's.
        """
        execute = self.compile(text).execute_sharded
        handlers = [
            _result_handler(_abstract(x.shape, x.dtype.numpy), self._sharding, True)
            for x in results
        ]
        return lambda arrays, _: execute(arrays).consume_with_handlers(handlers)

    def replicated(self, text: str) -> Callable[[Array], Array]:
        """A function that starts this process's replica of a module of one argument and result.

        Each process of the client has a replica, on its first device.
        """
        firsts = {device.process_index: device for device in reversed(self.client.devices())}
        devices = tuple(firsts[process] for process in sorted(firsts))
        # Sharing out the autotuning would need the meeting, which is over.
        options = _compile_options(devices, {"xla_gpu_shard_autotuning": False})
        execute = self.client.compile_and_load(
            text, _jaxlib.DeviceList(devices), options
        ).execute_sharded
        return lambda array: execute([array]).disassemble_into_single_device_arrays()[0][0]

    def bytes_needed(self, text: str) -> int:
        """The memory that a call of a module allocates."""
        sizes = self.compile(text).get_compiled_memory_stats()
        return sizes.temp_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes

    def put(self, array: np.ndarray) -> Array:
        """The result may share the memory of `array`."""
        described = _abstract(array.shape, array.dtype)
        return _jaxlib.batched_device_put(
            described,
            self._sharding,
            [np.asarray(array, order="C")],
            [self.device],
            enable_x64=True,
        )

    def copy(self, array: Array) -> Array:
        """A copy here of an array on any device of this client."""
        always = _jaxlib.ArrayCopySemantics.ALWAYS_COPY
        return _jaxlib.batched_copy_array_to_devices_with_sharding(
            [array], [self._devices], [self._sharding], [always]
        )[0]

    def from_dlpack(self, capsule: Any) -> Array:
        imported = _jaxlib.dlpack_managed_tensor_to_buffer(capsule, self.device, None)
        return imported.block_until_ready()

    def borrow(self, array: Array) -> Array:
        """The memory of another client's array on the same hardware, once it has its value."""
        return self.from_dlpack(to_dlpack(array, None))

    def wait(self) -> None:
        """Until all the client's arrays have their values."""
        for array in self.client.live_arrays():
            array.block_until_ready()

    def memory(self) -> tuple[int, int]:
        """The bytes in use, and the most that have been. A CPU's allocator counts neither."""
        if stats := self.device.memory_stats():
            return stats["bytes_in_use"], stats["peak_bytes_in_use"]
        return sum(each.on_device_size_in_bytes() for each in self.client.live_arrays()), 0


@functools.lru_cache(_MOST_PROGRAMS)
def _abstract(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    return jax.core.ShapedArray(shape, dtype)


def to_dlpack(array: Array, stream: int | None) -> Any:
    """A capsule whose memory is ready for work on `stream`, or without one for any work."""
    if stream is None:
        array.block_until_ready()
    return _jaxlib.buffer_to_dlpack_managed_tensor(array, stream)
