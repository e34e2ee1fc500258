"""One exception class per status code, and the user's line for messages."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any, ClassVar

OK, CANCELLED, UNKNOWN, INVALID_ARGUMENT, DEADLINE_EXCEEDED, NOT_FOUND = range(6)
ALREADY_EXISTS, PERMISSION_DENIED, RESOURCE_EXHAUSTED, FAILED_PRECONDITION = range(6, 10)
ABORTED, OUT_OF_RANGE, UNIMPLEMENTED, INTERNAL, UNAVAILABLE, DATA_LOSS = range(10, 16)
UNAUTHENTICATED = 16

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep


def user_line() -> str:
    """`file:line` of the innermost caller outside this package."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "an unknown line"


def reject(function: str, **arguments: Any) -> None:
    """Refuse arguments that TensorFlow has and this package does not, if any was given."""
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{function}: the argument '{name}' is not supported")


class OpError(Exception):
    """An op failed while it ran."""

    code: ClassVar[int] = UNKNOWN

    def __init__(self, node_def: Any, op: Any, message: str, *args: Any) -> None:
        super().__init__()
        self.node_def, self.op, self.message = node_def, op, message
        self.error_code = next((arg for arg in args if isinstance(arg, int)), self.code)
        self.experimental_payloads = next((arg for arg in args if isinstance(arg, dict)), {})
        self.located = False

    @classmethod
    def of(cls, message: str) -> OpError:
        """The error for a kernel to raise; dispatch adds the op and the user's line."""
        return cls(None, None, message)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, None, self.message, self.error_code)

    def __str__(self) -> str:
        return self.message


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a tensor that has none until its graph runs."""


class InaccessibleTensorError(ValueError):
    """A tensor was used outside the graph that made it."""


class CancelledError(OpError):
    """The operation was cancelled."""

    code = CANCELLED


class UnknownError(OpError):
    """A failure of no known kind, such as an exception in a Python callback."""

    code = UNKNOWN


class InvalidArgumentError(OpError):
    """An op was given values, shapes or dtypes that it cannot take."""

    code = INVALID_ARGUMENT


class DeadlineExceededError(OpError):
    """A timeout passed."""

    code = DEADLINE_EXCEEDED


class NotFoundError(OpError):
    """A file, op or resource does not exist."""

    code = NOT_FOUND


class AlreadyExistsError(OpError):
    """The thing to create exists already."""

    code = ALREADY_EXISTS


class PermissionDeniedError(OpError):
    """The caller may not do this."""

    code = PERMISSION_DENIED


class ResourceExhaustedError(OpError):
    """Memory, disk or another resource ran out."""

    code = RESOURCE_EXHAUSTED


class FailedPreconditionError(OpError):
    """The state is wrong for this op, as with an uninitialized variable."""

    code = FAILED_PRECONDITION


class AbortedError(OpError):
    """A concurrent action stopped the operation."""

    code = ABORTED


class OutOfRangeError(OpError):
    """An iteration or a read went past its end."""

    code = OUT_OF_RANGE


class UnimplementedError(OpError):
    """The op or argument is not supported."""

    code = UNIMPLEMENTED


class InternalError(OpError):
    """An invariant of the runtime is broken."""

    code = INTERNAL


class UnavailableError(OpError):
    """A service cannot be reached for now."""

    code = UNAVAILABLE


class DataLossError(OpError):
    """Stored data is corrupt or cut short."""

    code = DATA_LOSS


class UnauthenticatedError(OpError):
    """The credentials are missing or wrong."""

    code = UNAUTHENTICATED


_CLASS_OF_CODE = {cls.code: cls for cls in OpError.__subclasses__()}


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    return _CLASS_OF_CODE[error_code]
