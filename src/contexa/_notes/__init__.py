"""Rules, decisions, dead ends and facts: their files, and whose word they are."""
