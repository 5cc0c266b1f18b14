"""What each thing in a memory is called: the kinds of document, and what a ref names."""
