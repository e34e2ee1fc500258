"""Every public name is TensorFlow's, and takes TensorFlow's parameters."""

import enum
import inspect

import tensorbrook

OUR_OWN = {
    "tf.errors.InaccessibleTensorError",
    "tf.experimental.CustomDevice",
    "tf.experimental.ParallelDevice",
    "tf.experimental.register_custom_device",
    "tf.experimental.unified",
    "tf.install",
    "tf.test.check_gradients",
    "tf.test.estimate_gradient",
    "tf.tensorbrook_version",
}
# tests/compat/test_raw_ops.py compares the raw ops, and the others lead back to what is walked.
NOT_WALKED = {"tf.raw_ops", "tf.compat.v2", "tf.compat.v1.raw_ops", "tf.compat.v1.compat"}
# Where the parameters differ on purpose, and why.
DIFFERENT = {
    "tf.DType": "handle_data is internal to TensorFlow",
    "tf.autograph.experimental.set_loop_options": "its defaults are private markers there",
    "tf.compat.v1.data.Iterator": "its static methods and the make_ functions make one",
    "tf.distribute.TPUStrategy": "it refuses every call",
    "tf.errors.OpError": "error_code is optional, since the subclasses share this constructor",
    "tf.experimental.DynamicRaggedShape": "it takes no hints for TensorFlow's own shape inference",
    "tf.experimental.RowPartition": "TensorFlow's constructor is private; use the from_ methods",
    "tf.experimental.numpy.einsum": "its keywords are spelled out",
    "tf.experimental.numpy.pad": "its keyword is spelled out",
    "tf.linalg.LinearOperatorCirculant": "the default name comes from the class",
    "tf.linalg.LinearOperatorCirculant2D": "the default name comes from the class",
    "tf.linalg.LinearOperatorCirculant3D": "the default name comes from the class",
    "tf.train.TrackableView.children": "save_type is a string, which TensorFlow's enum equals",
}
ABSENT = object()


def pairs(ours, theirs, path="tf"):
    """The path of each of our public names and methods, with what each runtime has there."""
    # An alias under tf.compat comes after the name that it stands for.
    for name in sorted(dir(ours), key=lambda name: name == "compat"):
        child = f"{path}.{name}"
        if name.startswith("_") or child in NOT_WALKED | OUR_OWN:
            continue
        own, other = getattr(ours, name), getattr(theirs, name, ABSENT)
        yield child, own, other
        if inspect.ismodule(own):
            yield from pairs(own, other, child)
        elif inspect.isclass(own) and inspect.isclass(other):
            shared = (each for each in dir(own) if hasattr(other, each) and each[0] != "_")
            yield from ((f"{child}.{m}", getattr(own, m), getattr(other, m)) for m in shared)


def parameters(function):
    """The parameters as text, with defaults as both runtimes would spell them."""
    shown = []
    for each in inspect.signature(function).parameters.values():
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            shown.append("*" if each.kind is each.VAR_POSITIONAL else "**")
        elif each.default is each.empty:
            shown.append(each.name)
        else:
            shown.append(f"{each.name}={default_text(each.default)}")
    return shown[1:] if shown[:1] in (["self"], ["cls"]) else shown


def default_text(value):
    if callable(value) or type(value) is object:
        return getattr(value, "__name__", "...").strip("_").removesuffix("_v2")
    if isinstance(value, enum.Enum):
        return value.name
    return repr(
        float(value) if type(value) is int else tuple(value) if type(value) is list else value
    )


def takes_the_same_calls(actual, expected):
    """Ours may have more parameters at the end, if they are optional."""
    extra = actual[len(expected) :]
    same = actual[: len(expected)] == expected and all("=" in each for each in extra)
    return same or expected == ["*", "**"]


def test_every_public_name_is_tensorflows(oracle):
    assert [path for path, _, theirs in pairs(tensorbrook, oracle) if theirs is ABSENT] == []


def test_parameters_have_tensorflows_names_order_and_defaults(oracle):
    faults, seen = {}, set()
    for path, ours, theirs in pairs(tensorbrook, oracle):
        written_here = getattr(ours, "__module__", None) or ""
        if not (callable(ours) and written_here.startswith("tensorbrook")) or theirs is ABSENT:
            continue
        try:
            actual, expected = parameters(ours), parameters(theirs)
        except (TypeError, ValueError):
            continue  # Python cannot read it, as when it is written in C++.
        identity = (getattr(ours, "__func__", ours), tuple(expected))
        abstract = inspect.isclass(theirs) and not expected
        if identity not in seen and not abstract and not takes_the_same_calls(actual, expected):
            faults[path] = f"({', '.join(actual)}) should be ({', '.join(expected)})"
        seen.add(identity)
    unexplained = [f"{path}{fault}" for path, fault in faults.items() if path not in DIFFERENT]
    assert not unexplained, "\n".join(unexplained)
    assert DIFFERENT.keys() <= faults.keys()
