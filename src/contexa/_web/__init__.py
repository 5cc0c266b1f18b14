"""The viewer: a local, read-only web page."""
