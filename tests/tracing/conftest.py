import numpy as np
import pytest


@pytest.fixture(params=["eager", "traced"])
def run(request, tf):
    """Calls a function of no arguments, and gives its result as Python values."""

    def call(function):
        result = (
            function() if request.param == "eager" else tf.function(function, autograph=False)()
        )
        return tf.nest.map_structure(lambda x: x if x is None else np.asarray(x).tolist(), result)

    return call


@pytest.fixture
def trace(tf):
    """Gives a function's concrete function for float32 tensors of the given shapes."""

    def concrete(function, *shapes):
        specs = [tf.TensorSpec(shape) for shape in shapes]
        return tf.function(function, autograph=False).get_concrete_function(*specs)

    return concrete
