"""Importing is quick, quiet, and works in any order."""

import subprocess
import sys


def run(script):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=600
    )


def test_a_first_op_loads_little_and_prints_nothing():
    done = run("""
import sys, tensorbrook as tf
tf.constant([1.0]) + 1
heavy = ("llvmlite", "ml_dtypes", "scipy", "google.", "tensorbrook._src.tracing")
assert not [name for name in sys.modules if name.startswith(heavy)]
""")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_each_module_that_a_name_comes_from_can_be_the_first_one_loaded():
    done = run("""
import importlib, os, pathlib, re, tensorbrook
root = pathlib.Path(tensorbrook.__file__).parent
public = [path.read_text() for path in root.rglob("*.py") if "_src" not in path.parts]
for home in sorted(set(re.findall(r"from (tensorbrook._src\\S+) import", "".join(public)))):
    if os.fork() == 0:
        importlib.import_module(home)
        os._exit(0)
    assert os.wait()[1] == 0, home
""")
    assert done.returncode == 0, done.stderr


def test_star_imports_and_unknown_names():
    scope = {}
    exec("from tensorbrook.math import *", scope)
    assert scope["abs"](-2).numpy() == 2
    assert (
        "tf.math.nonesuch is not supported"
        in run("import tensorbrook as tf; tf.math.nonesuch").stderr
    )
