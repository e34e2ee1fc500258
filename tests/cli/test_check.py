import json

import pytest

from tensorbrook._src.cli.main import main

SCRIPT = "import tensorflow as tf\n# café\nx = tf.absent(tf.ones(1))\n"


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    """The status, the findings as "place name", and the complaints."""
    monkeypatch.chdir(tmp_path)

    def run(*paths):
        status = main(["check", *paths])
        out, err = capsys.readouterr()
        found = [line.removesuffix(" is not supported") for line in out.splitlines()[:-1]]
        return status, [line.replace(": tf.", " ") for line in found], err

    return run


def notebook(*cells):
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "tf.prose"}, *cells]})


def test_aliases_are_followed_and_nothing_is_run(check, write):
    write(
        "a.py",
        """\
        def early():
            return tf.one, tf.float32.name
        import tensorflow.compat.v2 as tf, tensorflow.two
        from tensorflow import math as m, three
        from tensorflow.four import *
        config = tf.config
        config.five(m.six.seven, m.add, tensorflow.ones(1).numpy)
        tf.patched = three
        raise SystemExit(9)
        """,
    )
    assert check("a.py") == (
        1,
        [
            "a.py:2 compat.v2.one",
            "a.py:3 two",
            "a.py:4 three",
            "a.py:5 four",
            "a.py:7 compat.v2.config.five",
            "a.py:7 math.six.seven",
            "a.py:8 three",
        ],
        "",
    )


def test_other_variables_of_the_same_name_are_left_alone(check, write):
    write(
        "a.py",
        """\
        try:
            from tensorflow import config, math
        except ImportError:
            config = None
        from .tensorflow import local
        def f(config):
            return config.depth, [math.pi for math in ()], "tf.text"
        class C:
            config = {}
            def method(self):
                return config.absent
        def g():
            import math
            return math.pi
        """,
    )
    assert check("a.py") == (1, ["a.py:11 config.absent"], "")


@pytest.mark.parametrize(
    "data",
    [
        SCRIPT.replace("\n", "\r\n").encode(),
        SCRIPT.replace("\n", "\r").encode(),
        SCRIPT.encode("utf-8-sig"),
        "# coding: latin-1\nimport tensorflow as tf  # café\ntf.absent".encode("latin-1"),
        b"!pip install x\nimport tensorflow as tf\ntf.absent('\\d')",
    ],
)
def test_files_as_editors_save_them(check, tmp_path, data):
    (tmp_path / "a.py").write_bytes(data)
    assert check("a.py") == (1, ["a.py:3 absent"], "")


def test_notebooks_with_magics_and_a_broken_cell(check, tmp_path):
    text = notebook(
        "!pip install \\\n  it's\n%matplotlib inline\nimport tensorflow as tf\ntf.ones?",
        "%%bash\necho tf.shell",
        "%%time\nfor i in ():\n    files = !ls\n    %timeit -n 3 tf.one()\nx = (5\n% tf.two)",
        "def broken(:",
        "pip install x\nawait tf.three",
    )
    (tmp_path / "a.ipynb").write_text(text, "utf-8-sig")
    status, found, err = check("a.ipynb")
    assert found == ["a.ipynb:cell 4:4 one", "a.ipynb:cell 4:6 two", "a.ipynb:cell 6:2 three"]
    assert status == 2 and err.startswith("a.ipynb:cell 5:1: not checked")


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("b.py", b"\nprint 'x'", "b.py:2: not checked: Missing parentheses"),
        ("b.py", b"\n\n\xff\xfe", "can't decode"),
        ("b.py", b"x\0", "null bytes"),
        ("b.py", b"# coding: nonsense", "unknown encoding"),
        ("b.py", b"x" + b"+x" * 5000, "recursion"),
        ("b.ipynb", b"{", "not valid JSON"),
        ("b.ipynb", b"[1]", "not a notebook"),
        ("b.ipynb", b'{"cells": [{"cell_type": "code", "source": 1}]}', "not a notebook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_the_rest_are_checked(check, write, tmp_path, name, data, reason):
    (tmp_path / name).write_bytes(data)
    write("z/a.py", SCRIPT)
    status, found, err = check(".")
    assert (status, found) == (2, ["z/a.py:3 absent"]) and name in err and reason in err


def test_folders_leave_out_installed_packages(check, write):
    for name in ("env/a.py", ".ipynb_checkpoints/a.py", "notes.txt"):
        write(name, SCRIPT)
    write("env/pyvenv.cfg", "")
    assert check(".") == (2, [], "No scripts or notebooks in .\n")
    write("good.py", "import tensorflow as tf\ntf.raw_ops.MatMul, tf.nn.relu")
    assert check(".") == (0, [], "")
    assert check("absent.py") == (2, [], "absent.py: not checked: No such file or directory\n")
