"""Ops that read and write files, and parse the records in them."""
