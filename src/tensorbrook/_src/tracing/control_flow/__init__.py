"""Branches, loops and tensor lists: their ops, gradients and lowerings."""
