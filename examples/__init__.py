"""Problem files that ship with lqcert."""
