"""Keeps credentials and excluded files out of what is stored."""
