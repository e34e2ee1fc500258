"""The thread pool. Its threads run only generated code, and never hold the GIL.

Each thread has a seat: one cache line with its state and its share of the tasks. It does that share
first, which keeps its data in its own cache, and then steals from the others. The caller has seat 0
and never waits for a thread that has not started, so a sleeping or busy pool only makes it slower.
"""

from __future__ import annotations

import ctypes
import functools
import os
import threading
from typing import Any

import numpy as np

from tensorbrook._src.compiler import arrays, cache
from tensorbrook._src.compiler.llvm import jit, solo, target
from tensorbrook._src.compiler.llvm.floating_point import flushing_denormals
from tensorbrook._src.compiler.llvm.writer import Function, Module

MOST_THREADS = 256
_SEAT_WORDS = 16  # Two lines, because processors fetch them in pairs.
_STATE, _NEXT, _END, _STAGE, _TABLE, _THREADS, _REACH, _LOCK, _NUMBER = range(9)
# Seat 0 has no thread to describe: its state says whether a caller has the pool.
_IDLE, _POSTED, _RUNNING, _ASLEEP = range(4)
_SPINS_BEFORE_SLEEP = 10_000


class _Writer:
    def __init__(self, module: Module, parameters: list[str]) -> None:
        self.function = Function(module, parameters)

    def field(self, seats: str, seat: Any, word: int) -> str:
        index = self.function.add(self.function.scale(seat, _SEAT_WORDS), word)
        return self.function.offset(seats, index, "i64")

    def swap_if(self, pointer: str, old: int, new: int) -> str:
        """The instruction that tells whether the swap happened."""
        pair = self.function.let(f"cmpxchg ptr {pointer}, i64 {old}, i64 {new} acq_rel acquire")
        return f"extractvalue {{i64, i1}} {pair}, 1"

    def read(self, pointer: str, kind: str = "i64") -> str:
        return self.function.let(f"load atomic {kind}, ptr {pointer} acquire, align 8")

    def write(self, pointer: str, value: str) -> None:
        self.function.do(f"store atomic {value}, ptr {pointer} release, align 8")

    def spin_while(self, pointer: str, comparison: str, state: int, turns: int) -> None:
        function = self.function
        done, again = function.label(), function.label()
        with function.loop(0, turns):
            waiting = function.let(f"icmp {comparison} i64 {self.read(pointer)}, {state}")
            function.do(f"br i1 {waiting}, label %{again}, label %{done}")
            function.start(again)
            if function.module.target.is_x86:
                function.call("void", "llvm.x86.sse2.pause")
        function.do(f"br label %{done}")
        function.start(done)

    def jump_back(self, top: str, condition: str) -> None:
        after = self.function.label()
        self.function.do(f"br i1 {self.function.let(condition)}, label %{top}, label %{after}")
        self.function.start(after)

    def mark(self) -> str:
        label = self.function.label()
        self.function.do(f"br label %{label}")
        self.function.start(label)
        return label

    def work(self, seats: str, own: Any, stage: str, table: str, threads: str, reach: str) -> None:
        """Do the tasks that are left at `reach` seats, starting with one's own."""
        function = self.function
        with function.loop(0, reach) as turn:
            seat = function.let(f"urem i64 {function.add(turn.counter, own)}, {threads}")
            end, counter = self.read(self.field(seats, seat, _END)), self.field(seats, seat, _NEXT)
            top = self.mark()
            with function.when(f"icmp slt i64 {self.read(counter)}, {end}"):
                task = function.let(f"atomicrmw add ptr {counter}, i64 1 monotonic")
                with function.when(f"icmp slt i64 {task}, {end}"):
                    function.do(f"call void {stage}(ptr {table}, i64 {task}, i64 {own})")
                    self.jump_back(top, "icmp eq i64 0, 0")


def _write_worker(module: Module) -> None:
    writer = _Writer(module, ["ptr"])
    function, seat = writer.function, writer.function.arguments[0]
    own = writer.read(writer.field(seat, 0, _NUMBER))
    seats, state = writer.field(seat, function.let(f"sub i64 0, {own}"), 0), seat
    with flushing_denormals(function):
        top = writer.mark()
        writer.spin_while(state, "ne", _POSTED, _SPINS_BEFORE_SLEEP)
        with function.when(writer.swap_if(state, _POSTED, _RUNNING)):
            stage, table = (
                writer.read(writer.field(seat, 0, word), "ptr") for word in (_STAGE, _TABLE)
            )
            threads, reach = (writer.read(writer.field(seat, 0, x)) for x in (_THREADS, _REACH))
            writer.work(seats, own, stage, table, threads, reach)
            writer.write(state, f"i64 {_IDLE}")
            writer.jump_back(top, "icmp eq i64 0, 0")
        with function.when(writer.swap_if(state, _IDLE, _ASLEEP)):
            lock = writer.read(writer.field(seat, 0, _LOCK), "ptr")
            function.call("i32", "PyThread_acquire_lock", f"ptr {lock}", "i32 1")
        writer.jump_back(top, "icmp eq i64 0, 0")
    function.do("ret void")
    module.define(function, "worker")


def _write_run(module: Module) -> None:
    writer = _Writer(module, ["ptr", "ptr", "ptr", "i64", "i64"])
    function, field = writer.function, writer.field
    module.declarations["@solo_key = external global i8"] = None
    seats, stage, table, tasks, threads = function.arguments
    # With one task each there is nothing to steal, and looking would only move cache lines.
    spare = function.let(f"icmp sgt i64 {tasks}, {threads}")
    reach = function.let(f"select i1 {spare}, i64 {threads}, i64 1")
    alone = function.call("ptr", "PyThread_tss_get", "ptr @solo_key")
    with (
        function.when(f"icmp eq ptr {alone}, null"),
        function.when(writer.swap_if(seats, _IDLE, _RUNNING)),
    ):
        with function.loop(0, threads) as turn:
            for word, share in ((_NEXT, turn.counter), (_END, function.add(turn.counter, 1))):
                bound = function.let(
                    f"udiv i64 {function.let(f'mul i64 {share}, {tasks}')}, {threads}"
                )
                writer.write(field(seats, turn.counter, word), f"i64 {bound}")
        with function.loop(1, threads) as turn:
            job = f"ptr {stage}", f"ptr {table}", f"i64 {threads}", f"i64 {reach}"
            for word, value in zip((_STAGE, _TABLE, _THREADS, _REACH), job):
                writer.write(field(seats, turn.counter, word), value)
            state = field(seats, turn.counter, _STATE)
            old = function.let(f"atomicrmw xchg ptr {state}, i64 {_POSTED} acq_rel")
            with function.when(f"icmp eq i64 {old}, {_ASLEEP}"):
                lock = writer.read(field(seats, turn.counter, _LOCK), "ptr")
                function.call("void", "PyThread_release_lock", f"ptr {lock}")
        writer.work(seats, 0, stage, table, threads, threads)
        with function.loop(1, threads) as turn:
            state = field(seats, turn.counter, _STATE)
            with function.when(f"icmp eq i64 {writer.read(state)}, {_POSTED}"):
                writer.swap_if(state, _POSTED, _IDLE)
            top = writer.mark()
            writer.spin_while(state, "eq", _RUNNING, 2000)
            with function.when(f"icmp eq i64 {writer.read(state)}, {_RUNNING}"):
                function.call("i32", "sched_yield")
                writer.jump_back(top, "icmp eq i64 0, 0")
        writer.write(seats, f"i64 {_IDLE}")
        function.do("ret void")
        function.start(function.label())
    with function.loop(0, tasks) as turn:
        function.do(f"call void {stage}(ptr {table}, i64 {turn.counter}, i64 0)")
    function.do("ret void")
    module.define(function, "run")


def module_text(processor: target.Target) -> str:
    module = Module(processor)
    _write_worker(module)
    _write_run(module)
    return module.text()


class _Pool:
    def __init__(self) -> None:
        processor = target.this_processor()
        code, _ = cache.fetch(
            ("pool", processor), lambda: (jit.assemble(module_text(processor), processor), {})
        )
        self.library = jit.link(code, ["worker", "run"], {"solo_key": solo.KEY})
        self.seats = arrays.aligned((MOST_THREADS, _SEAT_WORDS), np.dtype(np.int64))
        self.wanted = 1
        # Its threads outlive the interpreter, so neither their code nor their seats may be freed.
        self.library._owned = True
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        self.restart()
        os.register_at_fork(after_in_child=self.restart)

    def restart(self) -> None:
        self.seats[...], self.started, self._lock = 0, 1, threading.Lock()
        self.grow(self.wanted)

    def grow(self, threads: int) -> None:
        allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
        with self._lock:
            self.wanted = max(self.wanted, threads)
            for number in range(self.started, threads):
                lock, seat = allocate(), self.seats[number]
                ctypes.pythonapi.PyThread_acquire_lock(ctypes.c_void_p(lock), 1)
                seat[_LOCK], seat[_NUMBER] = lock, number
                # If no thread can start, the caller does that seat's share.
                addresses = self.library["worker"], seat.ctypes.data
                ctypes.pythonapi.PyThread_start_new_thread(*map(ctypes.c_void_p, addresses))
                self.started = number + 1


_the_pool = functools.cache(_Pool)


def symbols(threads: int) -> dict[str, int]:
    """What code that runs stages on `threads` threads has to be linked to."""
    pool = _the_pool()
    pool.grow(threads)
    return {"pool_run": pool.library["run"], "pool_seats": pool.seats.ctypes.data}
