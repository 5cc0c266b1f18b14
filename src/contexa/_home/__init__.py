"""Where a memory lies, whether it is on, its settings, and safe access to its folder."""
