"""Matrix equations."""
