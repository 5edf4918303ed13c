"""Users' files in; result records out."""
