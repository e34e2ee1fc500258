"""One file for each family of ops, with each public function beside its op's definition.

Families use one another in their gradients, so they import each other as modules, and use only
`core` and `elementwise` while they are being imported.
"""
