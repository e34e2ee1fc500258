"""Checkpoints: named tensors on disk (`bundle`), and the objects that they belong to."""
