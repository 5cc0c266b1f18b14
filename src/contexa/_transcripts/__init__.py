"""Other tools' transcripts and message lists, read as requests, steps and replies."""
