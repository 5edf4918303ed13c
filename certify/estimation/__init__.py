"""Claims about plants, filters and gains."""
