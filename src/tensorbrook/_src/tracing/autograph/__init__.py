"""AutoGraph: lets Python's control flow depend on tensors while a function is traced.

A function's syntax tree loses its jumps (`jumps.py`), and then each `if` and loop becomes a call
that takes its blocks as functions (`rewriting.py`). Those calls (`operators.py`) do what Python
does unless they meet a tensor. Then they *stage* the statement: they build a branch (`branches.py`)
or a loop (`loops.py`) in the graph.
"""
