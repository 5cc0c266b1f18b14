"""The local catalogue of sessions and notes. Lists are made from it, and hooks answer from it alone."""
