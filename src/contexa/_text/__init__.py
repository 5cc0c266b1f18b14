"""Text: decoding it, splitting it into words and sentences, and counting, cutting and cleaning it for a reader."""
