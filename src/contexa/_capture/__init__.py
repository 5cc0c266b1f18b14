"""From hooks' events and from transcripts to records."""
