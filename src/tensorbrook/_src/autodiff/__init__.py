"""Differentiation: the backward pass, the tape, and checkers for gradient rules."""
