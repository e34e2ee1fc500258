"""What libraries that are built on TensorFlow rely on, beyond what its guides show."""

import collections
import functools
import pickle
import unittest

import numpy as np
import pytest

import tensorbrook


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "exp", "add", "pow", "reduce_euclidean_norm"])
def test_functions_are_stored_by_their_public_names(tf, name):
    function = getattr(tf.math, name)
    assert function.__name__ == name
    assert pickle.loads(pickle.dumps(function)) is function


def test_tensors_list_their_operators(tf):
    assert {"__add__", "__rmatmul__", "__getitem__"} <= tf.Tensor.OVERLOADABLE_OPERATORS
    assert all(hasattr(tf.Tensor, name) for name in tf.Tensor.OVERLOADABLE_OPERATORS)


def test_equality_in_a_sessions_graph_is_identity(tf):
    with tf.Graph().as_default():
        x, y = tf.constant(1.0), tf.constant(1.0)
        assert [bool(each) for each in (x == x, x == y, x == 1, x != y)] == [1, 0, 0, 1]
        assert [y, x].index(x) == 1
        with pytest.raises(TypeError):
            bool(tf.equal(x, x))


def test_a_traced_module_keeps_its_attributes(tf):
    class Scale(tf.Module):
        def __init__(self):
            self.weight = tf.Variable(2.0)

        def __call__(self, x):
            return self.weight * x

    module = Scale()
    traced = tf.function(module)
    assert traced.weight is module.weight
    graph = traced.get_concrete_function(tf.TensorSpec([3])).graph
    assert graph.variables[0] is graph.trainable_variables[0] is module.weight
    assert len(graph.internal_captures) == len(graph.external_captures) == 1
    assert graph.structured_outputs.shape == [3]


def test_a_transparent_decorator_keeps_the_names_of_parameters(tf):
    def double(images):
        return images * 2

    decorated = functools.wraps(double)(lambda *args, **kwargs: double(*args, **kwargs))
    traced = tf.function(decorated, [tf.TensorSpec([])])
    assert traced(images=2.0) == 4
    assert traced.get_concrete_function().structured_input_signature[0][0].name == "images"


def test_arguments_of_kindred_types(tf):
    pair = collections.namedtuple("Pair", "a b")(1.0, 2.0)
    assert tf.function(lambda x: x[1], [(tf.TensorSpec([]), tf.TensorSpec([]))])(pair) == 2
    assert tf.function(lambda key: {"a": 3}[key])(np.str_("a")) == 3
    assert tf.reduce_sum([[1, 2]], [True]).shape == [1]
    assert tf.random.uniform([2], seed=7.0).shape == [2]
    assert tf.nest.pack_sequence_as(("a", "b"), range(2)) == (0, 1)


@pytest.mark.parametrize("traced", [False, True])
def test_loop_variables_in_an_attrs_class(tf, traced):
    attr = pytest.importorskip("attr")

    @attr.s
    class State:
        count, total = attr.ib(), attr.ib()

        def __iter__(self):
            return iter((self.count, self.total))

        def __len__(self):
            return 2

    def run():
        start = State(tf.constant(0), tf.constant(0))
        return tf.while_loop(lambda i, _: i < 4, lambda i, total: State(i + 1, total + i), start)

    assert (tf.function(run) if traced else run)().total == 6


def test_branches_must_agree_on_keys(tf):
    with pytest.raises(TypeError):
        tf.function(lambda p: tf.cond(p, lambda: [{"a": 1}], lambda: [{"b": 1}]))(tf.constant(True))


def test_a_dict_subclass_with_another_constructor_keeps_its_items(tf):
    class Labelled(dict):
        def __init__(self, label=None, **items):
            super().__init__(**items)

    assert tf.nest.map_structure(abs, Labelled(a=-1)) == {"a": 1}


@pytest.mark.parametrize(("traced", "expected"), [(False, [1, 2, 3]), (True, [3, 1, 2])])
def test_the_order_of_a_custom_gradients_variables(tf, traced, expected):
    c, a, b = variables = [tf.Variable(1.0, name=name) for name in "cab"]

    @tf.custom_gradient
    def product(x):
        return x * b * a * c, lambda g, variables: (g, [g, 2 * g, 3 * g])

    def gradients():
        with tf.GradientTape() as tape:
            y = product(tf.constant(1.0))
        return tape.gradient(y, variables)

    assert (tf.function(gradients) if traced else gradients)() == expected


def test_an_integer_result_of_a_custom_gradient_gets_zeros(tf):
    @tf.custom_gradient
    def with_count(x):
        return (x * 2, tf.size(x)), lambda g, for_count: g + tf.cast(for_count, g.dtype)

    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y, _ = with_count(x)
    assert tape.gradient(y, x) == 1


def test_subclasses_with_their_own_state(tf):
    class Standin(tf.Variable):
        def __init__(self):
            self._trainable = False

    class Cached(tf.Module):
        _TF_MODULE_IGNORED_PROPERTIES = tf.Module._TF_MODULE_IGNORED_PROPERTIES | {"cache"}

    module = Cached()
    module.cache, module.kept = tf.Variable(1.0), tf.Variable(2.0)
    assert [each.numpy() for each in module.variables] == [2]
    assert Standin()._trainable is False


def test_operators_have_a_dtype_to_check(tf):
    operator = tf.linalg.LinearOperatorDiag(np.ones(2))
    assert tf.debugging.assert_same_float_dtype([operator]) == tf.float64


def test_classes_of_errors(tf):
    with pytest.raises(ValueError):
        tf.convert_to_tensor(np.array(["2020-01-01"], "datetime64[D]"))
    with pytest.raises(TypeError):
        tf.Module(name=1)
    with pytest.raises(NotImplementedError):
        tf.constant(1).eval()


def test_the_older_name_of_a_test_cases_session():
    class Case(tensorbrook.test.TestCase):
        def test_sum(self):
            with tensorbrook.Graph().as_default(), self.test_session() as session:
                self.assertEqual(session.run(tensorbrook.add(1, 2)), 3)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(unittest.TestResult())
    assert result.testsRun == 1 and result.wasSuccessful()
