"""Running graphs: the interpreter, and the promotion of hot graphs to native code."""
