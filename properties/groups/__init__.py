"""The checked functions. Each module has a tuple `FUNCTIONS`, and is named in `registry`."""
