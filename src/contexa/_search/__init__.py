"""Finding records by their words. The index is derived, and catches up when it is queried."""
