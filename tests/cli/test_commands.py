import re

import numpy as np

from tensorbrook._src.cli.main import main


def test_the_demo_solves_its_equation(capsys):
    assert main(["demo"]) == 0
    out, err = capsys.readouterr()
    assert float(re.search(r"exact solution: (\S+)", out)[1]) < 0.01
    assert "Eager step" in out and "Compiled step" in out and "100%" in err


def test_info_describes_the_installation(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("TENSORBROOK_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TENSORBROOK_THREADS", "3")
    (tmp_path / "entry.code").write_bytes(bytes(200_000))
    assert main(["info"]) == 0
    rows = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert np.__version__ in rows["arrays"] and rows["compiler"].startswith("LLVM")
    assert rows["threads"].startswith("3 ") and "-bit vectors" in rows["CPU"]
    assert rows["cache"] == f"{tmp_path} (entries: 1, 0.2 MB)"


def test_info_names_a_bad_setting(capsys, monkeypatch):
    monkeypatch.setenv("TENSORBROOK_THREADS", "0")
    assert main(["info"]) == 1
    assert "error: TENSORBROOK_THREADS must be" in capsys.readouterr().out


def test_no_command_shows_the_help(capsys):
    assert main([]) == 0
    assert "COMMAND" in capsys.readouterr().out
