"""Objects that hold state: variables, modules and the tracking of one by another."""
