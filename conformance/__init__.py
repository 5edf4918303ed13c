"""Running an implementation against the properties."""
