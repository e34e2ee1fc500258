"""The CPU back end: LLVM IR written as text, compiled by llvmlite and called as a builtin."""
