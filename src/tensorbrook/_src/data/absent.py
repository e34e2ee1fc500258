"""Stand-ins for the sparse and ragged classes, until those exist."""

from typing import Any

RaggedTensor: Any = type("RaggedTensor", (), {})
RaggedTensorSpec: Any = type("RaggedTensorSpec", (), {})
SparseTensorSpec: Any = type("SparseTensorSpec", (), {})
