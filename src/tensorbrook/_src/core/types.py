"""The root of everything that stands for a dense tensor."""


class Tensor:
    """A base of tensors and variables, and of other libraries' wrappers around them."""

    __slots__ = ()
