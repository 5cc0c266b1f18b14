"""The seven tools over the Model Context Protocol."""
