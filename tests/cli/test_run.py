"""`tensorbrook run` and the `tensorflow` alias, each in an interpreter of its own."""

import pytest

RUN = ("-m", "tensorbrook", "run")
SURROUNDINGS = """
    import atexit, sys
    print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name)
    print(sorted(globals()), type(__builtins__), type(__loader__))
    atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
"""


def outcome(process):
    return process.returncode, process.stdout, process.stderr


@pytest.mark.parametrize(
    "program", [["app/tool.py"], ["./app/tool.py"], ["app"], ["-m", "app.tool"], ["-m", "app"]]
)
def test_a_program_sees_what_it_would_under_python(python, write, program):
    write("app/tool.py", SURROUNDINGS)
    write("app/__main__.py", SURROUNDINGS)
    arguments = [*program, "-m", "--help", "--", "two words", ""]
    expected = python(*arguments)
    assert expected.returncode == 0
    assert outcome(python(*RUN, *arguments)) == outcome(expected)


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit(7)",
        "raise SystemExit('stopped')",
        "def f():\n  1 / 0\ntry:\n  f()\nexcept Exception as e:\n  raise KeyError(1) from e",
        "def broken(:",
        "raise KeyboardInterrupt",
        "import sys\nsys.excepthook = lambda *info: print(info[2].tb_lineno)\n1 / 0",
    ],
)
def test_a_program_fails_as_it_would_under_python(python, write, source):
    write("tool.py", source + "\n")
    assert outcome(python(*RUN, "tool.py")) == outcome(python("tool.py"))


def test_a_missing_program_is_named(python):
    script, module = python(*RUN, "absent.py"), python(*RUN, "-m", "absent")
    assert script.returncode == 2 and "absent.py: No such file" in script.stderr
    assert outcome(module) == outcome(python("-m", "absent"))


def test_every_form_of_import_gives_the_same_modules(python, write):
    write(
        "tool.py",
        """
        import importlib, sys
        from importlib.util import find_spec
        assert find_spec("tensorflow.config.threading").origin.endswith("threading.py")
        assert find_spec("tensorflow") and find_spec("tensorflow.compat.v2")
        assert find_spec("tensorflow.absent") is None

        import tensorflow.config.threading as threading
        import tensorflow.compat.v2 as v2
        import tensorflow.compat.v2.config.optimizer as optimizer
        import tensorflow.errors
        from tensorflow import nest
        from tensorflow.compat import v2 as also_v2
        from tensorflow.compat.v2.dtypes import float32
        from tensorflow.version import *
        import tensorbrook

        assert tensorflow is v2 is also_v2 is tensorbrook
        assert threading is tensorbrook.config.threading
        assert threading.__name__ == threading.__spec__.name == "tensorbrook.config.threading"
        assert optimizer is tensorbrook.config.optimizer and float32 is tensorbrook.float32
        assert nest is importlib.import_module("tensorflow.nest") is sys.modules["tensorbrook.nest"]
        assert VERSION == tensorflow.__version__ == "2.21.0"
        tensorbrook.install()
        import tensorflow.absent
        """,
    )
    assert python(*RUN, "tool.py").stderr.endswith("No module named 'tensorflow.absent'\n")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_children_have_the_alias(python, write, method):
    write(
        "tool.py",
        """
        import concurrent.futures, multiprocessing, sys
        import tensorflow as tf

        class Answer(str):
            pass

        def in_child(function, *arguments):
            context = multiprocessing.get_context(sys.argv[1])
            context.set_forkserver_preload(["tensorflow"])
            with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
                return pool.submit(function, *arguments).result()

        def name():
            return Answer(tf.__name__)

        if __name__ == "__main__":
            print(in_child(name), in_child(in_child, name))
        """,
    )
    assert outcome(python(*RUN, "tool.py", method)) == (0, "tensorbrook tensorbrook\n", "")


def test_the_alias_is_opt_in_and_importing_prints_nothing(python):
    code = "import sys, tensorbrook; assert 'tensorflow' not in sys.modules"
    assert outcome(python("-c", code)) == (0, "", "")


def test_install_refuses_once_tensorflow_is_imported(python, write):
    write("tensorflow.py", "")
    process = python("-c", "import tensorflow, tensorbrook; tensorbrook.install()")
    assert "RuntimeError" in process.stderr and "already imported from" in process.stderr
