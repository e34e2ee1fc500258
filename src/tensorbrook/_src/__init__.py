"""The implementation. The public namespaces beside this folder only re-export from it."""
