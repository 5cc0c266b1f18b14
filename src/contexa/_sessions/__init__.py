"""Sessions: their documents, and what their records say of them."""
