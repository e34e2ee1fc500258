"""tf.test.TestCase and tf.test.main."""

from __future__ import annotations

import importlib
import io
import random
import re
import sys
import threading
import unittest
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, mode, nest
from tensorbrook._src.core.conversion import is_tensor
from tensorbrook._src.core.devices import device_names
from tensorbrook._src.formats.graphs.session import Session
from tensorbrook._src.ops.random import streams
from tensorbrook._src.testing import comparisons
from tensorbrook._src.testing.comparisons import as_array, close, difference, equal
from tensorbrook._src.testing.plain_case import PlainCase

_SEED = 87654321  # TensorFlow's, so that a test draws the same numbers on both.


class _CheckedThread(threading.Thread):
    """A thread whose failure fails the test that joins it."""

    error: BaseException | None = None

    def run(self) -> None:
        try:
            super().run()
        except Exception as error:
            self.error = error

    def join(self, timeout: float | None = None) -> None:
        super().join(timeout)
        if self.error is not None:
            raise AssertionError(f"a checked thread raised {self.error!r}") from self.error


class TestCase(PlainCase):
    """A test case whose assertions take tensors, arrays and nests of them.

    Each test starts with Python's, NumPy's and this package's random numbers seeded.
    """

    _cached_session: Session | None = None

    def setUp(self) -> None:
        super().setUp()
        random.seed(_SEED)
        np.random.seed(_SEED)
        streams.set_seed(_SEED)

    def evaluate(self, tensors: Any) -> Any:
        """The NumPy values of a nest of tensors, or of what a function returns."""
        if comparisons.in_session_graph():
            return comparisons.run(tensors)
        return nest.map_structure(comparisons.evaluate, tensors() if callable(tensors) else tensors)

    @contextmanager
    def session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> Iterator[Any]:
        """A scope with a new default session. Eagerly, there is only a `run` that is `evaluate`.

        `use_gpu` changes nothing: ops go where they would anyway.
        """
        errors.reject("TestCase.session", force_gpu=force_gpu or None)
        if graph is None and mode.executing_eagerly():
            yield SimpleNamespace(run=self.evaluate)
            return
        with Session(graph=graph, config=config) as session:
            yield session

    @contextmanager
    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> Iterator[Any]:
        """As `session`, but a test has one such session, which keeps its state to the end."""
        errors.reject("TestCase.cached_session", force_gpu=force_gpu or None)
        if graph is None and mode.executing_eagerly():
            yield SimpleNamespace(run=self.evaluate)
            return
        session = self._cached_session
        if session is None:
            session = self._cached_session = Session(graph=graph, config=config)
            self.addCleanup(session.close)
        elif graph not in (None, session.graph):
            raise ValueError("this test's cached session is for another graph")
        with session.graph.as_default(), session.as_default():
            yield session

    @property
    def test_session(self) -> Callable[..., Any]:
        """The older name of both. As a method, test runners would take it for a test."""
        return lambda graph=None, *args, **kwargs: (
            self.cached_session if graph is None else self.session
        )(graph, *args, **kwargs)

    @contextmanager
    def captureWritesToStream(self, stream: Any) -> Iterator[Any]:
        """Divert sys.stdout or sys.stderr. The result's `contents()` is what was written."""
        name = "stdout" if stream is sys.stdout else "stderr"
        if stream is not getattr(sys, name):
            raise ValueError(f"only sys.stdout and sys.stderr can be captured, not {stream!r}")
        written = io.StringIO()
        with ExitStack() as stack:
            stack.callback(setattr, sys, name, stream)
            setattr(sys, name, written)
            yield SimpleNamespace(contents=written.getvalue)

    def checkedThread(
        self, target: Callable[..., Any], args: Any = None, kwargs: Any = None
    ) -> Any:
        """A thread, not yet started, whose exception fails the test when it is joined."""
        return _CheckedThread(target=target, args=args or (), kwargs=kwargs)

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """The shapes and the elements are equal. NaNs count as equal."""
        self._refute(difference(a, b, equal), msg)

    def assertNotAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """The shapes differ, or some element does."""
        self._refute(None if difference(a, b, equal) else "a and b are equal everywhere", msg)

    def assertAllClose(
        self, a: Any, b: Any, rtol: Any = 1e-6, atol: Any = 1e-6, msg: Any = None
    ) -> None:
        """The structures and shapes are equal, and |a - b| <= atol + rtol * |b| everywhere."""
        self._refute(difference(a, b, lambda a, b: close(a, b, rtol, atol)), msg)

    def assertNotAllClose(
        self, a: Any, b: Any, rtol: Any = 1e-6, atol: Any = 1e-6, msg: Any = None
    ) -> None:
        """`assertAllClose` would fail."""
        differ = difference(a, b, lambda a, b: close(a, b, rtol, atol))
        self._refute(None if differ else "a and b are close everywhere", msg)

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: Any = None,
    ) -> None:
        """`assertAllClose`, with the loosest of the tolerances that apply to the two dtypes."""
        a, b = as_array(a), as_array(b)
        by_type = {
            "float32": (float_rtol, float_atol),
            "complex64": (float_rtol, float_atol),
            "float16": (half_rtol, half_atol),
            "bfloat16": (bfloat16_rtol, bfloat16_atol),
        }
        limits = [(rtol, atol), *(by_type.get(x.dtype.name, (0, 0)) for x in (a, b))]
        self.assertAllClose(a, b, *np.max(limits, axis=0), msg=msg)  # type: ignore[misc]

    def assertNear(self, f1: Any, f2: Any, err: float, msg: Any = None) -> None:
        """Two numbers differ by at most `err`."""
        near = f1 == f2 or abs(f1 - f2) <= err
        self._refute(None if near else f"{f1} and {f2} differ by more than {err}", msg)

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: Any = None) -> None:
        """Two sequences of numbers differ by at most `err` at each place."""
        self.assertEqual(len(farray1), len(farray2), msg)
        for first, second in zip(farray1, farray2):
            self.assertNear(float(first), float(second), err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: Any = None) -> None:
        """The Euclidean distance between two arrays is below `err`."""
        self.assertLess(np.linalg.norm(as_array(ndarray1) - as_array(ndarray2)), err, msg)

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        """Every element is above the target."""
        self.assertGreater(as_array(a).min(), as_array(comparison_target))

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        """No element is below the target."""
        self.assertGreaterEqual(as_array(a).min(), as_array(comparison_target))

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        """Every element is below the target."""
        self.assertLess(as_array(a).max(), as_array(comparison_target))

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        """No element is above the target."""
        self.assertLessEqual(as_array(a).max(), as_array(comparison_target))

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        """Every element lies between the bounds, which count as inside unless they are open."""
        x = as_array(target)
        inside = x > lower_bound if open_lower_bound else x >= lower_bound
        inside &= x < upper_bound if open_upper_bound else x <= upper_bound
        if not np.all(inside):
            self.fail(f"not between {lower_bound} and {upper_bound}: {x[~inside]}")

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        """Every element is one of `expected_set`."""
        strangers = np.setdiff1d(as_array(target), list(expected_set))
        if strangers.size:
            self.fail(f"not in {expected_set}: {strangers}")

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        """The value has this dtype."""
        self.assertEqual(dtypes.as_dtype(as_array(target).dtype), dtypes.as_dtype(expected_dtype))

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: Any = None) -> None:
        """Two arrays or tensors have the same shape."""
        for value in (input_a, input_b):
            if not (isinstance(value, (np.ndarray, np.generic)) or is_tensor(value)):
                raise TypeError(f"expected an array or a tensor, not a {type(value).__name__}")
        self.assertEqual(tuple(input_a.shape), tuple(input_b.shape), msg)

    def assertDeviceEqual(self, device1: Any, device2: Any, msg: Any = None) -> None:
        """Two names or DeviceSpecs mean the same device."""
        first, second = (
            each
            if isinstance(each, device_names.DeviceSpec)
            else device_names.DeviceSpec.from_string(each)
            for each in (device1, device2)
        )
        self.assertEqual(first, second, msg)

    def assertProtoEquals(
        self,
        expected_message_maybe_ascii: Any,
        validate_message: Any,
        msg: Any = None,
        relative_tolerance: None = None,
    ) -> None:
        """A message equals another, which may be given as text."""
        errors.reject("assertProtoEquals", relative_tolerance=relative_tolerance)
        expected = expected_message_maybe_ascii
        if isinstance(expected, (str, bytes)):
            text_format = importlib.import_module("google.protobuf.text_format")
            expected = text_format.Parse(expected, type(validate_message)())
        self.assertMultiLineEqual(str(expected), str(validate_message), msg)

    def assertDictEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """Two dicts, whose values may be tensors or arrays, are equal."""
        self.assertAllEqual(a, b, msg)

    @contextmanager
    def assertRaisesWithPredicateMatch(
        self, exception_type: Any, expected_err_re_or_predicate: Any
    ) -> Iterator[None]:
        """The scope raises an exception that a pattern is found in, or that a function accepts."""
        expected = expected_err_re_or_predicate
        with self.assertRaises(exception_type) as caught:
            yield
        error = caught.exception
        if not (expected(error) if callable(expected) else re.search(expected, str(error))):
            self.fail(f"{type(error).__name__}: {error} does not match {expected!r}")

    def assertRaisesOpError(
        self, expected_err_re_or_predicate: Any
    ) -> AbstractContextManager[None]:
        """The scope raises a matching OpError."""
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)

    def assertRaisesIncompatibleShapesError(
        self, exception_type: Any = errors.InvalidArgumentError
    ) -> AbstractContextManager[None]:
        """The scope fails because shapes do not broadcast."""
        return self.assertRaisesWithPredicateMatch(exception_type, "broadcast")


def main(argv: Sequence[str] | None = None) -> None:
    """Run the tests of the main module, and exit."""
    unittest.main(argv=None if argv is None else list(argv))
