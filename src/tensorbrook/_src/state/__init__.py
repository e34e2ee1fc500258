"""Objects that hold state: variables, modules, and the dependencies between them."""

from tensorbrook._src.state import graph_variable  # noqa: F401 (it installs itself)
