"""Running git, and reading and saving the state of the code that the memory is about."""
