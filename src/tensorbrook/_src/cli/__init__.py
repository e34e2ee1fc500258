"""The `tensorbrook` command."""
