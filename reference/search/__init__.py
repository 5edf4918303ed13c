"""Policy search: descent with a line search, IR-PG and its oracles, and `solve`."""
