"""Planning for a CPU: which loops to run, in what order, on which threads and in what memory.

`expansion` puts contractions and reductions into the forms that have kernels. `statements` decides
which values are stored. `fusion` groups the statements into `kernels`, `coalescing` removes copies,
`staging` groups kernels that can take turns on a block of rows, and `memory` places the buffers.
`plan` runs these in order.
"""
