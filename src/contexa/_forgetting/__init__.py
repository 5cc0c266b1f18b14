"""Taking text out of memory for good."""
