"""Filesystems, and the framing of records in files."""
