"""Dtypes, shapes, errors, tensors, ops, dispatch, graphs and the primitive IR."""
