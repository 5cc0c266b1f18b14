"""Every migration of what an earlier release has stored. Each runs once, and can be killed at any point."""
