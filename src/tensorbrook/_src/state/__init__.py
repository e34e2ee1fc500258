"""Objects that hold state: variables, modules, and the dependencies between them."""
