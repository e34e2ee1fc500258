"""Random programs of branches, loops and jumps give what Python gives."""

import random
import runpy

import pytest

import tensorbrook as tf

NAMES = "abc"


def block(rng, depth, in_loop):
    lines = [line for _ in range(rng.randint(1, 3)) for line in statement(rng, depth, in_loop)]
    return ["    " + line for line in lines]


def statement(rng, depth, in_loop):
    x, y, z = rng.choices(NAMES, k=3)
    test = rng.choice([f"{x} % 2 == 0", f"{x} < {y} or {z} == 1", f"not 0 < {x} < 4"])
    kind = rng.choice(["assign", "jump"] + ["if", "for", "while", "try"] * (depth < 3))
    if kind == "assign":
        return [f"t{depth} = {y} + 1", f"{x} = (t{depth} * 2 + {z}) % 7"]
    if kind == "jump":
        jump = rng.choice([f"return {x} + 100"] + ["break", "continue"] * in_loop)
        return [f"if {test}:", f"    {y} += 1", f"    {jump}"]
    body = block(rng, depth + 1, in_loop or kind in ("for", "while"))
    orelse = ["else:", *block(rng, depth + 1, in_loop)] if rng.random() < 0.4 else []
    n = f"n{depth}"
    header = {
        "if": [f"if {test}:"],
        "for": [f"for {y} in range({x} % 3):"],
        "while": [f"{n} = {x} % 3", f"while {n} > 0:", f"    {n} -= 1"],
        "try": ["try:"],
    }[kind]
    return header + body + (["except KeyError:", "    pass"] if kind == "try" else []) + orelse


@pytest.mark.parametrize("seed", range(12))
def test_random_program(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "program.py"
    path.write_text("\n".join(["def f(a, b, c):", *block(rng, 0, False), "    return a + 9 * b"]))
    f = runpy.run_path(str(path), run_name="program")["f"]
    traced = tf.function(f)
    for _ in range(4):
        values = rng.choices(range(7), k=3)
        assert int(traced(*values)) == f(*values)
        assert int(traced(*map(tf.constant, values))) == f(*values)
