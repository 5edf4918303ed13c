"""Claims about a plant with a controller around it, which need no weights."""
