"""Connecting a coding agent to a project's memory."""
