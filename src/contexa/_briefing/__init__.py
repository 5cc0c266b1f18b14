"""Views of memory that fit a token budget. Whatever they cut, they leave a ref to."""
