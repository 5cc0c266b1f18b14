"""The local catalogue of sessions and notes, from which hooks answer without opening the store."""
