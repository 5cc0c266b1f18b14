"""Lessons: the usual commands, and failures that recurred with the fix that worked. No model is needed."""
