"""The generic tests. Each runs on every record."""

import importlib
import itertools
import pkgutil

import numpy as np
import pytest

import tensorbrook as tb
from tests.ops import records
from tests.ops.harness import RECORDS, assert_same, floats

for module in pkgutil.iter_modules(records.__path__):
    importlib.import_module(f"{records.__name__}.{module.name}")

# From most to least known.
BLURS = {"nothing": list, "sizes": lambda shape: [None] * len(shape), "rank": lambda shape: None}
APPLIES = {
    "static_shapes_are_as_precise_as_tensorflow": lambda record: record.may_be_unknown != "nothing",
    "errors_match_tensorflow": lambda record: record.errors,
    "gradient_matches_tensorflow": lambda record: record.gradient_order,
    "gradient_matches_finite_differences": lambda record: record.gradient_order,
}


def pytest_generate_tests(metafunc):
    test = metafunc.function.__name__.removeprefix("test_")
    cases = []
    for record in filter(APPLIES.get(test), RECORDS):
        reason = record.differs.get(test)
        marks = [pytest.mark.xfail(reason=reason)] if reason else []
        cases.append(pytest.param(record, id=f"{record.family}:{record.name}", marks=marks))
    metafunc.parametrize("record", cases)


def leaves(tf, result):
    return tf.nest.flatten(result, expand_composites=True)


def arrays(tf, result):
    return [None if each is None else np.asarray(each) for each in leaves(tf, result)]


def tensors(tf, sample):
    return [tf.constant(array) for array in sample.arrays]


def is_inexact(tensor):
    return tensor.dtype.is_floating or tensor.dtype.is_complex


def forward(tf, record, sample):
    return lambda *inputs: sample.call(record.bound(tf), inputs)


def pullback(tf, function, inputs):
    """A function from inputs like these to their gradients, under fixed weights on the outputs."""

    def inexact_outputs(*inputs):
        return [y for y in leaves(tf, function(*inputs)) if y is not None and is_inexact(y)]

    def gradients(*inputs):
        sources = [each for each in inputs if is_inexact(each)]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            targets = inexact_outputs(*inputs)
        if not sources or not targets:
            return []
        weights = [tf.constant(each) for each in gradients.weights]
        found = tape.gradient(targets, sources, weights, unconnected_gradients="zero")
        return [tf.convert_to_tensor(each) for each in found]

    gradients.weights = [
        floats(*y.shape, dtype=y.dtype.as_numpy_dtype, seed=index)
        for index, y in enumerate(inexact_outputs(*inputs))
    ]
    return gradients


def with_gradients(record, sample):
    function = forward(tb, record, sample)
    if not record.gradient_order:
        return function
    gradients = pullback(tb, function, tensors(tb, sample))
    return lambda *inputs: (function(*inputs), gradients(*inputs))


def test_matches_tensorflow(record, oracle):
    for sample in record.samples + record.kinks:
        ours, theirs = (
            arrays(tf, forward(tf, record, sample)(*tensors(tf, sample))) for tf in (tb, oracle)
        )
        assert_same(ours, theirs, record.tolerance, sample)


def test_errors_match_tensorflow(record, oracle):
    for sample in record.errors:
        classes = []
        for tf in (tb, oracle):
            with pytest.raises(Exception) as caught:
                forward(tf, record, sample)(*tensors(tf, sample))
            classes.append(caught.type.__name__)
        assert classes[0] == classes[1], sample


def test_gradient_matches_tensorflow(record, oracle):
    for sample in record.samples + record.kinks:
        results = []
        for tf in (tb, oracle):
            inputs = tensors(tf, sample)
            results.append(arrays(tf, pullback(tf, forward(tf, record, sample), inputs)(*inputs)))
        assert_same(*results, 2 * record.tolerance, sample)


def test_gradient_matches_finite_differences(record):
    """Along one random direction, in float64, for the function and then for its gradient."""
    for sample in record.samples:
        if any(array.dtype.itemsize == 2 for array in sample.arrays):
            continue
        wider = {"f": np.float64, "c": np.complex128}
        point = [array.astype(wider.get(array.dtype.kind, array.dtype)) for array in sample.arrays]
        function = forward(tb, record, sample)
        for order in range(record.gradient_order):
            gradients = pullback(tb, function, [tb.constant(each) for each in point])
            check_direction(function, gradients, point, record.tolerance, (sample, order + 1))
            function = gradients


def check_direction(function, gradients, point, tolerance, context):
    moving = [index for index, array in enumerate(point) if array.dtype.kind in "fc"]
    steps = {i: floats(*point[i].shape, dtype=point[i].dtype, seed=7 + i) for i in moving}

    def weighted(distance):
        moved = [x + distance * steps[i] if i in steps else x for i, x in enumerate(point)]
        outputs = arrays(tb, function(*map(tb.constant, moved)))
        outputs = [y for y in outputs if y is not None and y.dtype.kind in "fc"]
        return sum(np.vdot(w, y).real for w, y in zip(gradients.weights, outputs))

    found = arrays(tb, gradients(*map(tb.constant, point)))
    analytic = sum(np.vdot(gradient, steps[i]).real for i, gradient in zip(moving, found))
    numeric = (weighted(1e-6) - weighted(-1e-6)) / 2e-6
    assert analytic == pytest.approx(numeric, rel=1e-5 * tolerance, abs=1e-6 * tolerance), context


def test_traced_matches_eager(record):
    """Also: what the shape rules say of partly known inputs agrees with the results."""
    blurs = list(BLURS.values())[: list(BLURS).index(record.may_be_unknown) + 1]
    for sample, blur in itertools.product(record.samples + record.kinks, blurs):
        function, inputs = with_gradients(record, sample), tensors(tb, sample)
        specs = [tb.TensorSpec(blur(x.shape), x.dtype) for x in inputs]
        concrete = tb.function(function, autograph=False).get_concrete_function(*specs)
        results = arrays(tb, concrete(*inputs))
        assert_same(results, arrays(tb, function(*inputs)), record.tolerance, sample)
        for symbolic, result in zip(leaves(tb, concrete.structured_outputs), results):
            assert result is None or symbolic.shape.is_compatible_with(result.shape), sample


def test_static_shapes_are_as_precise_as_tensorflow(record, oracle):
    """With the first size unknown, as in a Keras model."""
    for sample in record.samples:
        shapes = []
        for tf in (tb, oracle):
            specs = [tf.TensorSpec([None, *a.shape[1:]][: a.ndim], a.dtype) for a in sample.arrays]
            traced = tf.function(forward(tf, record, sample), autograph=False)
            outputs = leaves(tf, traced.get_concrete_function(*specs).structured_outputs)
            shapes.append([None if y.shape.rank is None else list(y.shape) for y in outputs])
        for ours, theirs in zip(*shapes, strict=True):
            assert tb.TensorShape(ours).is_subtype_of(tb.TensorShape(theirs)), (
                sample,
                ours,
                theirs,
            )


def test_compiled_matches_eager(record):
    for sample in record.samples + record.kinks:
        function, inputs = with_gradients(record, sample), tensors(tb, sample)
        compiled = tb.function(function, autograph=False, jit_compile=True)
        expected = arrays(tb, function(*inputs))
        assert_same(arrays(tb, compiled(*inputs)), expected, record.tolerance, sample)
        if record.compiled and all(array.dtype.kind not in "cO" for array in sample.arrays):
            assert compiled.explain(*inputs).interpreted == [], sample
