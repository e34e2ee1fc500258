"""The Python examples of each page run, in order, as one program."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def program_of(page):
    """The page's examples, with blank lines for the rest so that a traceback gives its lines."""
    program = ""
    for example in EXAMPLE.finditer(page):
        program += "\n" * (page.count("\n", 0, example.start(2)) - program.count("\n"))
        program += textwrap.dedent(example[2])
    return program


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {page.stem: text for page in PAGES if (text := program_of(page.read_text("utf-8")))}


def test_examples_keep_their_line_numbers():
    page = "Text\n```python\na = 1\n```\n```sh\nls\n```\n- Item\n  ```python\n  b = 2\n  ```\n"
    assert program_of(page).splitlines() == ["", "", "a = 1", *[""] * 6, "b = 2"]


@pytest.mark.parametrize("page", PROGRAMS)
def test_examples_run(page, tmp_path):
    # A file, because tf.function reads its functions' source; a process, for `install()`.
    script = tmp_path / f"{page}_examples.py"
    script.write_text(PROGRAMS[page], "utf-8")
    process = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert process.returncode == 0, process.stderr
